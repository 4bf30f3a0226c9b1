"""Estimates in core cycles, for choosing among methods and microkernels.

They only have to rank. The constants describe a core with two multiply-add pipes.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from tilework import _native
from tilework.backends.cpu.machine import Microkernel
from tilework.graph.nodes import Window
from tilework.graph.dtypes import BFLOAT16, FLOAT32

_PIPES = 2
_LATENCY = 4  # Of a multiply-add: a tile needs this many independent sums for each pipe.
_MEMORY_BYTES_PER_CYCLE = 4.0
_WIDENING = 1.1  # Converting 16-bit weights in the inner loop takes some issue slots.
_EPILOGUE_STEPS = 10  # What starting and finishing a tile costs, in steps along K.


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def gemm_cycles(kernel: Microkernel, rows: int, depth: int, cols: int) -> float:
    """Arithmetic, and the trip of the weights from memory, which it hides for the most part."""
    packing = kernel.native.packing
    depth, cols = round_up(depth, packing.kr), round_up(cols, packing.lanes)
    steps: float = depth
    if kernel.a_type == BFLOAT16:
        steps /= 2
    elif kernel.weight_type != FLOAT32:
        steps *= _WIDENING
    sums = min(rows, kernel.native.mr) * min(cols, packing.nr) / packing.lanes
    rate = min(_PIPES, max(sums, 1) / _LATENCY)
    arithmetic = rows * cols / packing.lanes * (steps + _EPILOGUE_STEPS) / rate
    memory = depth * cols * kernel.weight_type.itemsize / _MEMORY_BYTES_PER_CYCLE
    return max(arithmetic, memory) + 0.2 * min(arithmetic, memory)


@dataclass(frozen=True)
class ConvProblem:
    window: Window
    groups: int
    depth: int  # Input channels of a group.
    group_outputs: int
    batch: int
    height: int  # Of the output.
    width: int

    @property
    def pixels(self) -> int:
        return self.batch * self.height * self.width


def gemm_convolution_cycles(kernel: Microkernel, conv: ConvProblem) -> float:
    taps, packing = conv.window.taps, kernel.native.packing
    product = gemm_cycles(kernel, conv.pixels, taps * conv.depth, conv.group_outputs)
    # Each row of A costs a pointer for each tap, or else a copy of short runs.
    rows = conv.pixels * (10 + 2 * taps)
    if conv.depth % packing.kr:
        rows += conv.pixels * taps * conv.depth / packing.lanes
    return conv.groups * (product + rows)


def direct_cycles(packing: _native.Packing, tile_pixels: int, conv: ConvProblem) -> float:
    window = conv.window
    vectors = round_up(conv.groups * conv.group_outputs, packing.lanes) / packing.lanes
    pixels = conv.batch * conv.height * round_up(conv.width, tile_pixels)
    if conv.groups == 1 or conv.depth == 1 == conv.group_outputs or conv.group_outputs % packing.nr == 0:
        per_product = 0.7
    elif conv.depth <= conv.group_outputs and packing.lanes % conv.group_outputs == 0:
        per_product = 0.8  # The lanes' inputs take a permutation.
    else:
        per_product = packing.lanes  # They are gathered one by one.
    # The input is first copied, with all the padding and gaps that the windows span.
    covered = math.prod(
        (size - 1) * window.stride[axis] + window.span(axis)
        for axis, size in enumerate((conv.height, conv.width))
    )
    copy = conv.batch * covered * (1 + conv.groups * conv.depth / packing.lanes)
    weights = vectors * packing.lanes * window.taps * conv.depth * 4 / _MEMORY_BYTES_PER_CYCLE
    return pixels * vectors * (window.taps * conv.depth * per_product + 4) + copy + weights
