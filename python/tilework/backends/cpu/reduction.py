"""Pooling, reductions and softmax."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tilework import _native
from tilework.backends.cpu.function import (
    CHANNELS_LAST,
    CpuFunction,
    native_window,
    with_innermost,
)
from tilework.backends.interface import Locate
from tilework.graph import nodes
from tilework.graph.dataflow import Layout
from tilework.graph.dims import Sizes


class Pool(CpuFunction[nodes.Pool]):
    name = "pool"

    def layout(self) -> Layout:
        return Layout(CHANNELS_LAST, [CHANNELS_LAST])

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        x, out = locate(self.step.inputs[0]), locate(self.step.output)
        views = (region.transposed(CHANNELS_LAST).native() for region in (x, out))
        kind = _native.PoolKind[self.op.function]
        return [_native.pool(self.cpu, kind, native_window(self.op.window, x), *views)]


class Softmax(CpuFunction[nodes.Softmax]):
    name = "softmax"

    def layout(self) -> Layout:
        order = with_innermost(self.step.inputs[0].order, (self.op.axis,))
        return Layout(order, [order])

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        x, out = self.step.inputs[0], self.step.output
        return [
            _native.softmax(self.cpu, *(locate(v).transposed(out.order).native() for v in (x, out)))
        ]


class Reduce(CpuFunction[nodes.Reduce]):
    """The kernel sees (outer, terms, inner), so the reduced axes must be neighbours in memory."""

    name = "reduce"

    def layout(self) -> Layout:
        [x], axes = self.step.inputs, self.op.axes
        kept = [axis for axis in x.order if axis not in axes]
        long = [x.order.index(axis) for axis in axes if x.shape[axis] != 1]
        self._outer = [axis for axis in kept if x.order.index(axis) < min(long, default=0)]
        reduced = [axis for axis in x.order if axis in axes]
        order = (*self._outer, *reduced, *kept[len(self._outer) :])
        return Layout(order if self.op.keepdims else tuple(map(sorted(kept).index, kept)), [order])

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        x, out = locate(self.step.inputs[0]), locate(self.step.output)
        outer = math.prod(x.shape[axis] for axis in self._outer)
        terms = math.prod(x.shape[axis] for axis in self.op.axes)
        inner = math.prod(out.shape) // outer
        x = x.with_axes((outer, terms, inner), (terms * inner, inner, 1))
        out = out.with_axes((outer, inner), (inner, 1))
        kind = _native.ReduceKind[self.op.function]
        return [_native.reduce(self.cpu, kind, x.native(), out.native())]
