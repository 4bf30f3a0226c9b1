"""Functions on any type of element: the rarer arithmetic, scans, and all that has indices."""

from __future__ import annotations

from collections.abc import Sequence

from tilework import _native
from tilework.backends import layouts
from tilework.backends.cpu.primitive import CpuPrimitive, Table
from tilework.backends.interface import Locate
from tilework.backends.region import NATIVE_TYPES, Region
from tilework.backends.typed import (
    computing_type,
    range_terms,
    scanned_regions,
    spread_indices,
    with_axis_last,
)
from tilework.graph import nodes
from tilework.graph.dataflow import Layout, Step, Value
from tilework.graph.dims import Sizes


class Map(CpuPrimitive[nodes.Map]):
    name = "typed"

    def layout(self) -> Layout:
        return Layout(layouts.binary(self.step).output)

    def may_overwrite(self) -> Sequence[Value]:
        return self.step.inputs

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        out, computing = locate(self.step.output), NATIVE_TYPES[computing_type(self.step)]
        operands = [locate(x).broadcast(out.shape) for x in self.step.inputs]
        function = _native.MapFunction[self.op.function]
        return [_native.map(self.cpu, function, computing, operands, out)]


class Range(CpuPrimitive[nodes.Range]):
    name = "range"

    def layout(self) -> Layout:
        return Layout((0,))

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        out = locate(self.step.output)
        return [_native.range(*range_terms(self.op, sizes), out)]


class Accumulate(CpuPrimitive[nodes.Accumulate]):
    name = "scan"

    def layout(self) -> Layout:
        return Layout(self.step.inputs[0].order)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        op, regions = self.op, scanned_regions(self.op, self.step, locate)
        function, kind = _native.MapFunction[op.function], _native.ScanKind[op.results]
        return [_native.scan(self.cpu, function, kind, *(x for x in regions))]


class TopK(CpuPrimitive[nodes.TopK]):
    name = "top_k"

    def layout(self) -> Layout:
        return Layout(self.step.outputs[0].order)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        op = self.op
        x, best, *values = with_axis_last(op.axis, self.step, locate)
        ranking = op.largest, op.last_wins, op.nan_wins
        operators = [_native.top_k(self.cpu, *ranking, x, best)]
        for out in values:
            along_rows = nodes.Indexing.of_elements(x.shape, best.shape, len(x.shape) - 1)
            how = _indexing(along_rows, best, out, self.step)
            operators.append(_native.gather(self.cpu, how, x, out))
        return operators


class Gather(CpuPrimitive[nodes.Gather]):
    name = "gather"

    def layout(self) -> Layout:
        return Layout(self.step.output.order)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        data, out = locate(self.step.inputs[0]), locate(self.step.output)
        how = _indexing(self.op.how, locate(self.step.inputs[1]), out, self.step)
        return [_native.gather(self.cpu, how, data, out)]


class Scatter(CpuPrimitive[nodes.Scatter]):
    name = "scatter"

    def layout(self) -> Layout:
        return Layout(self.step.inputs[0].order)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        data, indices, updates = map(locate, self.step.inputs)
        out = locate(self.step.output)
        operators = [_native.copy(self.cpu, data, out)]
        if all(updates.shape):
            how = _indexing(self.op.how, indices, updates, self.step)
            function = _native.MapFunction[self.op.function]
            operators.append(_native.scatter(self.cpu, how, function, updates, out))
        return operators


class NonZero(CpuPrimitive[nodes.NonZero]):
    name = "nonzero"

    def layout(self) -> Layout:
        return layouts.standard(self.step)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        flags, out = locate(self.step.inputs[0]), locate(self.step.output)
        return [_native.nonzero(flags, out)]


def _indexing(how: nodes.Indexing, indices: Region, items: Region, step: Step) -> _native.Indexing:
    spread = spread_indices(how, indices, items.shape)
    return _native.Indexing(how.data_axes, how.indexed, spread, step.label)


PRIMITIVES: Table = {
    nodes.Map: Map,
    nodes.NonZero: NonZero,
    nodes.Range: Range,
    nodes.Accumulate: Accumulate,
    nodes.Scatter: Scatter,
    nodes.TopK: TopK,
}
