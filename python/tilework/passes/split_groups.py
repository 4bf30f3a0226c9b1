"""For a target without grouped convolution: split, convolve each group, and concatenate.

Each group inherits the hints, and its own channels of the epilogue.
"""

from __future__ import annotations

from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value
from tilework.passes.emitter import Emitter
from tilework.passes.services import Services


def split_groups(flow: Dataflow, services: Services) -> Dataflow:
    steps: list[Step] = []
    for step in flow.steps:
        conv = step.op
        grouped = isinstance(conv, nodes.Conv) and conv.groups > 1 and step.inputs[1].shape[1] != 1
        if not grouped or step.on_integers or services.backend(step.target).convolves_groups:
            steps.append(step)
            continue
        assert isinstance(conv, nodes.Conv)
        emit = Emitter(step, steps)
        emit(nodes.Concat(1), *[_convolved(emit, conv, group) for group in range(conv.groups)])
        steps[-1].outputs = step.outputs
    return replace(flow, steps=steps)


def _convolved(emit: Emitter, conv: nodes.Conv, group: int) -> Value:
    def share(value: Value, axis: int) -> Value:
        if len(value.shape) < -axis or value.shape[axis] == 1:
            return value  # It broadcasts.
        size = value.shape[axis] // conv.groups
        return emit.slice(value, {len(value.shape) + axis: nodes.Span(group * size, size)})

    (x, filters), whole = emit.source.inputs, emit.source.epilogue
    channels = -1 - conv.window.rank
    epilogue = replace(
        whole,
        scale=whole.scale and share(whole.scale, -1),
        bias=whole.bias and share(whole.bias, -1),
        residual=whole.residual and share(whole.residual, channels),
    )
    return emit(
        replace(conv, groups=1), share(x, channels), share(filters, channels - 1), epilogue=epilogue
    )
