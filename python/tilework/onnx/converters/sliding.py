"""A Slice that moves along with a loop's trips or a carried position, as in `x[i : i + 2]`.

Read as sizes, its bounds would need a plan for every trip. If no trip leaves the tensor, its shape
stays the same, and it is a gather. Where the sizes cannot show that, each trip checks it, and a
call that fails the check gets a variant.
"""

from __future__ import annotations

import operator
from typing import NamedTuple

import numpy as np

from tilework.graph import arguments, nodes
from tilework.graph.checks import Condition
from tilework.graph.core import Core
from tilework.graph.dims import Dim, choose, least, symbol
from tilework.graph.dtypes import INT64, Array
from tilework.graph.layers.operands import arange, as_type
from tilework.graph.tensor import Tensor, data_of
from tilework.graph.weights import read
from tilework.onnx.call import Call, Table
from tilework.onnx.sequences import size_vector

_SMALL = 64


class _Affine(NamedTuple):
    """slope * position + offset, for each element. Both hold sizes."""

    slope: Array
    offset: Array


def _fixed(sizes: object) -> _Affine:
    offset = np.array(sizes, object)
    return _Affine(np.zeros(offset.shape, object), offset)


def _affine(core: Core, tensor: Tensor, position: Tensor) -> _Affine | None:
    shape = (1,) * position.ndim
    forms = {position: _Affine(np.ones(shape, object), np.zeros(shape, object))}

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
    trips, failed = call.scope.trips, f"{call.name} is clamped"
    if trips is None or not any(isinstance(x, Tensor) for x in call.inputs[1:3]):
        return None
    if call.assume.knows(failed) or any(step != 1 for step in call.listed("steps", 4) or ()):
        return None
    for position in call.core.inputs.values():
        if position.dtype.kind == "i" and position.shape in ((), (1,)):
            starts, ends = (_affine(call.core, call.tensor(port), position) for port in (1, 2))
            if starts and ends and starts.slope.any() and np.array_equal(starts.slope, ends.slope):
                break
    else:
        return None

    graph, x = call.graph, call.tensor()
    axes = arguments.axes(call.listed("axes", 3) or range(starts.slope.size), x.ndim)
    spans = list(zip(axes, *starts, ends.offset, strict=True))
    most = trips.most if position is trips.number else None
    for axis, slope, first, end in spans:
        slack = least(end - first, x.shape[axis] - (end - first))
        if most is not None:
            room = x.shape[axis] - slope * (most - 1) - end
            slack = least(least(slope, first), least(end - first, room))
        if slope != 0 and not call.assume.value(choose(slack, 0, 1), guess=1):
            return None
    for axis, slope, first, end in spans:
        if slope == 0:
            x = graph.slice(x, [first], [end], [axis])
            continue
        start = as_type(call.core, position, INT64) * size_vector(graph, [slope])
        start += size_vector(graph, [first])
        if most is None:
            start = _checked(call, start, x.shape[axis] - (end - first), failed)
        x = graph.gather(x, arange(call.core, end - first) + start, axis)
    return x


def _checked(call: Call, start: Tensor, last: Dim, failed: str) -> Tensor:
    """A branch that passes it on if it is from 0 to `last`, and else reports the size `failed`."""
    graph, builders = call.graph, (call.new_body(), call.new_body())
    inside = graph.minimum(graph.maximum(start, 0), size_vector(graph, [last])) == start
    message = "expected a slice within its tensor"
    builders[1].core.assumptions[Condition(operator.eq, symbol(failed), 0, message, True)] = None
    call.assume.has_assumed = True
    bodies = [each.finish([each.capture(start)], [each.capture(start)]) for each in builders]
    op = nodes.If((start.shape,), (INT64,), (), ((failed, 1),))
    return call.core.add_node(op, [inside, start], bodies=bodies).outputs[0]


RULES: Table = {"Slice": _slice}
