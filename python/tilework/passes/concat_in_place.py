"""Has the parts of a concatenation along the innermost axis written where they belong.

The step stays, and copies only the parts that are not there yet. Later ones go first, so that a
concatenation within another knows its place.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import cast

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value, memory_owners
from tilework.graph.dims import Dim, Shape
from tilework.passes.services import Services
from tilework.passes.strided_views import strided_views, strides_before, strides_of

_SHORTEST_ROW = 16  # Shorter ones would slow their writers and readers by more than a copy costs.


def concat_in_place(flow: Dataflow, services: Services) -> Dataflow:
    placer = _Placer(flow, services)
    for step in reversed(flow.steps):
        if isinstance(step.op, nodes.Concat) and step.op.axis == step.output.order[-1]:
            placer.place_parts(step, step.op.axis)
    return flow


class _Placer:
    def __init__(self, flow: Dataflow, services: Services) -> None:
        self._services, self._readers = services, flow.readers()
        self._makers = {y: step for step in flow.steps for y in step.outputs}
        self._owners = memory_owners(flow.steps)
        self._returned = {self._owners.get(y, y) for y in flow.outputs.values()}

    def place_parts(self, concat: Step, axis: int) -> None:
        y, parts = concat.output, list(self._rejoined(concat.inputs, axis))
        if y in self._returned:
            return
        self._place_around(y, parts, axis)
        for x, start in zip(parts, _starts(parts, axis), strict=False):
            row = x.shape[axis]
            if _held_alike(x, y) and isinstance(row, int) and row >= _SHORTEST_ROW:
                self._place(x, y.within or y, y.offset + start, strides_of(y))
        if placed := sum(self._source(x).within is (y.within or y) for x in parts):
            concat.notes.append(f"{placed} of its {len(parts)} parts are written in place")

    def _place_around(self, y: Value, parts: Sequence[Value], axis: int) -> None:
        """If they lie side by side already, as in DenseNet."""
        first, whole = parts[0], self._source(parts[0]).within
        are_neighbours = all(
            _held_alike(x, y)
            and (self._source(x).within, x.strides) == (whole, first.strides)
            and (x.shape[:axis], x.shape[axis + 1 :]) == (y.shape[:axis], y.shape[axis + 1 :])
            and x.offset == first.offset + start
            for x, start in zip(parts, _starts(parts, axis), strict=False)
        )
        if whole and are_neighbours and strides_of(first)[axis] == 1:
            self._place(y, whole, first.offset, strides_of(first))

    def _place(self, x: Value, whole: Value, offset: Dim, wanted: Shape) -> None:
        """Unless its writer or a reader cannot take the gaps."""
        strides: Shape | None = wanted
        while strides and (maker := self._makers.get(x)) and maker.is_view:
            x, strides = maker.inputs[0], strides_before(maker, strides)
        maker = self._makers.get(x)
        if not (strides and maker) or x.within or x in self._returned:
            return
        if self._services.backend(maker.target).takes_strides(maker, x, strides):
            for view, own in strided_views(x, strides, self._readers, self._services).items():
                x.within, view.offset, view.strides = whole, offset, own

    def _source(self, x: Value) -> Value:
        return self._owners.get(x, x)

    def _rejoined(self, parts: Sequence[Value], axis: int) -> Iterator[Value]:
        """With a tensor in the place of all its slices in their order."""
        run: list[Value] = []
        source, reached = None, cast(Dim, 0)
        for x in parts:
            sliced, start = self._slice_along(x, axis)
            if sliced is not source or start != reached:
                yield from run
                run, reached = [], 0
            source = sliced if start == reached else None
            run.append(x)
            reached += x.shape[axis]
            if source and reached == source.shape[axis]:
                yield source
                run, source, reached = [], None, 0
        yield from run

    def _slice_along(self, x: Value, axis: int) -> tuple[Value | None, Dim | None]:
        """The tensor that it is a stretch of, and where that starts."""
        maker = self._makers.get(x)
        if not (maker and isinstance(maker.op, nodes.Slice)):
            return None, None
        [source], spans = maker.inputs, maker.op.spans
        whole = [nodes.Span(0, size, 1) for size in source.shape]
        whole[axis] = nodes.Span(spans[axis].start, x.shape[axis], 1)
        is_stretch = list(spans) == whole and _held_alike(x, source)
        return (source, spans[axis].start) if is_stretch else (None, None)


def _starts(parts: Sequence[Value], axis: int) -> Iterator[Dim]:
    return accumulate((x.shape[axis] for x in parts), initial=cast(Dim, 0))


def _held_alike(x: Value, y: Value) -> bool:
    return (x.storage, x.quantization, x.memory) == (y.storage, y.quantization, y.memory) and (
        x.lies_in(y.order)
    )
