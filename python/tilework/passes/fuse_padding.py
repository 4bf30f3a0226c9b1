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
        if _pads_image_with_zeros(step):
            pads[step.output] = step
        elif isinstance(step.op, nodes.Conv) and not step.op.window.same and not step.on_integers:
            pad = pads.get(step.inputs[0])
            if pad is not None and pad.target == step.target:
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


def _pads_image_with_zeros(step: Step) -> bool:
    if not isinstance(step.op, nodes.Pad) or step.op.mode != "constant":
        return False
    x, value = step.inputs
    return (
        step.op.widths[:2] == ((0, 0), (0, 0))
        and 0 not in x.shape
        and not step.op.size_names()
        and value.constant is not None
        and not value.constant.load().any()
    )
