"""A Slice that moves along with a loop's trips, as in `x[i : i + 2]`.

Read as sizes, its bounds would need a plan for every trip. If no trip leaves the tensor, its shape
stays the same, and it is a gather.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tilework.graph import arguments, nodes
from tilework.graph.core import Core
from tilework.graph.dims import Dim, choose, least
from tilework.graph.dtypes import Array
from tilework.graph.layers.operands import arange
from tilework.graph.tensor import Tensor, data_of
from tilework.graph.weights import read
from tilework.onnx.call import Call, Table
from tilework.onnx.sequences import size_vector

_SMALL = 64


class _Affine(NamedTuple):
    """slope * trip + offset, for each element. Both hold sizes."""

    slope: Array
    offset: Array


def _fixed(sizes: object) -> _Affine:
    offset = np.array(sizes, object)
    return _Affine(np.zeros(offset.shape, object), offset)


def _affine(core: Core, tensor: Tensor, trip: Tensor) -> _Affine | None:
    forms = {trip: _Affine(np.array(1, object), np.array(0, object))}

    def form_of(x: Tensor) -> _Affine | None:
        small = all(isinstance(size, int) and size <= _SMALL for size in x.shape) and x.ndim < 2
        if small and x.dtype.kind == "i" and (data := data_of(x)):
            return _fixed(read(data).tolist())
        return forms.get(x)

    for node in core.ancestors(tensor):
        operands = [form for form in map(form_of, node.inputs) if form]
        y = node.outputs[0]
        static = all(isinstance(size, int) and size <= _SMALL for size in y.shape)
        if len(operands) < len(node.inputs) or y.dtype.kind != "i" or y.dtype.itemsize < 4:
            return None
        if not static or not (parts := _applied(node.op, operands)):
            return None
        shape = tuple(size for size in y.shape if isinstance(size, int))
        forms[y] = _Affine(*(np.array(part, object).reshape(shape) for part in parts))
    return form_of(tensor)


def _applied(op: nodes.Op, operands: list[_Affine]) -> tuple[object, object] | None:
    match op, operands:
        case nodes.Reshape() | nodes.Cast(), [x]:
            return x
        case nodes.Range(start, step, int(length)), []:
            return _fixed([start + i * step for i in range(length)])
        case nodes.Concat(axis), _:
            slopes, offsets = zip(*operands, strict=True)
            return np.concatenate(slopes, axis), np.concatenate(offsets, axis)
        case nodes.Binary("add"), [a, b]:
            return a.slope + b.slope, a.offset + b.offset
        case nodes.Binary("subtract"), [a, b]:
            return a.slope - b.slope, a.offset - b.offset
        case nodes.Binary("multiply"), [a, b] if not (a.slope.any() and b.slope.any()):
            return a.slope * b.offset + b.slope * a.offset, a.offset * b.offset
    return None


def _slice(call: Call) -> Tensor | None:
    trips, bounds = call.scope.trips, call.inputs[1:3]
    if trips is None or trips.most is None or not any(isinstance(x, Tensor) for x in bounds):
        return None
    starts, ends = (_affine(call.core, call.tensor(port), trips.number) for port in (1, 2))
    if starts is None or ends is None or any(step != 1 for step in call.listed("steps", 4) or ()):
        return None
    graph, x = call.graph, call.tensor()
    axes = arguments.axes(call.listed("axes", 3) or range(starts.slope.size), x.ndim)
    spans = list(zip(axes, *starts, *ends, strict=True))
    for axis, slope, first, end_slope, end in spans:
        if slope != end_slope:
            return None
        room: Dim = x.shape[axis] - slope * (trips.most - 1) - end
        slack = least(least(slope, first), least(end - first, room))
        if slope != 0 and not call.assume.value(choose(slack, 0, 1), guess=1):
            return None
    for axis, slope, first, _, end in spans:
        if slope == 0:
            x = graph.slice(x, [first], [end], [axis])
        else:
            shift = trips.number * size_vector(graph, [slope])
            x = graph.gather(x, arange(call.core, end - first, first) + shift, axis)
    return x


RULES: Table = {"Slice": _slice}
