"""Runs the element-wise steps after a 1-D convolution on the image of one row that it makes.

No view then hides the convolution from them, so they fuse as they would in two dimensions.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from tilework.graph import nodes
from tilework.graph.dataflow import Constant, Dataflow, Step, Value, needed_for
from tilework.graph.dims import Shape
from tilework.graph.dtypes import Array
from tilework.passes.emitter import Emitter
from tilework.passes.services import Services

_ELEMENTWISE = nodes.Activation, nodes.Binary, nodes.Cast, nodes.Map


def signals_as_images(flow: Dataflow, services: Services) -> Dataflow:
    steps: list[Step] = []
    convolved: set[Value] = set()
    images: dict[Value, Value] = {}  # For a signal, the image that it views.
    for step in flow.steps:
        op, y = step.op, step.outputs[0]
        if isinstance(op, (nodes.Conv, nodes.Interleave)):
            convolved.add(y)
        elif isinstance(op, nodes.Reshape):
            [x] = step.inputs
            if x in convolved and len(y.shape) == 3 and x.shape == _as_row(y.shape):
                images[y] = x
        elif isinstance(op, _ELEMENTWISE) and y.shape in (
            x.shape for x in step.inputs if x in images
        ):
            emit = Emitter(step, steps)
            images[y] = emit(op, *(images.get(x) or _as_image(x, emit) for x in step.inputs))
            step.op, step.inputs = nodes.Reshape(y.shape), [images[y]]
        steps.append(step)
    return replace(flow, steps=needed_for(flow.outputs.values(), steps))


def _as_image(x: Value, emit: Emitter) -> Value:
    if constant := x.constant:
        return Value(_as_row(x.shape), x.dtype, Constant(partial(_load_as_row, constant)))
    return emit.reshape(x, _as_row(x.shape))


def _as_row(shape: Shape) -> Shape:
    return (*shape[:-1], 1, *(shape[-1:] or [1]))


def _load_as_row(constant: Constant) -> Array:
    return np.atleast_1d(constant.load())[..., None, :]
