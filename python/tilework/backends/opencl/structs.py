"""The structs of `kernels/opencl/common`, as the bytes of kernel arguments."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tilework.backends.opencl.stream import check_size
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dtypes import BFLOAT16, FLOAT16, FLOAT32

TYPE_NAMES = {FLOAT32: "F32", FLOAT16: "F16", BFLOAT16: "BF16"}


def ints(*numbers: int) -> bytes:
    check_size(max(map(abs, numbers)))
    return struct.pack(f"{len(numbers)}i", *numbers)


def floats(*numbers: float) -> bytes:
    with np.errstate(over="ignore"):
        return np.array(numbers, np.float32).tobytes()


def divisor(value: int) -> bytes:
    """Granlund and Montgomery's round-up multiplier, less its 33rd bit."""
    shift = (max(value, 1) - 1).bit_length()
    multiplier = (2**shift - value) * 2**32 // value + 1 if value else 1
    return ints(value) + struct.pack("Ii", multiplier, shift)


def window(sliding: nodes.Window, image: Sequence[int], positions: Sequence[int]) -> bytes:
    (top, bottom), (left, right) = sliding.margins_for(tuple(image))
    return b"".join(
        [
            ints(*image),
            *map(divisor, positions),
            ints(sliding.kernel[0]),
            divisor(sliding.kernel[1]),
            ints(*sliding.stride, *sliding.dilation, top, left, bottom, right),
        ]
    )


class Matrices(NamedTuple):
    """A region of (*batches, *rows, columns), where each run of axes has at most two pitches."""

    region: Region
    row_axes: int = 1

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.region.shape[: -1 - self.row_axes]

    @property
    def batches(self) -> int:
        return math.prod(self.batch_shape)

    @property
    def rows(self) -> int:
        return math.prod(self.region.shape[-1 - self.row_axes : -1])

    @property
    def columns(self) -> int:
        return self.region.shape[-1]

    @property
    def is_evenly_spaced(self) -> bool:
        """Whether each row follows the last at one pitch, and clear of it."""
        pitches = _pitches(self.region, len(self.batch_shape), len(self.region.shape) - 1)
        return len(pitches) <= 1 and all(pitch >= self.columns for _, pitch in pitches)

    def __bytes__(self) -> bytes:
        rank = len(self.region.shape)
        first_row = rank - 1 - self.row_axes
        (inner_batches, inner), (_, outer) = _two_pitches(self.region, 0, first_row)
        (plane_rows, row), (_, plane) = _two_pitches(self.region, first_row, rank - 1)
        strides = ints(outer, inner, plane, row, self.region.strides[-1])
        return divisor(inner_batches) + divisor(plane_rows) + strides


def foldable_from(regions: Sequence[Region], first: int, end: int) -> int:
    """The first axis from which, up to `end`, every region has at most two pitches."""
    return next(
        start
        for start in range(first, end + 1)
        if all(len(_pitches(region, start, end)) <= 2 for region in regions)
    )


def by_outer_axes(regions: Sequence[Region], end: int) -> Iterator[list[Region]]:
    """Cuts the regions along their first axes, until the rest up to `end` are one run."""
    outer = regions[0].shape[: foldable_from(regions, 0, end)]
    for index in np.ndindex(outer):
        parts = list(regions)
        for axis, start in enumerate(index):
            parts = [part.sliced(axis, start, 1) for part in parts]
        yield parts


def is_aligned(region: Region, width: int) -> bool:
    """Whether its rows can be read in aligned vectors of that many elements."""
    *outer, column = region.strides
    numbers = (region.offset_bytes // region.dtype.itemsize, region.shape[-1], *outer)
    return width == 1 or (column == 1 and all(number % width == 0 for number in numbers))


def widest_vector(region: Region, limit: int) -> int:
    return next(w for w in (16, 8, 4, 2, 1) if limit % w == 0 and is_aligned(region, w))


def _pitches(region: Region, start: int, end: int) -> list[tuple[int, int]]:
    """(extent, stride) of those axes from the innermost, with evenly spaced neighbours joined."""
    pitches: list[tuple[int, int]] = []
    for axis in reversed(range(start, end)):
        extent, stride = region.shape[axis], region.strides[axis]
        if extent == 1:
            continue
        if pitches and stride == math.prod(pitches[-1]):
            pitches[-1] = pitches[-1][0] * extent, pitches[-1][1]
        else:
            pitches.append((extent, stride))
    return pitches


def _two_pitches(region: Region, start: int, end: int) -> list[tuple[int, int]]:
    pitches = _pitches(region, start, end)
    return pitches + [(1, 0)] * (2 - len(pitches))
