"""Winograd's method along one axis, for signals and for other filters that are one pixel thin."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tilework import _native
from tilework.backends.cpu import cost
from tilework.backends.cpu.convolution import Convolution, by_group
from tilework.backends.cpu.cost import ConvProblem
from tilework.backends.cpu.machine import Machine, Microkernel
from tilework.backends.cpu.matrix import choice_of
from tilework.backends.cpu.packer import CpuPacker, Matrices
from tilework.backends.interface import Locate
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Step
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import FLOAT32, Array

_LONGEST_SPAN = 1024  # A block of tiles transforms all that its windows span.


def suits(window: nodes.Window) -> bool:
    return len(window.kernel) == 2 and min(window.kernel) == 1 < max(window.kernel)


def _as_row(conv: ConvProblem) -> ConvProblem:
    """Down the columns, an image is one line, in which the taps lie a row apart."""
    window = conv.window
    if window.kernel[0] == 1:
        return conv
    row = replace(window, kernel=window.kernel[::-1], dilation=(1, window.dilation[0] * conv.width))
    return replace(conv, window=row, outputs=(1, conv.height * conv.width))


def offers(step: Step, conv: ConvProblem, machine: Machine) -> list[Choice] | str:
    window, kernel = conv.window, machine.fp32_kernel
    if step.weight_type != FLOAT32 or step.inputs[1].dtype != FLOAT32:
        return "along one axis it needs FP32"
    if max(window.stride) > 1 or conv.groups != 1 or any(window.margins[window.kernel.index(1)]):
        return "along one axis it needs stride 1, one group and no padding of the other"
    if not conv.constant_filters or _as_row(conv).window.span(1) > _LONGEST_SPAN:
        return f"along one axis it needs constant filters that span at most {_LONGEST_SPAN} pixels"
    return [
        replace(
            choice_of(f"winograd F({t.outputs},{t.taps})", kernel, _cycles(kernel, t, conv)),
            method="winograd",
            settings=(kernel.native.name, t.outputs, t.taps),
        )
        for t in _native.row_winograd_kernels(machine.cpu)
        if t.taps >= min(window.taps, t.outputs)
    ]


class RowWinograd(Convolution):
    """It holds the plain filters too: for the tiles that its transforms would spoil, and for
    dynamic sizes that turn out not to suit it."""

    def __init__(self, step: Step, machine: Machine) -> None:
        super().__init__(step, machine)
        cpu, (_, *tile) = self.cpu, step.chosen.settings
        [self._tile] = [t for t in _native.row_winograd_kernels(cpu) if [t.outputs, t.taps] == tile]
        self._kernel = machine.fp32_kernel
        format = self._kernel.native.format
        self._transformed = _TransformingPacker(step, cpu, format, self._tile)
        self._plain = CpuPacker(step, 1, cpu, format, partial(by_group, 1))
        self.packers = [self._transformed, self._plain]

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        kernel, images = self._kernel.native, self.images(locate)
        weights, plain = self._transformed.weights(locate), self._plain.weights(locate)
        if self._is_better_plain(sizes):
            return [_native.gemm_convolution(self.cpu, kernel, weights=plain, **images)]
        return [
            _native.row_winograd(
                self.cpu, kernel, self._tile, weights=weights, filters=plain, **images
            )
        ]

    def _is_better_plain(self, sizes: Sizes) -> bool:
        """The batch has no say, so that it does not change a signal's result."""
        if all(isinstance(size, int) for size in self.step.output.shape[2:]):
            return False
        conv = replace(ConvProblem.of(self.step, sizes), volumes=1)
        if _as_row(conv).window.span(1) > _LONGEST_SPAN:
            return True
        if self.step.hints.conv_method == "winograd":
            return False
        plain = cost.gemm_convolution_cycles(self._kernel, conv)
        return plain < _cycles(self._kernel, self._tile, conv)


class _TransformingPacker(CpuPacker):
    """Makes a matrix for each position of the tile, with the segments along K."""

    def __init__(
        self,
        step: Step,
        cpu: _native.Cpu,
        format: _native.WeightFormat,
        tile: _native.RowWinogradKernel,
    ) -> None:
        super().__init__(step, 1, cpu, format, _by_position)
        self.has_inverse = False
        self._tile_sizes = tile.outputs, tile.taps
        taps = max(super().dense.shape[2:])
        segments = _segments(tile, taps)
        # (positions, segments, taps). A segment leaves its last taps to the next.
        transform = np.zeros((len(tile.filter_transform), segments, taps), FLOAT32)
        for tap in range(taps):
            segment = min(tap // tile.outputs, segments - 1)
            transform[:, segment, tap] = tile.filter_transform[:, tap - segment * tile.outputs]
        self._transform = transform

    @property
    def dense(self) -> Region:
        return Region.standard(
            0, 0, FLOAT32, (*self._transform.shape[:2], *super().dense.shape[:2])
        )

    def key(self) -> Hashable:
        return super().key(), self._tile_sizes

    def pack(self, weights: Array) -> _native.Weights:
        taps = self._transform.shape[-1]
        return super().pack(self._transform.reshape(-1, taps) @ weights.reshape(-1, taps).T)


def _by_position(transformed: Region) -> Matrices:
    return Matrices(transformed.transposed((0, 1, 3, 2)), depth_axes=2)


def _segments(tile: _native.RowWinogradKernel, taps: int) -> int:
    return 1 + cost.round_up(max(taps - tile.taps, 0), tile.outputs) // tile.outputs


def _cycles(kernel: Microkernel, tile: _native.RowWinogradKernel, conv: ConvProblem) -> float:
    conv = _as_row(conv)
    segments, dilation = _segments(tile, conv.window.taps), conv.window.dilation[1]
    overhang = (segments - 1) * dilation
    per_line = cost.round_up(conv.width, tile.outputs * dilation) // tile.outputs + overhang
    tiles = conv.batch * conv.height * per_line - overhang
    lanes = kernel.native.format.lanes
    vectors = (cost.round_up(conv.depth, lanes) + cost.round_up(conv.group_outputs, lanes)) / lanes
    product = cost.gemm_cycles(kernel, tiles, segments * conv.depth, conv.group_outputs)
    return (tile.outputs + tile.taps - 1) * (product + tiles * (16 + 5 * vectors))
