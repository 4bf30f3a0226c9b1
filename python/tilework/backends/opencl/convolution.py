"""Convolution as an implicit GEMM, and directly. Both write channels-last images."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import replace

from tilework.backends import layouts
from tilework.backends.interface import Locate
from tilework.backends.layouts import CHANNELS_LAST
from tilework.backends.opencl.function import Target
from tilework.backends.opencl.gemm import Windows, multiply, prepare_rhs, product
from tilework.backends.opencl.matrix import MatrixFunction, ProductFunction
from tilework.backends.opencl.output import Output
from tilework.backends.opencl.packing import Packing, pack
from tilework.backends.opencl.problem import Problem
from tilework.backends.opencl.programs import Defines
from tilework.backends.opencl.stream import Recording
from tilework.backends.opencl.structs import TYPE_NAMES, Matrices, divisor
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Layout, Step
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import FLOAT16, FLOAT32

_PIXELS_OF_AN_ITEM = 4
_DEPTHWISE_PANEL = 32
_LONGEST_SWEEP = 9


class Convolution(MatrixFunction[nodes.Conv]):
    def __init__(self, step: Step, target: Target, nominal: Sizes) -> None:
        super().__init__(step, target, nominal)
        self.outputs, self.depth, *_ = nominal.shape(step.inputs[1].shape)
        self.constant_filters = step.inputs[1].constant is not None

    def layout(self) -> Layout:
        return replace(layouts.convolution(self.step), inputs=[CHANNELS_LAST, (0, 1, 2, 3)])

    def as_product(self, sizes: Sizes) -> Problem:
        """A batch for each group, and a row for each output pixel."""
        batch, _, height, width = sizes.shape(self.step.output.shape)
        window, groups = self.op.window, self.op.groups
        pointwise = replace(window, dilation=(1, 1), same=None) == nodes.Window((1, 1))
        return Problem(
            *(groups, batch * height * width, self.outputs // groups, self.depth),
            a_type=self.step.inputs[0].storage,
            b_type=self.step.weight_type,
            taps=0 if pointwise else window.taps,
            constant_b=self.constant_filters,
        )

    def packed_filters(
        self, recording: Recording, packing: Packing, filters: Region, groups: int
    ) -> Region:
        rows, taps = self.outputs // groups, self.op.window.taps
        strides = rows * self.depth * taps, self.depth * taps, taps
        by_group = filters.with_axes((groups, rows, self.depth), strides)
        return pack(recording, packing, Matrices(by_group), taps)

    def operands(self, locate: Locate, groups: int) -> tuple[Matrices, Windows, Output]:
        """The pixels of the input and of the output, as a matrix for each of so many groups."""

        def by_group(image: Region) -> Region:
            *shape, channels = image.transposed(CHANNELS_LAST).shape
            *strides, channel = image.transposed(CHANNELS_LAST).strides
            width = channels // groups
            return image.with_axes((groups, *shape, width), (width * channel, *strides, channel))

        x, out = locate(self.step.inputs[0]), locate(self.step.output)
        output = replace(self.output(locate, by_group), row_axes=3, grouped=groups > 1)
        return Matrices(by_group(x), 3), Windows(self.op.window, x.shape[2:], out.shape[2:]), output


class GemmConvolution(Convolution, ProductFunction[nodes.Conv]):
    def __init__(self, step: Step, target: Target, nominal: Sizes) -> None:
        super().__init__(step, target, nominal)
        self.choose(nominal, "gemm", may_narrow=bool(step.hints.fast_math))

    def problem(self, sizes: Sizes) -> Problem:
        return self.as_product(sizes)

    def layout(self) -> Layout:
        """The few channels of a first layer are padded by a copy, which takes NCHW as well."""
        layout, config, x = super().layout(), self.method.config, self.step.inputs[0]
        if config.reads_vectors_of > self.depth > 1 == self.op.groups and x.order == (0, 1, 2, 3):
            return replace(layout, inputs=[None, *layout.inputs[1:]])
        return layout

    def packing_key(self) -> Hashable:
        return self.op.groups, self.method.packing, self.method.dtype

    def prepare(self, recording: Recording, weights: Region) -> Region:
        groups = self.op.groups
        if packing := self.method.packing:
            return self.packed_filters(recording, packing, weights, groups)
        columns = self.outputs // groups
        shape, strides = (groups, self.depth, columns), (columns * self.depth, 1, self.depth)
        return prepare_rhs(recording, self.method, weights.with_axes(shape, strides))

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        a, windows, output = self.operands(locate, self.op.groups)
        implicit = windows if self.problem(sizes).taps else None
        b = self.weights(recording, locate)
        multiply(recording, self.method_for(sizes), a, b, output, implicit)


class DirectConvolution(Convolution):
    """Dense or grouped. FP16 weights are paired if the depth is even."""

    def __init__(self, step: Step, target: Target, nominal: Sizes) -> None:
        super().__init__(step, target, nominal)
        self.precision, problem = step.weight_type, self.as_product(nominal)
        k0 = 2 if self.precision == FLOAT16 and self.depth % 2 == 0 else 1
        n0 = min(8, 1 << (problem.columns - 1).bit_length())
        self._packing = Packing(self.precision, n0, k0, True, k0)
        shape = "grouped " if self.op.groups > 1 else "1x1 " if self.op.window.taps == 1 else ""
        loads = "fp32" if self.precision != FLOAT16 else "fp16 paired" if k0 == 2 else "fp16 single"
        self.kernel = f"direct {shape}{loads} {_PIXELS_OF_AN_ITEM}x{n0}"
        self.seconds = self.chooser.costs.direct(problem)

    def packing_key(self) -> Hashable:
        return self.op.groups, self._packing

    def prepare(self, recording: Recording, weights: Region) -> Region:
        return self.packed_filters(recording, self._packing, weights, self.op.groups)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        a, windows, output = self.operands(locate, self.op.groups)
        b, out, packing = self.weights(recording, locate), output.matrices, self._packing
        defines = {
            **_direct_defines(a, b, output, packing.rows),
            "M0": _PIXELS_OF_AN_ITEM,
            "N0": packing.rows,
            "K0": packing.k0,
            "PAIRED": packing.k0 == 2,
            "WEIGHTS": packing.rows * packing.k0,
        }
        blocks = -(-out.columns // packing.rows)
        arguments = [
            *product(a, b, windows, self.depth, packing),
            *output.arguments(),
            divisor(blocks),
            divisor(self.op.groups),
        ]
        items = -(-out.rows // _PIXELS_OF_AN_ITEM) * self.op.groups * blocks
        recording.launch("conv_direct", defines, arguments, [items])


class DepthwiseConvolution(Convolution):
    def __init__(self, step: Step, target: Target, nominal: Sizes) -> None:
        super().__init__(step, target, nominal)
        self.precision, device = step.weight_type, self.stream.device
        self._packing = Packing(self.precision, _DEPTHWISE_PANEL, 1, False, 1)
        self._channels = math.gcd(self.outputs, device.vector_bytes // FLOAT32.itemsize)
        self._longest_run = 4 if device.kind == "gpu" else 8  # Mobile GPUs have few registers.
        tile = f"{self._longest_run}x{self._channels}"
        self.kernel = f"direct depthwise fp{8 * self.precision.itemsize} {tile}"
        self.seconds = self.chooser.costs.direct(self.as_product(nominal))

    def packing_key(self) -> Hashable:
        return self._packing

    def prepare(self, recording: Recording, weights: Region) -> Region:
        return self.packed_filters(recording, self._packing, weights, 1)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        a, windows, output = self.operands(locate, 1)
        b, window, (height, width) = (
            self.weights(recording, locate),
            self.op.window,
            windows.positions,
        )
        # The pixels of a phase are a dilation apart. They are cut into runs of one length.
        phases = min(window.dilation[1], width)
        in_phase = -(-width // phases)
        runs = -(-in_phase // self._longest_run)
        defines = {
            **_direct_defines(a, b, output, self._channels),
            "M0": -(-in_phase // runs),
            "TAPS": window.taps,
            "PANEL": _DEPTHWISE_PANEL,
            "STRIDE": window.stride[1],
            "SWEEP": max(n for n in range(1, _LONGEST_SWEEP + 1) if window.kernel[1] % n == 0),
        }
        pieces = min(self.outputs, _DEPTHWISE_PANEL) // self._channels
        numbering = pieces, phases, runs, height, -(-self.outputs // _DEPTHWISE_PANEL)
        arguments = [
            *product(a, b, windows, 1, self._packing),
            *output.arguments(),
            b"".join(map(divisor, numbering)),
        ]
        items = output.out.shape[1] * math.prod(numbering)
        recording.launch("conv_depthwise", defines, arguments, [items])


def _direct_defines(a: Matrices, b: Region, output: Output, channels: int) -> Defines:
    return {
        **output.defines(channels),
        "A_TYPE": TYPE_NAMES[a.region.dtype],
        "B_TYPE": TYPE_NAMES[b.dtype],
        "WINDOWS": True,
    }
