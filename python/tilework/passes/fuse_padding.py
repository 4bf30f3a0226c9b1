"""Moves zero padding of an image into the convolution that reads it."""

from __future__ import annotations

from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value, needed_for
from tilework.graph.dims import Sizes
from tilework.passes.services import Services


def fuse_padding(flow: Dataflow, services: Services) -> Dataflow:
    pads: dict[Value, Step] = {}
    for step in flow.steps:
        if _pads_image(step):
            pads[step.output] = step
        elif isinstance(step.op, nodes.Conv) and not step.op.window.same:
            pad = pads.get(step.inputs[0])
            if pad is not None and pad.target == step.target and _fills_with_zero(pad, step):
                assert isinstance(pad.op, nodes.Pad)
                widths = map(Sizes({}).shape, pad.op.widths[2:])
                margins = tuple(
                    (own[0] + extra[0], own[1] + extra[1])
                    for own, extra in zip(step.op.window.margins, widths, strict=True)
                )
                step.op = replace(step.op, window=replace(step.op.window, margins=margins))
                step.inputs[0] = pad.inputs[0]
                step.origins += pad.origins
    return replace(flow, steps=needed_for(flow.outputs.values(), flow.steps))


def _pads_image(step: Step) -> bool:
    if not isinstance(step.op, nodes.Pad) or step.op.mode != "constant":
        return False
    return (
        step.op.widths[:2] == ((0, 0), (0, 0))
        and 0 not in step.inputs[0].shape
        and not step.op.size_names()
    )


def _fills_with_zero(pad: Step, conv: Step) -> bool:
    """For a convolution of integers, that is their zero point."""
    value, zero_point = pad.inputs[1].constant, conv.epilogue.zero_point
    if value is None or (zero_point and zero_point.constant is None):
        return False
    zero = zero_point.constant.load() if zero_point and zero_point.constant else 0
    return bool((value.load() == zero).all())
