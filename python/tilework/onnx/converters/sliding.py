"""A Slice within a loop whose bounds move together, as in `x[i : i + 2]` or `x[t[i] : t[i] + n]`.

Read as sizes, its bounds would need a plan for every trip. If no trip leaves the tensor, its shape
stays the same, and it is a gather. Where the sizes cannot show that, each trip checks it, and a
call that fails the check gets a variant.
"""

from __future__ import annotations

import math
import operator

import numpy as np

from tilework.graph import arguments, nodes
from tilework.graph.checks import Condition
from tilework.graph.core import Core
from tilework.graph.dims import Dim, Replacing, choose, least, names_in, symbol
from tilework.graph.dtypes import INT64, Array
from tilework.graph.layers.operands import arange, as_type
from tilework.graph.tensor import Tensor, data_of
from tilework.graph.weights import read
from tilework.onnx.call import Call, Table
from tilework.onnx.scope import Trips
from tilework.onnx.sequences import size_vector

_SMALL = 64
_ARITHMETIC = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul}


class _Polynomials:
    """Small integer tensors as arrays of polynomials. Where the arithmetic cannot be followed, as
    into a table, each element is an unknown."""

    def __init__(self, core: Core) -> None:
        self.unknowns: set[str] = set()
        self._core, self._forms = core, dict[Tensor, Array | None]()

    def of(self, tensor: Tensor) -> Array | None:
        for node in self._core.ancestors(tensor):
            y, shape = node.outputs[0], _small(node.outputs[0])
            narrows = any(x.dtype.itemsize > y.dtype.itemsize for x in node.inputs)
            if y in self._forms or shape is None or narrows:
                continue
            operands = [form for form in map(self._form, node.inputs) if form is not None]
            made = _applied(node.op, operands) if len(operands) == len(node.inputs) else None
            if made is not None:
                self._forms[y] = np.array(made, object).reshape(shape)
        return self._form(tensor)

    def moves(self, value: Dim) -> bool:
        return not self.unknowns.isdisjoint(names_in(value))

    def _form(self, x: Tensor) -> Array | None:
        if x not in self._forms and (shape := _small(x)) is not None:
            if data := data_of(x):
                self._forms[x] = np.array(read(data).tolist(), object)
            else:
                names = [f"{x.name} at {i}" for i in range(math.prod(shape))]
                self.unknowns.update(names)
                self._forms[x] = np.array([symbol(n, True) for n in names], object).reshape(shape)
        return self._forms.get(x)


def _small(x: Tensor) -> tuple[int, ...] | None:
    shape = tuple(size for size in x.shape if isinstance(size, int))
    fits = len(shape) == x.ndim and math.prod(shape) <= _SMALL
    return shape if fits and x.dtype.kind == "i" and x.dtype.itemsize >= 4 else None


def _applied(op: nodes.Op, operands: list[Array]) -> object | None:
    match op, operands:
        case nodes.Reshape() | nodes.Cast(), [x]:
            return x
        case nodes.Range(start, step, int(length)), []:
            return [start + i * step for i in range(length)]
        case nodes.Concat(axis), _:
            return np.concatenate(operands, axis)
        case nodes.Binary(function), [a, b] if function in _ARITHMETIC:
            made: object = _ARITHMETIC[function](a, b)
            return made
    return None


def _extremes(start: Dim, trips: Trips | None, forms: _Polynomials) -> tuple[Dim, Dim] | None:
    """Its values in the first and the last trip, if it goes evenly from one to the other."""
    number = None if trips is None else forms.of(trips.number)
    if trips is None or trips.most is None or number is None:
        return None
    first, second = (Replacing({str(number.item()): i})[start] for i in (0, 1))
    if forms.moves(first) or forms.moves(second):
        return None
    is_linear = start == first + (second - first) * number.item()
    return (first, first + (second - first) * (trips.most - 1)) if is_linear else None


def _slice(call: Call) -> Tensor | None:
    failed = f"{call.name} is clamped"
    if call.scope.steady_sizes is None or not any(isinstance(x, Tensor) for x in call.inputs[1:3]):
        return None
    if call.assume.knows(failed) or any(step != 1 for step in call.listed("steps", 4) or ()):
        return None
    forms = _Polynomials(call.core)
    starts, ends = (forms.of(call.tensor(port)) for port in (1, 2))
    if starts is None or ends is None or starts.shape != ends.shape or starts.ndim != 1:
        return None
    if any(map(forms.moves, ends - starts)) or not any(map(forms.moves, starts)):
        return None

    graph, x = call.graph, call.tensor()
    axes = arguments.axes(call.listed("axes", 3) or range(starts.size), x.ndim)
    extremes = [_extremes(start, call.scope.trips, forms) for start in starts]
    spans = list(zip(axes, starts, ends - starts, extremes, strict=True))
    for axis, start, length, known in spans:
        slack = least(length, x.shape[axis] - length)
        for place in known or ():
            slack = least(slack, least(place, x.shape[axis] - length - place))
        if forms.moves(start) and not call.assume.value(choose(slack, 0, 1), guess=1):
            return None
    for i, (axis, start, length, known) in enumerate(spans):
        if not forms.moves(start):
            x = graph.slice(x, [start], [start + length], [axis])
            continue
        first = graph.slice(as_type(call.core, call.tensor(1), INT64), [i], [i + 1])
        if known is None:
            first = _checked(call, first, x.shape[axis] - length, failed)
        x = graph.gather(x, arange(call.core, length) + first, axis)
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
