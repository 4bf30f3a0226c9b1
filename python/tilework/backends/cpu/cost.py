"""Estimates in core cycles, for choosing among methods and microkernels.

They only have to rank. The constants describe a core with two multiply-add pipes.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from tilework import _native
from tilework.backends.cpu.machine import Microkernel
from tilework.backends.cpu.primitive import window_over
from tilework.graph.dataflow import Step
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BFLOAT16, FLOAT16, INT8
from tilework.graph.nodes import Conv, Window

_PIPES = 2
_MEMORY_BYTES_PER_CYCLE = 4.0
# Widening weights in the inner loop takes issue slots from the multiplies.
_WIDENING = {FLOAT16: 1.02, BFLOAT16: 1.1, INT8: 1.08}
_FEW_VECTORS = {1: 1.5, 2: 1.2}  # A tile so narrow has about a load for each multiply.
_LOOP_OVERHEAD = 0.02  # For each trip, in steps along K.
_EPILOGUE_STEPS = 10  # What starting and finishing a tile costs, in steps along K.
_TRIP_STEPS = 8  # The same for writing a tile beyond L2 and reading it back.
_LEAST_TRANSFORM = 45  # For each position of a Winograd tile, however few its channels.


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def gemm_cycles(kernel: Microkernel, rows: int, depth: int, cols: int) -> float:
    """Arithmetic, and the trip of the weights from memory, which it hides for the most part."""
    format = kernel.native.format
    trip = max(format.kr, kernel.native.depth_step)
    depth, cols = round_up(depth, trip), round_up(cols, format.lanes)
    # A step is a cycle of one pipe, for one vector of sums.
    steps = 2 * depth * format.lanes * _PIPES / kernel.operations_per_cycle
    if kernel.a_type.itemsize != kernel.weight_type.itemsize:
        steps *= _WIDENING[kernel.weight_type]
    if format.lanes > 1 and cols < format.nr:
        steps *= _FEW_VECTORS.get(cols // format.lanes, 1)
    steps += _LOOP_OVERHEAD * depth / trip
    arithmetic = rows * cols / format.lanes * (steps + _EPILOGUE_STEPS) / _PIPES
    memory = depth * cols * kernel.weight_type.itemsize / _MEMORY_BYTES_PER_CYCLE
    return max(arithmetic, memory) + 0.2 * min(arithmetic, memory)


@dataclass(frozen=True)
class ConvProblem:
    window: Window
    groups: int
    depth: int  # Input channels of a group.
    group_outputs: int
    volumes: int  # Or images.
    image: tuple[int, ...]  # The sides of the input.
    outputs: tuple[int, ...]  # And of the output.
    constant_filters: bool

    @classmethod
    def of(cls, step: Step, sizes: Sizes) -> ConvProblem:
        assert isinstance(step.op, Conv)
        x, filters = step.inputs
        volumes, channels, *outputs = (max(size, 1) for size in sizes.shape(step.output.shape))
        return cls(
            step.op.window,
            step.op.groups,
            depth=sizes[filters.shape[1]],
            group_outputs=channels // step.op.groups,
            volumes=volumes,
            image=tuple(max(size, 1) for size in sizes.shape(x.shape[2:])),
            outputs=tuple(outputs),
            constant_filters=filters.constant is not None,
        )

    @property
    def batch(self) -> int:
        """The images of the output: each slice of a volume is one."""
        return self.volumes * math.prod(self.outputs[:-2])

    @property
    def height(self) -> int:
        return self.outputs[-2]

    @property
    def width(self) -> int:
        return self.outputs[-1]

    @property
    def pixels(self) -> int:
        return self.batch * self.height * self.width

    @property
    def is_depthwise(self) -> bool:
        return self.depth == self.group_outputs == 1

    @property
    def taps_across_slices(self) -> int:
        return math.prod(self.window.kernel[:-2])

    @property
    def filter_rows(self) -> int:
        return math.prod(self.window.kernel[:-1])


def gemm_convolution_cycles(kernel: Microkernel, conv: ConvProblem) -> float:
    taps, format = conv.window.taps, kernel.native.format
    product = gemm_cycles(kernel, conv.pixels, taps * conv.depth, conv.group_outputs)
    # A row of A costs a pointer and a pause for each tap, or a copy of each run of adjoining taps.
    runs = taps if conv.groups > 1 else conv.filter_rows
    gathers, share_multiplied = _native.gemm_reading(
        kernel.native, conv.depth, window_over(conv.window, conv.image), conv.image, conv.outputs
    )
    per_row = 12 * runs + taps * conv.depth / format.lanes if gathers else 4 * taps
    return conv.groups * (product * share_multiplied + conv.pixels * (10 + per_row))


def dots_cycles(kernel: Microkernel, conv: ConvProblem) -> float:
    """Each panel loads a row's pointers and vectors anew, and ends by adding up lanes."""
    taps, format = conv.window.taps, kernel.native.format
    panels, vectors = -(-conv.group_outputs // format.nr), conv.depth / format.kr
    tap = 2 + panels + vectors * (conv.group_outputs + panels) / _PIPES
    return conv.groups * conv.pixels * (taps * tap + 15 * panels)


def direct_cycles(format: _native.WeightFormat, tile_pixels: int, conv: ConvProblem) -> float:
    window, words = conv.window, conv.depth / format.kr  # A word holds several narrow channels.
    vectors = round_up(conv.groups * conv.group_outputs, format.lanes) / format.lanes
    pixels = conv.batch * conv.height * round_up(conv.width, tile_pixels)
    if conv.is_depthwise or conv.groups == 1 or conv.group_outputs % format.lanes == 0:
        per_product = 0.56
    elif words <= conv.group_outputs and format.lanes % conv.group_outputs == 0:
        per_product = 0.8  # The lanes' inputs take a permutation.
    else:
        per_product = format.lanes  # They are gathered one by one.
    # The input is first copied, with all the padding and gaps that the windows span.
    covered = math.prod(
        (size - 1) * window.stride[axis] + window.span(axis)
        for axis, size in enumerate(conv.outputs[-2:], -2)
    )
    read = words if format.type == _native.DType.int8 else conv.depth  # BF16 is made from floats.
    copy = conv.batch * conv.taps_across_slices * covered * (1 + conv.groups * read / format.lanes)
    weights = vectors * format.lanes * window.taps * words * 4 / _MEMORY_BYTES_PER_CYCLE
    per_vector = window.taps * words * per_product + 3 * conv.filter_rows + 4
    return pixels * vectors * per_vector + copy + weights


def expansion_pays(expand: ConvProblem, depthwise: Window, panel: int, l2_bytes: int) -> bool:
    """Whether to run a 1x1 layer within the depthwise one after it. That saves its result a trip
    through memory, but the rows that neighbouring bands share are computed twice."""
    rows = l2_bytes // 2 // (4 * (expand.depth + panel) * expand.width)
    shared = max(depthwise.span(0) - depthwise.stride[0], 0)
    repeated = 0 if rows >= expand.height else shared / max(rows - shared, 1)
    return expand.group_outputs >= 2 * expand.depth and repeated * expand.depth <= _TRIP_STEPS


def winograd_cycles(kernel: Microkernel, tile: _native.WinogradKernel, conv: ConvProblem) -> float:
    positions = (tile.outputs + tile.taps - 1) ** 2
    tiles = conv.batch
    for size, dilation in zip(conv.outputs[-2:], conv.window.dilation[-2:], strict=True):
        runs, rest = divmod(size, tile.outputs * dilation)
        tiles *= runs * dilation + min(rest, dilation)
    lanes = kernel.native.format.lanes
    vectors = (round_up(conv.depth, lanes) + round_up(conv.group_outputs, lanes)) / lanes
    depth = conv.taps_across_slices * conv.depth
    product = gemm_cycles(kernel, tiles, depth, conv.group_outputs)
    # Filters that arrive at run time are transformed on every run.
    filters = 0 if conv.constant_filters else depth * conv.group_outputs * tile.taps
    transforms = tiles * max(4 + 5 * vectors, _LEAST_TRANSFORM)
    return conv.groups * positions * (product + transforms + filters)
