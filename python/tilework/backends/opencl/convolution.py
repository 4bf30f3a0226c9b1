"""Convolution as an implicit GEMM, and directly. Both write channels-last images."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import cast

from tilework.backends import layouts
from tilework.backends.interface import Locate
from tilework.backends.layouts import CHANNELS_LAST
from tilework.backends.opencl.device import Device
from tilework.backends.opencl.gemm import Windows, multiply, product
from tilework.backends.opencl.matrix import ProductPrimitive, best_product
from tilework.backends.opencl.output import Output
from tilework.backends.opencl.packers import BlockPacker, RhsPacker
from tilework.backends.opencl.packing import Packing
from tilework.backends.opencl.primitive import OpenClPrimitive, Target
from tilework.backends.opencl.problem import Problem
from tilework.backends.opencl.programs import Defines
from tilework.backends.opencl.stream import Recording
from tilework.backends.opencl.structs import TYPE_NAMES, Matrices, divisor
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Layout, Step
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import FLOAT16, FLOAT32

_PIXELS_OF_AN_ITEM = 4
_DEPTHWISE_PANEL = 32
_LONGEST_SWEEP = 9
_BUSY_ITEMS = 256  # Of one compute unit.


def as_product(step: Step, sizes: Sizes) -> Problem:
    """A batch for each group, and a row for each output pixel."""
    assert isinstance(step.op, nodes.Conv)
    batch, outputs, height, width = sizes.shape(step.output.shape)
    window, groups = step.op.window, step.op.groups
    pointwise = replace(window, dilation=(1, 1), same=None) == nodes.Window((1, 1))
    return Problem(
        *(groups, batch * height * width, outputs // groups, sizes[step.inputs[1].shape[1]]),
        a_type=step.inputs[0].storage,
        b_type=step.weight_type,
        taps=0 if pointwise else window.taps,
    )


class Convolution(OpenClPrimitive[nodes.Conv]):
    def __init__(self, step: Step, target: Target) -> None:
        super().__init__(step, target)
        self.outputs, self.depth, *_ = Sizes({}).shape(step.inputs[1].shape)

    def keeps_images_apart(self) -> bool:
        return self.step.inputs[1].constant is not None

    def layout(self) -> Layout:
        return replace(layouts.convolution(self.step), inputs=[CHANNELS_LAST, (0, 1, 2, 3)])

    def block_packer(self, packing: Packing, groups: int) -> BlockPacker:
        view = partial(_rows_by_group, groups)
        return BlockPacker(self.step, self.stream, view, packing, self.op.window.taps)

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


class GemmConvolution(Convolution, ProductPrimitive[nodes.Conv]):
    @classmethod
    def choose(cls, step: Step, target: Target, nominal: Sizes) -> Choice:
        return best_product(step, target, as_product(step, nominal), bool(step.hints.fast_math))

    def __init__(self, step: Step, target: Target) -> None:
        super().__init__(step, target)
        groups, packing = self.op.groups, self.method.packing
        self._filters = (
            self.block_packer(packing, groups)
            if packing
            else RhsPacker(step, self.stream, partial(_columns_by_group, groups), self.method)
        )
        self.packers = [self._filters]

    def product(self, sizes: Sizes) -> Problem:
        return as_product(self.step, sizes)

    def layout(self) -> Layout:
        """The few channels of a first layer are padded by a copy, which takes NCHW as well."""
        layout, config, x = super().layout(), self.method.config, self.step.inputs[0]
        if config.reads_vectors_of > self.depth > 1 == self.op.groups and x.order == (0, 1, 2, 3):
            return replace(layout, inputs=[None, *layout.inputs[1:]])
        return layout

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        a, windows, output = self.operands(locate, self.op.groups)
        implicit = windows if self.problem(sizes).taps else None
        b, packed = self._filters.weights(recording, locate), self._filters.packed is not None
        multiply(recording, self.method_for(locate, sizes), a, b, output, implicit, packed)


class DirectConvolution(Convolution):
    """Dense or grouped. FP16 weights are paired if the depth is even."""

    @classmethod
    def choose(cls, step: Step, target: Target, nominal: Sizes) -> Choice:
        dtype, problem = step.weight_type, as_product(step, nominal)
        k0 = 2 if dtype == FLOAT16 and problem.depth % 2 == 0 else 1
        n0 = min(8, 1 << (problem.columns - 1).bit_length())
        pointwise = step.inputs[1].shape[2:] == (1, 1)
        shape = "grouped " if problem.batches > 1 else "1x1 " if pointwise else ""
        loads = "fp32" if dtype != FLOAT16 else "fp16 paired" if k0 == 2 else "fp16 single"
        name, seconds = (
            f"direct {shape}{loads} {_PIXELS_OF_AN_ITEM}x{n0}",
            target.chooser.costs.direct(problem),
        )
        return Choice(name, dtype, "direct", (Packing(dtype, n0, k0, True, k0),), seconds)

    def __init__(self, step: Step, target: Target) -> None:
        super().__init__(step, target)
        self._packing = cast(Packing, step.chosen.settings[0])
        self._filters = self.block_packer(self._packing, self.op.groups)
        self.packers = [self._filters]

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        a, windows, output = self.operands(locate, self.op.groups)
        b, out, packing = self._filters.weights(recording, locate), output.matrices, self._packing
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
    @classmethod
    def choose(cls, step: Step, target: Target, nominal: Sizes) -> Choice:
        dtype, problem, device = step.weight_type, as_product(step, nominal), target.stream.device
        channels = math.gcd(problem.batches, device.vector_bytes // FLOAT32.itemsize)
        run = 4 if device.kind == "gpu" else 8  # Mobile GPUs have few registers.
        name = f"direct depthwise fp{8 * dtype.itemsize} {run}x{channels}"
        seconds = target.chooser.costs.direct(problem)
        return Choice(name, dtype, "depthwise", (run, channels), seconds)

    def __init__(self, step: Step, target: Target) -> None:
        super().__init__(step, target)
        self._longest_run, self._channels = cast(tuple[int, int], step.chosen.settings)
        self._packing = Packing(step.chosen.precision, _DEPTHWISE_PANEL, 1, False, 1)
        self._filters = self.block_packer(self._packing, 1)
        self.packers = [self._filters]

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        a, windows, output = self.operands(locate, 1)
        b, window = self._filters.weights(recording, locate), self.op.window
        height, width = windows.positions
        # The pixels of a phase are a dilation apart. They are cut into runs of one length.
        phases = min(window.dilation[1], width)
        in_phase = -(-width // phases)
        runs = -(-in_phase // self._run_for(math.prod(output.out.shape), recording.device))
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

    def _run_for(self, results: int, device: Device) -> int:
        """A small layer on a large GPU waits for its longest work-item, so its runs are short."""
        if device.kind != "desktop_gpu":
            return self._longest_run
        filling = results // (self._channels * _BUSY_ITEMS * device.units)
        return min(max(filling, 1), self._longest_run)


def _rows_by_group(groups: int, filters: Region) -> Region:
    outputs, depth, *window = filters.shape
    rows, taps = outputs // groups, math.prod(window)
    return filters.with_axes((groups, rows, depth), (rows * depth * taps, depth * taps, taps))


def _columns_by_group(groups: int, filters: Region) -> Region:
    """Of 1x1 filters."""
    return _rows_by_group(groups, filters).with_last_axes_swapped()


def _direct_defines(a: Matrices, b: Region, output: Output, channels: int) -> Defines:
    return {
        **output.defines(channels),
        "A_TYPE": TYPE_NAMES[a.region.dtype],
        "B_TYPE": TYPE_NAMES[b.dtype],
        "WINDOWS": True,
    }
