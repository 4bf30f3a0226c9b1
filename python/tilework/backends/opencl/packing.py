"""Packs the operands of a matrix product. See `common/packing.cl` for the layout."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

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
    elements = packing.elements(source.rows, source.columns, taps)
    packed = recording.scratch(packing.dtype, (*region.shape[:rank], 1, elements))
    _move(recording, packing, Matrices(region, source.row_axes), packed, taps, inverse=False)
    return packed.broadcast((*source.batch_shape, 1, elements))


def unpack(
    recording: Recording, packing: Packing, packed: Region, to: Matrices, taps: int = 1
) -> None:
    """The inverse of `pack`, by the same kernel."""
    _move(recording, packing, to, packed, taps, inverse=True)


def _move(
    recording: Recording,
    packing: Packing,
    source: Matrices,
    packed: Region,
    taps: int,
    inverse: bool,
) -> None:
    region, rank, elements = source.region, len(source.batch_shape), packed.shape[-1]
    rows, depth, piece = source.rows, source.columns, packing.piece
    defines: Defines = {
        "INVERSE": inverse,
        "SOURCE_TYPE": TYPE_NAMES[region.dtype],
        "PACKED_TYPE": TYPE_NAMES[packing.dtype],
        "ROWS": packing.rows,
        "K0": packing.k0,
        "ALONG_K": packing.along_k,
        "ACROSS": packing.across,
        "INTERLEAVED": packing.interleaved,
        "FOR_TENSOR_CORES": packing.for_tensor_cores,
        "PIECE": piece,
    }
    sizes = (
        ints(rows, taps, depth)
        + divisor(packing.padded(depth))
        + divisor(packing.steps(depth, taps))
        + ints(elements // piece, taps == 1 and is_aligned(region, piece))
    )
    for part, to in by_outer_axes([region, packed], rank):
        matrices = Matrices(part, source.row_axes)
        items = elements // piece, matrices.batches
        recording.launch("pack", defines, [part, to, bytes(matrices) + sizes], items)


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


def prepared(
    stream: Stream, prepare: Callable[[Recording, Region], Region], weights: Array
) -> Region:
    """Constant weights as `prepare` leaves them, in a buffer of their own."""
    recording = Recording(stream)
    packed = prepare(recording, stream.upload(weights))
    recording.replay()
    stream.finish()
    return packed
