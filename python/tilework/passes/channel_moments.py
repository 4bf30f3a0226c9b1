"""Spares an instance norm or a group norm between convolutions its two changes of layout.

Convolutions hold channels last, and a norm wants its axis innermost. So one step takes the
statistics where the pixels lie, and element-wise steps apply them.
"""

from __future__ import annotations

from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value, needed_for
from tilework.graph.dims import Shape, product
from tilework.graph.dtypes import FLOAT32
from tilework.passes.emitter import Emitter
from tilework.passes.services import Services


def channel_moments(flow: Dataflow, services: Services) -> Dataflow:
    steps: list[Step] = []
    images: dict[Value, Value] = {}  # For a value, the channels-last image that it reshapes.
    norms: dict[Value, tuple[Value, Step]] = {}  # The same for a norm's result, with the moments.
    for step in flow.steps:
        op, y = step.op, step.outputs[0]
        if isinstance(op, nodes.Reshape):
            [x] = step.inputs
            if x in images:
                images[y] = y if y.shape[:2] == images[x].shape[:2] else images[x]
            if x in norms:
                norms[y] = norms[x]
        elif isinstance(op, nodes.Normalize) and (image := images.get(step.inputs[0])):
            if groups := _groups(op, y.shape, image.shape):
                pixels = _flattened(Emitter(step, steps), image)
                steps.append(step.helper(nodes.ChannelMoments(op.eps, groups), [pixels], FLOAT32))
                norms[y] = image, steps[-1]
        elif isinstance(op, nodes.Conv) or any(_keeps_layout(step, x, images) for x in step.inputs):
            images[y] = y
        # In each shape that shows the channels. The one that is read fuses with what follows.
        if y in norms and y.shape[:2] == norms[y][0].shape[:2]:
            _apply_moments(step, *norms[y], steps)
            images[y] = y
        steps.append(step)
    return replace(flow, steps=needed_for(flow.outputs.values(), steps) if norms else steps)


def _groups(op: nodes.Normalize, rows: Shape, image: Shape) -> int | None:
    """How many there are, if each row of the norm is a group of an image's channels."""
    if not op.centre or (op.axis, len(rows), rows[0]) != (2, 3, image[0]):
        return None
    groups, channels = rows[1], image[1]
    if isinstance(groups, int) and isinstance(channels, int) and groups and channels % groups == 0:
        return groups
    return None


def _flattened(emit: Emitter, image: Value) -> Value:
    return emit.reshape(image, (*image.shape[:2], product(image.shape[2:])))


def _apply_moments(step: Step, image: Value, moments: Step, steps: list[Step]) -> None:
    emit, shape = Emitter(moments, steps), step.output.shape
    mean, factor = (emit.reshape(x, shape[:2] + (1,) * (len(shape) - 2)) for x in moments.outputs)
    deviation = emit(nodes.Binary("subtract"), emit.reshape(image, shape), mean)
    step.op, step.inputs = nodes.Binary("multiply"), [deviation, factor]
    step.hints, step.explicit, step.precision = moments.hints, moments.explicit, moments.precision
    step.origins = tuple(dict.fromkeys(moments.origins + step.origins))


def _keeps_layout(step: Step, x: Value, images: dict[Value, Value]) -> bool:
    kinds = nodes.Role.ELEMENTWISE, nodes.Role.COPY
    shape = step.outputs[0].shape
    is_alike = images.get(x) is x and len(shape) > 1 and x.shape[0] == shape[0]
    return is_alike and (step.op.role in kinds or isinstance(step.op, (nodes.Pool, nodes.Resample)))
