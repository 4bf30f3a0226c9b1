"""Pooling, reductions, softmax and normalisation."""

from __future__ import annotations

from collections.abc import Sequence

from tilework import _native
from tilework.backends import layouts
from tilework.backends.cpu.primitive import CpuPrimitive, Table, native_window
from tilework.backends.interface import Locate
from tilework.graph import nodes
from tilework.graph.dataflow import Layout
from tilework.graph.dims import Sizes


class Pool(CpuPrimitive[nodes.Pool]):
    name = "pool"
    takes_bytes = True

    def keeps_images_apart(self) -> bool:
        return True

    def layout(self) -> Layout:
        return layouts.convolution(self.step)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        x, out = locate(self.step.inputs[0]), locate(self.step.output)
        views = (region.transposed(layouts.channels_last(len(x.shape))) for region in (x, out))
        kind = _native.PoolKind[self.op.function]
        return [_native.pool(self.cpu, kind, native_window(self.op.window, x), *views)]


class Softmax(CpuPrimitive[nodes.Softmax]):
    name = "softmax"

    def layout(self) -> Layout:
        return layouts.along_rows(self.step, self.op.axis)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        x, out = self.step.inputs[0], self.step.output
        return [_native.softmax(self.cpu, *(locate(v).transposed(out.order) for v in (x, out)))]


class Normalize(CpuPrimitive[nodes.Normalize]):
    name = "normalize"

    def layout(self) -> Layout:
        return layouts.along_rows(self.step, self.op.axis)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        op, order = self.op, self.step.output.order
        x = locate(self.step.inputs[0]).transposed(order)
        return [_native.normalize(self.cpu, op.centre, op.eps, x, self.output(locate, order))]


class Reduce(CpuPrimitive[nodes.Reduce]):
    name = "reduce"
    takes_bytes = True

    def keeps_images_apart(self) -> bool:
        return self.op.keepdims and 0 not in self.op.axes

    def layout(self) -> Layout:
        return layouts.ReducedAxes(self.step.inputs[0], self.op).layout

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        axes = layouts.ReducedAxes(self.step.inputs[0], self.op)
        x, out = axes.regions(locate(self.step.inputs[0]), locate(self.step.output))
        kind = _native.ReduceKind[self.op.function]
        return [_native.reduce(self.cpu, kind, x, out)]


PRIMITIVES: Table = {
    nodes.Normalize: Normalize,
    nodes.Pool: Pool,
    nodes.Reduce: Reduce,
    nodes.Softmax: Softmax,
}
