"""Steps that only move data. Each is a list of strided copies."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import TypeVar

from tilework import _native
from tilework.backends.cpu.function import CpuFunction
from tilework.backends.interface import Locate
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Layout
from tilework.graph.dims import Sizes

_Op = TypeVar("_Op", bound=nodes.Op)


class _Copies(CpuFunction[_Op]):
    name = "copy"

    @abstractmethod
    def copies(
        self, inputs: list[Region], out: Region, sizes: Sizes
    ) -> Iterator[tuple[Region, Region]]:
        """Pairs of source and destination."""

    def layout(self) -> Layout:
        return Layout(self.step.inputs[0].order)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        pairs = self.copies([locate(x) for x in self.step.inputs], locate(self.step.output), sizes)
        return [_native.copy(self.cpu, x.native(), to.native()) for x, to in pairs if all(to.shape)]


class Copy(_Copies[nodes.Cast]):
    def copies(
        self, inputs: list[Region], out: Region, sizes: Sizes
    ) -> Iterator[tuple[Region, Region]]:
        yield inputs[0], out


class Slice(_Copies[nodes.Slice]):
    def copies(
        self, inputs: list[Region], out: Region, sizes: Sizes
    ) -> Iterator[tuple[Region, Region]]:
        [x] = inputs
        for axis, (start, length, step) in enumerate(self.op.spans):
            x = x.sliced(axis, sizes[start], sizes[length], step)
        yield x, out


class Concat(_Copies[nodes.Concat]):
    def layout(self) -> Layout:
        """Follows an input whose order some step has chosen."""
        standard = self.step.output.order
        return Layout(next((x.order for x in self.step.inputs if x.order != standard), standard))

    def copies(
        self, inputs: list[Region], out: Region, sizes: Sizes
    ) -> Iterator[tuple[Region, Region]]:
        axis, start = self.op.axis, 0
        for x in inputs:
            yield x, out.sliced(axis, start, x.shape[axis])
            start += x.shape[axis]


class Pad(_Copies[nodes.Pad]):
    def copies(
        self, inputs: list[Region], out: Region, sizes: Sizes
    ) -> Iterator[tuple[Region, Region]]:
        """Fills the middle, then grows it an axis at a time."""
        x, value = inputs

        def grown(axes: int) -> Region:
            region = out
            for axis in range(axes, len(out.shape)):
                region = region.sliced(axis, self.op.widths[axis][0], x.shape[axis])
            return region

        yield x, grown(0)
        for axis, (before, after) in enumerate(self.op.widths):
            region, end = grown(axis + 1), before + x.shape[axis]
            sources = {  # (start, step) for the margin before and the one after.
                "edge": ((before, 0), (end - 1, 0)),
                "reflect": ((2 * before, -1), (end - 2, -1)),
                "wrap": ((end - before, 1), (before, 1)),
            }.get(self.op.mode)
            for side, (start, width) in enumerate(((0, before), (end, after))):
                margin = region.sliced(axis, start, width)
                if sources is None:
                    yield value.broadcast(margin.shape), margin
                else:
                    yield region.sliced(axis, sources[side][0], width, sources[side][1]), margin
