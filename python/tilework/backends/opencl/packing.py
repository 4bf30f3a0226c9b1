"""Packs the operands of a matrix product. See `common/packing.cl` for the layout."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import cast

import numpy as np

from tilework.backends.opencl.programs import Defines
from tilework.backends.opencl.stream import Recording, Stream
from tilework.backends.opencl.structs import (
    TYPE_NAMES,
    Matrices,
    by_outer_axes,
    divisor,
    ints,
    is_aligned,
)
from tilework.backends.region import Region
from tilework.graph.dataflow import Constant
from tilework.graph.dtypes import Array, DType


@dataclass(frozen=True)
class Packing:
    """Blocks of `rows` rows of A, or columns of B, by `k0` depths."""

    dtype: DType
    rows: int
    k0: int
    along_k: bool  # The way that a block's lines run.
    depth_multiple: int  # What each tap is padded to.
    across: int = 1
    interleaved: bool = False
    for_tensor_cores: bool = False

    @property
    def piece(self) -> int:
        """The elements of a line that are moved as one vector."""
        if self.along_k:
            return self.depth_multiple
        return next(width for width in (16, 8, 4, 3, 2, 1) if self.rows % width == 0)

    def padded(self, depth: int) -> int:
        return -(-depth // self.depth_multiple) * self.depth_multiple

    def steps(self, depth: int, taps: int) -> int:
        return -(-taps * self.padded(depth) // self.k0)

    def elements(self, rows: int, depth: int, taps: int) -> int:
        strip = self.rows * self.across
        return -(-rows // strip) * strip * self.steps(depth, taps) * self.k0


def pack(recording: Recording, packing: Packing, source: Matrices, taps: int = 1) -> Region:
    """Gives (*batches, 1, elements). The source's columns are the depths, and its taps lie next to
    each other. Batches that are broadcast are packed once."""
    region, rank = source.region, len(source.batch_shape)
    for axis in range(rank):
        if region.strides[axis] == 0:
            region = region.sliced(axis, 0, 1)
    rows, depth, piece = source.rows, source.columns, packing.piece
    elements = packing.elements(rows, depth, taps)
    packed = recording.scratch(packing.dtype, (*region.shape[:rank], 1, elements))
    defines: Defines = {
        "SOURCE_TYPE": TYPE_NAMES[region.dtype],
        "PACKED_TYPE": TYPE_NAMES[packing.dtype],
        "ROWS": packing.rows,
        "K0": packing.k0,
        "ALONG_K": packing.along_k,
        "ACROSS": packing.across,
        "INTERLEAVED": packing.interleaved,
        "FOR_TENSOR_CORES": packing.for_tensor_cores,
        "PIECE": piece,
        "DENSE": packing.along_k and taps == 1 and is_aligned(region, piece),
    }
    sizes = (
        ints(rows, taps, depth)
        + divisor(packing.padded(depth))
        + divisor(packing.steps(depth, taps))
        + ints(elements // piece)
    )
    for part, to in by_outer_axes([region, packed], rank):
        matrices = Matrices(part, source.row_axes)
        items = elements // piece, matrices.batches
        recording.launch("pack", defines, [part, to, bytes(matrices) + sizes], items)
    return packed.broadcast((*source.batch_shape, 1, elements))


def in_aligned_rows(
    recording: Recording, source: Matrices, dtype: DType, width: int, evenly_spaced: bool = False
) -> Matrices:
    """The source itself if its rows are aligned vectors of that width and type, or else a copy."""
    region = source.region
    dense = source.columns <= 1 or region.strides[-1] == 1
    readable = dense and is_aligned(region, width) and min(region.strides) >= 0
    if readable and dtype == region.dtype and (source.is_evenly_spaced or not evenly_spaced):
        return source
    return copied_to_rows(recording, source, dtype, width)


def copied_to_rows(recording: Recording, source: Matrices, dtype: DType, width: int) -> Matrices:
    """Dense rows, padded with zeros to a multiple of the width."""
    rows = Packing(dtype, 1, width, True, width)
    packed, length = pack(recording, rows, source), rows.padded(source.columns)
    shape, strides = (source.rows, length), (length if source.rows > 1 else 0, 1)
    return Matrices(packed.with_axes(source.batch_shape + shape, packed.strides[:-2] + strides))


def packed_once(
    stream: Stream, weights: Constant, key: Hashable, prepare: Callable[[Recording, Region], Region]
) -> Region:
    """Constant weights as `prepare` leaves them. All who ask with the same key share the result."""
    key = stream.device, key
    if key not in weights.packings:
        weights.packings[key] = _prepared(stream, prepare, weights.load())
    return cast(Region, weights.packings[key])


def unpacked(
    stream: Stream,
    packed: Region,
    prepare: Callable[[Recording, Region], Region],
    shape: tuple[int, ...],
    dtype: DType,
) -> Array:
    """Undoes any `prepare` that only moves elements. It learns where each went by packing their
    numbers, a byte at a time, which every type holds exactly. Padding gets the number 0."""

    def read(region: Region) -> Array:
        return stream.read(region.slot, region.dtype, region.span)

    numbers = np.arange(1, math.prod(shape) + 1, dtype=np.uint32).reshape(shape)
    origins = np.zeros(packed.span, np.uint32)
    for shift in range(0, numbers.size.bit_length(), 8):
        digits = (numbers >> shift & 255).astype(dtype)
        origins |= read(_prepared(stream, prepare, digits)).astype(np.uint32) << shift
    weights = np.zeros(numbers.size + 1, dtype)
    weights[origins] = read(packed)
    return weights[1:].reshape(shape)


def _prepared(
    stream: Stream, prepare: Callable[[Recording, Region], Region], weights: Array
) -> Region:
    recording = Recording(stream)
    packed = prepare(recording, stream.upload(weights))
    recording.replay()
    stream.finish()
    return packed
