"""Writes the steps that compute terms for a range of indices.

An axis whose size changes from step to step is computed up to the caches' capacity, and repeats
its last element there. Sizes that change reach the steps as numbers, in inputs of their own.
"""

from __future__ import annotations

from collections.abc import Mapping

from tilework.graph import nodes
from tilework.graph.dataflow import Value
from tilework.graph.dims import Dim, Expression, Shape, symbol
from tilework.graph.dtypes import BOOL, INT64
from tilework.graph.state import CAPACITY, PAST
from tilework.passes.emitter import Emitter
from tilework.passes.state.obstacle import ObstacleError
from tilework.passes.state.sizes import varies
from tilework.passes.state.terms import Apply, Element, Index, Sum, Term, Terms


class Sampler:
    def __init__(self, terms: Terms, total: Dim, padded: Mapping[Value, Value]) -> None:
        """`total` is at most the capacity. `padded` has the inputs that zeros fill up to that."""
        self.terms, self.total, self.padded = terms, total, padded
        self.numbers: dict[Dim, Value] = {}

    def room_for(self, shape: Shape) -> Shape:
        if any(varies(size) and size != self.total for size in shape):
            raise ObstacleError(f"a tensor of shape {shape} depends on the past's length")
        return tuple(symbol(CAPACITY) if varies(size) else size for size in shape)

    def number(self, size: Dim, emit: Emitter) -> Value:
        if varies(size):
            rest = size - symbol(PAST)
            if rest == 0 or varies(rest):
                return self.numbers.setdefault(size, Value((), INT64))
            parts = self.number(symbol(PAST), emit), self.number(rest, emit)
            return emit(nodes.Map("add"), *parts, dtype=INT64)
        if isinstance(size, int) and float(size) == size:
            return emit.scalar(size, INT64)
        return emit.reshape(emit(nodes.Range(size, 0, 1), dtype=INT64), ())


class Grid:
    """The indices into a shape. Its results broadcast to `room`, which may be empty."""

    def __init__(
        self, sampler: Sampler, emit: Emitter, shape: Shape, room: Shape | None = None
    ) -> None:
        self._sampler, self._terms, self._emit = sampler, sampler.terms, emit
        self._shape, self.room = shape, sampler.room_for(shape) if room is None else room
        self.index = self._terms.grid(shape)
        self._axes = {str(at): axis for axis, at in enumerate(self.index) if at != 0}
        self._values: dict[Term, Value] = {}

    def __call__(self, term: Term) -> Value:
        if term not in self._values:
            self._values[term] = self._computed(term)
        return self._values[term]

    def in_rank(self, x: Value) -> Value:
        return self._emit.reshape(x, (1,) * (len(self.room) - len(x.shape)) + x.shape)

    def _computed(self, term: Term) -> Value:
        if isinstance(term, Apply):
            return self._emit(term.op, *map(self, term.operands), dtype=term.dtype)
        if isinstance(term, Sum):
            return self._element(self._summed(term), term.index)
        if isinstance(term, Element):
            return self._element(self._sampler.padded.get(term.source, term.source), term.index)
        if isinstance(term, Expression) and term.name in self._axes:
            return self._indices(self._axes[term.name], True)
        factors = self._terms.linear(term)[1]
        if not factors:
            return self._sampler.number(term, self._emit)
        name, factor = factors.popitem()
        if rest := term - symbol(name) * factor:
            return self._emit(nodes.Map("add"), self(rest), self(term - rest), dtype=INT64)
        return self._emit(nodes.Map("multiply"), self(symbol(name)), self(factor), dtype=INT64)

    def _indices(self, axis: int, clamped: bool) -> Value:
        emit, size = self._emit, self._shape[axis]
        x = emit(nodes.Range(0, 1, self.room[axis]), dtype=INT64)
        if clamped and varies(size):
            x = emit(nodes.Map("minimum"), x, self(size - 1), dtype=INT64)
        return emit.reshape(x, (self.room[axis], *[1] * (len(self.room) - 1 - axis)))

    def _element(self, source: Value, index: Index) -> Value:
        emit, rank = self._emit, len(self.room)
        if varies(*source.shape):
            raise ObstacleError(f"a tensor of shape {source.shape} depends on the past's length")
        if all(size == 1 for size in source.shape) and not any(index):
            return emit.reshape(source, ())

        # An axis that is read from end to end needs no indices.
        data_axes, looked_up = [-1] * rank, []
        for axis, at in enumerate(index):
            own = self._axes.get(str(at)) if isinstance(at, Expression) else None
            if own is not None and data_axes[own] < 0 and source.shape[axis] == self.room[own]:
                data_axes[own] = axis
            else:
                looked_up.append(axis)
        if not looked_up:
            source, index = emit.reshape(source, (*source.shape, 1)), (*index, 0)
            looked_up = [len(index) - 1]
        positions = [self.in_rank(self(index[axis])) for axis in looked_up]
        shape = tuple(
            size if any(x.shape[axis] != 1 for x in positions) else 1
            for axis, size in enumerate(self.room)
        )
        positions = [emit.reshape(self.stretched(x, shape), (*shape, 1)) for x in positions]
        if len(positions) > 1:
            positions = [emit(nodes.Concat(rank), *positions, dtype=INT64)]
        index_axes = (-1 if d >= 0 and shape[a] == 1 else a for a, d in enumerate(data_axes))
        how = nodes.Indexing(tuple(data_axes), tuple(index_axes), tuple(looked_up), tuples=True)
        return emit(nodes.Gather(how), source, *positions, dtype=source.dtype)

    def stretched(self, x: Value, shape: Shape) -> Value:
        return x if x.shape == shape else self._emit(nodes.Expand(shape), x, dtype=x.dtype)

    def _summed(self, term: Sum) -> Value:
        emit, op, [x] = self._emit, term.step.op, term.step.inputs
        assert isinstance(op, nodes.Accumulate)
        whole = self._sampler.padded.get(x)
        if whole is None:
            grid = Grid(self._sampler, emit, x.shape)
            whole = grid.stretched(grid(self._terms.of(x, grid.index)), grid.room)
            ends = grid._indices(op.axis, False), grid(x.shape[op.axis])
            is_valid = emit(nodes.Map("less"), *ends, dtype=BOOL)
            zero = emit.scalar(0, x.dtype)
            whole = emit(nodes.Map("where"), is_valid, whole, zero, dtype=x.dtype)
        return emit(op, whole, dtype=term.step.output.dtype)
