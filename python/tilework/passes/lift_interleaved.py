"""Moves the batch norm and the activation after a transposed convolution onto its phases.

There the convolutions' epilogues take it.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from tilework.graph import nodes
from tilework.graph.dataflow import Constant, Dataflow, Step, Value, needed_for
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import Array
from tilework.passes.emitter import Emitter
from tilework.passes.fuse_epilogues import along_channels
from tilework.passes.services import Services


def lift_interleaved(flow: Dataflow, services: Services) -> Dataflow:
    uses = flow.uses()
    steps: list[Step] = []
    makers: dict[Value, Step] = {}  # The interleavings whose result is read once.
    for step in flow.steps:
        x = next((x for x in step.inputs if x in makers), None)
        if x and _acts_by_channel(step, makers[x]):
            emit, maker = Emitter(step, steps), makers[x]
            assert isinstance(maker.op, nodes.Interleave)
            parts = [
                emit(step.op, *(y if v is x else _for_phases(v, maker, y) for v in step.inputs))
                for y in maker.inputs
            ]
            step.op, step.inputs = maker.op, parts
        if isinstance(step.op, nodes.Interleave) and uses[step.output] == 1:
            makers[step.output] = step
        steps.append(step)
    return replace(flow, steps=needed_for(flow.outputs.values(), steps))


def _acts_by_channel(step: Step, interleave: Step) -> bool:
    x = interleave.output
    return (
        isinstance(step.op, (nodes.Activation, nodes.Binary))
        and (step.output.shape, step.output.dtype) == (x.shape, x.dtype)
        and all(v is x or (v.constant and along_channels(interleave, v)) for v in step.inputs)
    )


def _for_phases(by_channel: Value, interleave: Step, part: Value) -> Value:
    """The constant, with a number for each of that input's channels."""
    assert by_channel.constant
    assert isinstance(interleave.op, nodes.Interleave)
    channels, repeated = Sizes({}).shape((interleave.output.shape[1], part.shape[1]))
    shape = repeated, *[1] * (len(part.shape) - 2)
    load = partial(_repeated, by_channel.constant, interleave.op.groups, channels, shape)
    return Value(shape, by_channel.dtype, Constant(load))


def _repeated(constant: Constant, groups: int, channels: int, shape: tuple[int, ...]) -> Array:
    numbers = np.broadcast_to(constant.load().reshape(-1), channels).reshape(groups, -1)
    return np.tile(numbers, shape[0] // channels).reshape(shape)
