"""Resizing, regions of interest and non-maximum suppression."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

from tilework import _native
from tilework.backends import layouts
from tilework.backends.cpu.primitive import CpuPrimitive, Table
from tilework.backends.interface import Locate
from tilework.backends.layouts import CHANNELS_LAST
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Layout
from tilework.graph.dims import Sizes


class ResizeTaps(CpuPrimitive[nodes.ResizeTaps]):
    name = "taps"

    def layout(self) -> Layout:
        return layouts.standard(self.step)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        op, how, size = self.op, self.op.how, sizes[self.op.size]
        scale = op.scale or Fraction(sizes[op.length], size)
        resizing = _native.Resizing(
            size,
            *scale.as_integer_ratio(),
            op.crop,
            _native.ResizeMode[how.mode],
            _native.Coordinates[how.coordinates],
            _native.Rounding[how.rounding],
            how.cubic_a,
            how.exclude_outside,
            how.antialias,
            how.fill,
        )
        return [_native.resize_taps(self.cpu, resizing, locate(self.step.output))]


class Resample(CpuPrimitive[nodes.Resample]):
    name = "blend"

    def keeps_images_apart(self) -> bool:
        return self.op.axis > 0

    def layout(self) -> Layout:
        """The vectors run across the axis, so an image's width must not be innermost."""
        order = self.step.inputs[0].order
        if order[-1] == self.op.axis > 1:
            order = layouts.with_innermost(order, 1)
        return Layout(order, [order])

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        order = self.step.output.order
        place = order.index(self.op.axis)

        def around_axis(region: Region) -> Region:
            *_, shape, strides, _ = region.transposed(order)
            outer, inner = math.prod(shape[:place]), math.prod(shape[place + 1 :])
            apart = min(filter(None, strides[: place + 1]), default=0)  # A result may have gaps.
            return region.with_axes((outer, shape[place], inner), (shape[place] * apart, apart, 1))

        x, out = around_axis(locate(self.step.inputs[0])), around_axis(locate(self.step.output))
        taps = locate(self.step.inputs[1])
        return [_native.resample(self.cpu, x, taps, out)]


class RoiAlign(CpuPrimitive[nodes.RoiAlign]):
    name = "blend"

    def layout(self) -> Layout:
        return Layout(CHANNELS_LAST, [CHANNELS_LAST, (0, 1)])

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        op, (x, regions, images) = self.op, map(locate, self.step.inputs)
        kind = _native.ReduceKind[op.function]
        how = _native.RoiSampling(kind, op.scale, op.samples, op.half_pixel, self.step.label)
        pixels, out = (r.transposed(CHANNELS_LAST) for r in (x, locate(self.step.output)))
        return [_native.roi_align(self.cpu, how, pixels, regions, images, out)]


class Suppression(CpuPrimitive[nodes.Suppression]):
    name = "suppression"

    def layout(self) -> Layout:
        return layouts.standard(self.step)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        views = (locate(value) for value in (*self.step.inputs, self.step.output))
        return [_native.suppression(self.cpu, self.op.centred, *views)]


PRIMITIVES: Table = {
    nodes.Resample: Resample,
    nodes.ResizeTaps: ResizeTaps,
    nodes.RoiAlign: RoiAlign,
    nodes.Suppression: Suppression,
}
