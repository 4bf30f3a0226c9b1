"""The convolution algorithms. All read and write channels-last images or volumes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TypedDict

from tilework import _native
from tilework.backends import layouts
from tilework.backends.cpu.machine import Machine
from tilework.backends.cpu.matrix import MatrixPrimitive
from tilework.backends.cpu.packer import CpuPacker, Matrices
from tilework.backends.cpu.primitive import native_window
from tilework.backends.interface import Locate
from tilework.backends.layouts import CHANNELS_LAST
from tilework.backends.region import NATIVE_TYPES, Region
from tilework.graph import nodes
from tilework.graph.dataflow import Layout, Step, Value
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import FLOAT16, INT8, DType


class _Images(TypedDict):
    """What every method's operator takes."""

    window: _native.Window
    x: Region
    output: _native.Output


class Convolution(MatrixPrimitive[nodes.Conv]):
    def keeps_images_apart(self) -> bool:
        return all(packer.packed is not None for packer in self.packers)

    def layout(self) -> Layout:
        return layouts.convolution(self.step)

    def images(self, locate: Locate) -> _Images:
        x = locate(self.step.inputs[0])
        order = layouts.channels_last(len(x.shape))
        window, output = native_window(self.op.window, x), self.output(locate, order)
        return {"window": window, "x": x.transposed(order), "output": output}


class GemmConvolution(Convolution):
    """The GEMM engine, with each window as a row. A 1x1 filter makes this a direct convolution:
    the microkernel reads the pixels where they lie."""

    def __init__(self, step: Step, machine: Machine) -> None:
        super().__init__(step, machine)
        self._kernel, matrices = machine.chosen_for(step), partial(by_group, self.op.groups)
        self._filters = CpuPacker(step, 1, self.cpu, self._kernel.format, matrices)
        self.packers = [self._filters]

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        weights, images = self._filters.weights(locate), self.images(locate)
        return [_native.gemm_convolution(self.cpu, self._kernel, weights=weights, **images)]

    def expansion(self, locate: Locate, sizes: Sizes) -> _native.Expansion:
        x, y = locate(self.step.inputs[0]).transposed(CHANNELS_LAST), self.step.output
        terms = self.output(locate, out=locate.scratch(y.storage, (sizes[y.shape[1]],)))
        return _native.Expansion(self._kernel, x, self._filters.weights(locate), terms)


class DirectConvolution(Convolution):
    """Slides the filters over the image, with a lane for each output channel of any group."""

    def __init__(self, step: Step, machine: Machine) -> None:
        super().__init__(step, machine)
        format = self._format(machine)
        assert format
        self._filters = CpuPacker(step, 1, self.cpu, format, _all_groups)
        self.packers = [self._filters]

    def layout(self) -> Layout:
        """It copies patches anyway, so it takes and gives planes too."""
        layout, x = super().layout(), self.step.inputs[0]
        return replace(
            layout,
            inputs=[None] if x.order == tuple(range(len(x.shape))) else layout.inputs,
            can_be_standard=not self.step.epilogue.residual,
        )

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        groups, weights, images = self.op.groups, self._filters.weights(locate), self.images(locate)
        return [_native.direct_convolution(self.cpu, groups=groups, weights=weights, **images)]

    def _format(self, machine: Machine) -> _native.WeightFormat | None:
        return direct_format(self.step.chosen.precision, machine)


class DirectOnBytes(DirectConvolution):
    """With the ISA's dot product."""

    def layout(self) -> Layout:
        return layouts.convolution(self.step)

    def _format(self, machine: Machine) -> _native.WeightFormat | None:
        kernels, is_depthwise = self.cpu.on_bytes, self.step.inputs[1].shape[1] == 1
        assert kernels
        return kernels.depthwise_format if is_depthwise else kernels.direct_format


class ExpandedDepthwise(DirectConvolution):
    """With the 1x1 layer that is its producer."""

    def __init__(self, step: Step, machine: Machine) -> None:
        super().__init__(step, machine)
        assert step.producer
        self._expanding = GemmConvolution(step.producer, machine)
        self.packers = [*self._expanding.packers, *self.packers]

    def reads(self) -> Sequence[Value]:
        return [*self._expanding.reads(), *super().reads()[1:]]

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        window = native_window(self.op.window, locate(self._expanding.step.inputs[0]))
        expansion, weights = self._expanding.expansion(locate, sizes), self._filters.weights(locate)
        output = self.output(locate, CHANNELS_LAST)
        return [_native.expanded_depthwise(self.cpu, expansion, window, weights, output)]


class WinogradConvolution(Convolution):
    """It holds the plain filters too, for the tiles that its transforms would spoil."""

    def __init__(self, step: Step, machine: Machine) -> None:
        super().__init__(step, machine)
        cpu, (_, *tile) = self.cpu, step.chosen.settings
        self._kernel, self._plain_kernel = machine.chosen_for(step), machine.fp32_kernel.native
        [self._tile] = [t for t in cpu.winograd_kernels if [t.outputs, t.taps] == tile]
        taps, filters = partial(by_tap, self.op.groups), partial(by_group, self.op.groups)
        self._transformed = CpuPacker(step, 1, cpu, self._kernel.format, taps, self._tile)
        self._plain = CpuPacker(step, 1, cpu, self._plain_kernel.format, filters)
        self.packers = [self._transformed, self._plain]

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        convolution = _native.winograd_convolution(
            self.cpu,
            self._kernel,
            self._tile,
            weights=self._transformed.weights(locate),
            plain_kernel=self._plain_kernel,
            filters=self._plain.weights(locate),
            **self.images(locate),
        )
        return [convolution]


def direct_format(precision: DType, machine: Machine) -> _native.WeightFormat | None:
    """FP16 holds centred bytes exactly."""
    return machine.cpu.direct_format(NATIVE_TYPES[FLOAT16 if precision == INT8 else precision])


def by_tap(groups: int, filters: Region) -> Matrices:
    """A matrix for each group and tap of a slice. The taps across slices are part of K."""
    each = by_group(groups, filters).region
    *slices, rows, columns, depth, outputs = range(1, len(each.shape))
    return Matrices(each.transposed((0, rows, columns, *slices, depth, outputs)), 1 + len(slices))


def _all_groups(filters: Region) -> Matrices:
    rank = len(filters.shape)
    return Matrices(filters.transposed((*range(2, rank), 1, 0)), depth_axes=rank - 1)


def by_group(groups: int, filters: Region) -> Matrices:
    whole, depth_axes = _all_groups(filters)
    *depth, outputs = whole.shape
    width = outputs // groups
    each = whole.with_axes((groups, *depth, width), (width * filters.strides[0], *whole.strides))
    return Matrices(each, depth_axes)
