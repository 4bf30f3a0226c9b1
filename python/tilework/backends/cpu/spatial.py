"""Sampling on a grid, deformable convolution, and the ways back from windows to their image."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from tilework import _native
from tilework.backends import layouts
from tilework.backends.cpu.convolution import by_group
from tilework.backends.cpu.machine import Machine
from tilework.backends.cpu.matrix import MatrixPrimitive, choice_of
from tilework.backends.cpu.packer import CpuPacker
from tilework.backends.cpu.primitive import CpuPrimitive, Table, native_window
from tilework.backends.interface import Locate
from tilework.backends.region import Region, dense_strides
from tilework.graph import nodes
from tilework.graph.checks import Checks
from tilework.graph.dataflow import Choice, Layout, Step
from tilework.graph.dims import Sizes

_FEWEST_VECTOR_CHANNELS = 8  # Below this, a vector runs along the points instead.


def _reshaped(dense: Region, *shape: int) -> Region:
    return dense.with_axes(shape, dense_strides(shape, range(len(shape))))


def _channels_last(region: Region) -> Region:
    return region.transposed(layouts.channels_last(len(region.shape)))


class GridSample(CpuPrimitive[nodes.GridSample]):
    """With a lane for each channel, or else for each point of planar images."""

    @classmethod
    def choose(cls, step: Step, machine: Machine, nominal: Sizes) -> Choice:
        x, y = (nominal.shape(value.shape) for value in (step.inputs[0], step.output))
        # A tap on a plane costs about as much as rearranging two elements.
        few_points = step.op.flops([x], math.prod(y)) < math.prod(x)
        settings = x[1] < _FEWEST_VECTOR_CHANNELS, few_points
        return Choice(f"sample {machine.isa}", settings=settings)

    def layout(self) -> Layout:
        """A few points do not pay for rearranging the image."""
        few_channels, few_points = self.step.chosen.settings
        standard = tuple(range(len(self.step.output.shape)))
        planar = few_channels or (few_points and self.step.inputs[0].lies_in(standard))
        order = standard if planar else layouts.channels_last(len(standard))
        return Layout(order, [order, standard])

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        op, (x, grid), out = self.op, map(locate, self.step.inputs), locate(self.step.output)
        batch, channels, points = *out.shape[:2], math.prod(out.shape[2:])
        planar = self.step.output.order[1] == 1
        mode, padding = _native.SampleMode[op.mode], _native.SamplePadding[op.padding]
        sampling = _native.grid_sample(
            self.cpu,
            _native.SampleRules(mode, padding, op.align_corners),
            planar,
            x if planar else _channels_last(x),
            _reshaped(grid, batch, points, grid.shape[-1]),
            _reshaped(out, batch, *((channels, points) if planar else (points, channels))),
        )
        return [sampling]


class DeformConv(MatrixPrimitive[nodes.DeformConv]):
    @classmethod
    def choose(cls, step: Step, machine: Machine, nominal: Sizes) -> Choice:
        return choice_of("sampled gemm", machine.fp32_kernel, 0)

    def __init__(self, step: Step, machine: Machine) -> None:
        super().__init__(step, machine)
        self._kernel, matrices = machine.chosen_for(step), partial(by_group, self.op.conv.groups)
        self._filters = CpuPacker(step, 1, self.cpu, self._kernel.format, matrices)
        self.packers = [self._filters]

    def layout(self) -> Layout:
        layout = layouts.convolution(self.step)
        orders = [None if port == 1 else layout.output for port in range(len(self.step.inputs))]
        return replace(layout, inputs=orders)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        x, _, offsets, *mask = self.step.inputs
        convolution = _native.deformable_convolution(
            self.cpu,
            self._kernel,
            native_window(self.op.conv.window, locate(x)),
            _channels_last(locate(x)),
            _channels_last(locate(offsets)),
            _channels_last(locate(*mask)) if mask else None,
            self._filters.weights(locate),
            self.output(locate, layouts.channels_last(len(x.shape))),
        )
        return [convolution]


class PoolIndices(CpuPrimitive[nodes.PoolIndices]):
    name = "search"

    def layout(self) -> Layout:
        order = layouts.channels_last(len(self.step.output.shape))
        return Layout(order, [order, order])

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        x, maxima, out = map(locate, (*self.step.inputs, self.step.output))
        axes = range(2, len(x.shape))
        order = 0, 1, *(reversed(axes) if self.op.column_major else axes)
        batch, channel, *within = dense_strides(x.shape, order)
        steps = batch, *[0] * (3 - len(within)), *within, channel
        window = native_window(self.op.window, x)
        pixels, largest, to = map(_channels_last, (x, maxima, out))
        return [_native.pool_indices(self.cpu, window, pixels, largest, steps, to)]


class Col2Im(CpuPrimitive[nodes.Col2Im]):
    name = "overlap-add"

    def layout(self) -> Layout:
        return layouts.standard(self.step)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        window, out = self.op.window, locate(self.step.output)
        planes, image = math.prod(out.shape[:2]), out.shape[2:]
        positions = sizes.shape(window.output(image, Checks()))
        columns = _reshaped(locate(self.step.inputs[0]), planes, window.taps, *positions)
        to = _reshaped(out, planes, *image, 1)
        return [_native.col2im(self.cpu, native_window(window, out), columns, to)]


PRIMITIVES: Table = {
    nodes.Col2Im: Col2Im,
    nodes.DeformConv: DeformConv,
    nodes.GridSample: GridSample,
    nodes.PoolIndices: PoolIndices,
}
