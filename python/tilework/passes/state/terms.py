"""Tells what one element of a tensor is, as a function of its index.

Masks and positions are made by ranges, views and element-wise steps, in as many ways as there are
exporters. As terms they look alike, and can be computed again for any range of indices.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value
from tilework.graph.dims import (
    Dim,
    Expression,
    Replacing,
    Shape,
    choose,
    matching_runs,
    names_in,
    never_negative,
    symbol,
)
from tilework.graph.dtypes import BOOL, INT64, DType, is_float
from tilework.passes.recognize.search import Search
from tilework.passes.state.obstacle import ObstacleError
from tilework.passes.state.sizes import varies

_DEEPEST = 128


@dataclass(eq=False)
class Apply:
    op: nodes.Op  # An element-wise one.
    operands: tuple[Term, ...]
    dtype: DType


@dataclass(eq=False)
class Element:
    source: Value
    index: tuple[Term, ...]


@dataclass(eq=False)
class Sum:
    """An element of a sum along an axis, or of its partial sums."""

    step: Step
    index: tuple[Term, ...]


Term: TypeAlias = Dim | Apply | Element | Sum  # A size is an int64, and linear in the indices.
Index: TypeAlias = tuple[Term, ...]


def is_size(term: Term) -> bool:
    return isinstance(term, (int, Expression))


def parts_of(terms: Sequence[Term]) -> Iterator[Term]:
    """The terms and all their operands, each once."""
    found = dict.fromkeys(terms)
    waiting = list(found)
    while waiting:
        yield (term := waiting.pop())
        if isinstance(term, Apply):
            waiting += (x for x in term.operands if x not in found)
            found.update(dict.fromkeys(term.operands))


class Terms:
    def __init__(self, flow: Dataflow, known: Mapping[Value, Dim] | None = None) -> None:
        """`known` gives names to the elements of some values."""
        self._search, self._varying, self._known = Search(flow), flow.varying(), known or {}
        for step in flow.steps:
            self._search.add(step)
        self._extents: dict[str, Dim] = {}  # Of the indices, by their names.
        self._terms: dict[tuple[Value, Index], Term] = {}
        self._depth = 0

    def grid(self, shape: Shape) -> tuple[Dim, ...]:
        """A new name for the index along each axis."""
        names = [f"index {len(self._extents) + axis}" for axis in range(len(shape))]
        self._extents.update(zip(names, shape, strict=True))
        return tuple(0 if n == 1 else symbol(name) for name, n in zip(names, shape, strict=True))

    def linear(self, dim: Dim) -> tuple[Dim, dict[str, Dim]]:
        """Its value where all indices are 0, and the factor of each."""
        zeros = dict.fromkeys(sorted(names_in(dim) & self._extents.keys()), 0)
        start = Replacing(zeros)[dim]
        return start, {n: Replacing(zeros | {n: 1})[dim] - start for n in zeros}

    def of(self, value: Value, index: Index) -> Term:
        if (value, index) not in self._terms:
            if self._depth > _DEEPEST:
                raise ObstacleError("too long a chain of steps depends on the past's length")
            self._depth += 1
            try:
                self._terms[value, index] = self._find(value, index)
            finally:
                self._depth -= 1
        return self._terms[value, index]

    def broadcast(self, value: Value, shape: Shape, index: Index) -> Term:
        """At an index into that shape."""
        rank = len(value.shape)
        own = zip(value.shape, shape[len(shape) - rank :], index[len(index) - rank :], strict=True)
        moves = ((1 if n == whole else choose(n - 2, 0, 1), at) for n, whole, at in own)
        return self.of(value, tuple(self._times(at, factor) for factor, at in moves))

    def of_step(self, step: Step, index: Index) -> Term:
        op, shape, inputs = step.op, step.outputs[0].shape, step.inputs
        match op:
            case _ if self._search.maker(step.outputs[0]) is not step:  # It has an epilogue.
                pass
            case nodes.Range():
                return self._plus(self._times(index[0], op.step), op.start)
            case nodes.Reshape():
                return self.of(inputs[0], self._reshaped(inputs[0].shape, shape, index))
            case nodes.Transpose():
                return self.of(inputs[0], tuple(index[op.perm.index(a)] for a in range(len(shape))))
            case nodes.Expand():
                return self.broadcast(inputs[0], shape, index)
            case nodes.Slice():
                spans = zip(op.spans, index, strict=True)
                moved = (self._plus(self._times(at, span.step), span.start) for span, at in spans)
                return self.of(inputs[0], tuple(moved))
            case nodes.Pad() if not any(any(n != 0 for n in pair) for pair in op.widths):
                return self.of(inputs[0], index)
            case nodes.Concat():
                return self._joined(step, op.axis, index)
            case nodes.Gather():
                return self._gathered(step, op.how, index)
            case nodes.Scatter() if op.function == "copy" and self._fills_all(step, op.how):
                return self.of(inputs[2], index)
            case nodes.Accumulate(function="add", reverse=False) if varies(*inputs[0].shape):
                return Sum(step, index)
            case _ if op.role is nodes.Role.ELEMENTWISE:
                operands = [self.broadcast(x, shape, index) for x in inputs]
                return self._applied(op, operands, step.output.dtype)
        raise ObstacleError(f"{step.label} depends on the past's length")

    def _find(self, value: Value, index: Index) -> Term:
        if value in self._known:
            return self._known[value]
        if value.constant and value.dtype == INT64 and all(isinstance(at, int) for at in index):
            return int(value.constant.load()[index])  # type: ignore[index]
        step, can_stay = self._search.source(value), not varies(*value.shape)
        if step and not (can_stay and is_float(value.dtype) and value in self._varying):
            try:
                term = self.of_step(step, index)
                if not (can_stay and isinstance(term, Sum)):
                    return term
            except ObstacleError:
                if not can_stay:
                    raise
        return Element(value, index)

    def _applied(self, op: nodes.Op, operands: Sequence[Term], dtype: DType) -> Term:
        match op, operands:
            case nodes.Cast(), [int() | Expression() as x] if dtype == INT64:
                return x
            case nodes.Map("negative"), [int() | Expression() as x]:
                return -x
            case nodes.Map(name), [int() | Expression() as x, int() | Expression() as y]:
                if name in ("add", "subtract"):
                    return x + y if name == "add" else x - y
                if name == "multiply" and not (self.linear(x)[1] and self.linear(y)[1]):
                    return x * y
        return Apply(op, tuple(operands), dtype)

    def _plus(self, a: Term, b: Term) -> Term:
        return a if b == 0 else b if a == 0 else self._applied(nodes.Map("add"), (a, b), INT64)

    def _times(self, a: Term, factor: Dim) -> Term:
        if factor in (0, 1):
            return a if factor else 0
        return self._applied(nodes.Map("multiply"), (a, factor), INT64)

    def _is_within(self, term: Term, size: Dim) -> bool:
        if not isinstance(term, (int, Expression)) or not never_negative(term):
            return False
        last = {name: self._extents[name] - 1 for name in self.linear(term)[1]}
        return never_negative(size - 1 - Replacing(last)[term])

    def _reshaped(self, old: Shape, new: Shape, index: Index) -> Index:
        result: list[Term] = [0] * len(old)
        for before, after in matching_runs(old, new):
            flat: Term = 0
            for axis in after:
                flat = self._plus(self._times(flat, new[axis]), index[axis])
            long = [axis for axis in before if old[axis] != 1]
            for axis in reversed(long):
                flat, result[axis] = (0, flat) if axis == long[0] else self._split(flat, old[axis])
        return tuple(result)

    def _split(self, flat: Term, size: Dim) -> tuple[Term, Term]:
        """The quotient and the remainder."""
        if isinstance(flat, (int, Expression)):
            factors = self.linear(flat)[1].items()
            whole = sum(symbol(name) * (n // size) for name, n in factors if n // size * size == n)
            if self._is_within(flat - whole * size, size):
                return whole, flat - whole * size
        quotient, rest = (Apply(nodes.Map(f), (flat, size), INT64) for f in ("divide", "remainder"))
        return quotient, rest

    def _joined(self, step: Step, axis: int, index: Index) -> Term:
        at, sizes = index[axis], [x.shape[axis] for x in step.inputs]
        starts: list[Dim] = list(itertools.accumulate(sizes, initial=0))

        def part(number: int) -> Term:
            own = (*index[:axis], self._plus(at, -starts[number]), *index[axis + 1 :])
            return self.of(step.inputs[number], own)

        for number, size in enumerate(sizes):
            if len(sizes) == 1 or self._is_within(self._plus(at, -starts[number]), size):
                return part(number)
        # Each part is computed everywhere, so none may look anything up.
        parts = list(map(part, range(len(sizes))))
        if any(isinstance(x, (Element, Sum)) and any(x.index) for x in parts_of(parts)):
            raise ObstacleError(f"{step.label} depends on the past's length")
        term = parts.pop()
        for before, end in reversed(list(zip(parts, starts[1:], strict=False))):
            is_before = Apply(nodes.Map("less"), (at, end), BOOL)
            term = Apply(nodes.Map("where"), (is_before, before, term), step.output.dtype)
        return term

    def _position(self, step: Step, how: nodes.Indexing, index: Index) -> Index:
        """Where an item of a gather or a scatter lies in the data."""
        data, indices = step.inputs[:2]
        position: list[Term] = [0] * len(data.shape)
        own: list[Term] = [0] * (len(indices.shape) - how.tuples)
        for axes, places in ((how.data_axes, position), (how.index_axes, own)):
            for axis, at in zip(axes, index, strict=True):
                if axis >= 0:
                    places[axis] = at
        for number, axis in enumerate(how.indexed):
            position[axis] = self.of(indices, (*own, number) if how.tuples else tuple(own))
        return tuple(position)

    def _gathered(self, step: Step, how: nodes.Indexing, index: Index) -> Term:
        data, position = step.inputs[0], self._position(step, how, index)
        if all(self._is_within(position[axis], data.shape[axis]) for axis in how.indexed):
            return self.of(data, position)
        if varies(*data.shape):
            raise ObstacleError(f"{step.label} depends on the past's length")
        return Element(data, position)

    def _fills_all(self, step: Step, how: nodes.Indexing) -> bool:
        """As `x[..., :n] = y` is exported."""
        shape = step.output.shape
        grid = self.grid(shape)
        return step.inputs[2].shape == shape and self._position(step, how, grid) == grid
