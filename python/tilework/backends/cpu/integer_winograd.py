"""Winograd's F(4x4, 3x3) on bytes. Its sums are exact, so it needs no guard."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tilework import _native
from tilework.backends.conv_methods import winograd_refusal
from tilework.backends.cpu import cost
from tilework.backends.cpu.convolution import Convolution, by_tap
from tilework.backends.cpu.machine import Machine
from tilework.backends.cpu.matrix import choice_of
from tilework.backends.cpu.packer import CpuPacker
from tilework.backends.interface import Locate
from tilework.graph.dataflow import Choice, Step
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import INT8, INT32, Array

_LARGEST_SUM = 2**25 - 1  # See integer_winograd.cpp, also for the transform that this undoes.
_TO_TAPS = np.array([[4, 0, 0, 0, 0, 0], [0, -3, 3, 0, 0, 0], [0, 0, 0, 0, 0, 4]]) / 24


class IntegerWinograd(Convolution):
    def __init__(self, step: Step, machine: Machine) -> None:
        super().__init__(step, machine)
        self._kernel, self._tile = machine.chosen_for(step), self.cpu.integer_winograd
        taps = partial(by_tap, self.op.groups)
        self._filters = _Transformed(step, 1, self.cpu, self._kernel.format, taps, self._tile)
        self._filters.has_inverse = True
        self.packers = [self._filters]

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        convolution = _native.winograd_convolution(
            self.cpu,
            self._kernel,
            self._tile,
            weights=self._filters.weights(locate),
            plain_kernel=None,
            filters=None,
            **self.images(locate),
        )
        return [convolution]


class _Transformed(CpuPacker):
    def read_matrices(self, packed: _native.Weights) -> Array:
        matrices = packed.unpack()
        positions = matrices.reshape(len(matrices) // 36, 6, 6, -1)
        taps = np.einsum("ai,bj,gijk->gabk", _TO_TAPS, _TO_TAPS, positions, optimize=True)
        return np.asarray(np.rint(taps))


def offers(step: Step, conv: cost.ConvProblem, machine: Machine) -> list[Choice] | str:
    kernel, tile = machine.microkernels["int16"], machine.cpu.integer_winograd
    filters = step.inputs[1]
    if conv.depth < tile.fewest_channels:
        return f"on integers it needs {tile.fewest_channels} channels"
    if conv.taps_across_slices > 1 and conv.depth % kernel.native.format.kr:
        return "on integers it needs an even number of channels in a volume"
    if filters.dtype != INT8 or not filters.constant or step.output.dtype == INT32:
        return "on integers it needs constant, symmetric filters and a scale"
    if reason := winograd_refusal(step, [tile.taps]):
        return reason
    if _largest_sum(filters.constant.load()) > _LARGEST_SUM:
        return "its sums would not be exact"
    choice = choice_of("winograd F(4x4,3x3)", kernel, cost.winograd_cycles(kernel, tile, conv))
    return [replace(choice, method="integer winograd")]


def _largest_sum(filters: Array) -> int:
    """Centred bytes span 255 around zero, so the taps of one sign bound a sum."""
    rows = filters.reshape(len(filters), -1)
    positive = rows.clip(0).sum(1, np.int64)
    return 255 * int(np.maximum(positive, positive - rows.sum(1, np.int64)).max())
