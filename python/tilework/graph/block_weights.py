"""Matrices of small integers, with a scale for each block of them along a row."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from tilework.graph.dtypes import FLOAT16, FLOAT32, UINT8, Array, DType
from tilework.graph.weights import LazyRows, ReadRows

QUANTIZED_BITS = {"int8": 8, "int4": 4}  # By the value of `weights=`.


@dataclass(frozen=True)
class Scheme:
    """weight = scale * (code - zero point) - minimum"""

    name: str  # For reports.
    bits: int  # Of a code.
    block: int  # A row's last one may be short.
    zero_point: int | None  # None if each block has its own.
    has_minimums: bool = False
    scale_type: DType = FLOAT16  # Of the minimums too.
    # If it is not 0, this many weights share a scale and a minimum, which each of their blocks
    # multiplies by small integers of its own.
    super_block: int = 0
    # What lets a product round its other operand to 8 bits, in a report's words. Empty if nothing.
    rounds_by: str = ""


class Blocks(NamedTuple):
    """Some rows. Those terms are None that the scheme lacks."""

    codes: Array  # uint8, one for each weight.
    scales: Array  # For each super-block, or else for each block.
    zero_points: Array | None = None  # uint8, for each block.
    minimums: Array | None = None  # As the scales.
    scale_factors: Array | None = None  # int8, for each block.
    minimum_factors: Array | None = None  # int8, for each block.

    def at(self, rows: slice | Array) -> Blocks:
        return Blocks._make(None if term is None else term[rows] for term in self)

    @classmethod
    def stacked(cls, parts: Sequence[Blocks]) -> Blocks:
        terms = zip(*parts, strict=True)
        return cls._make(None if term[0] is None else np.concatenate(term) for term in terms)


ReadBlocks: TypeAlias = Callable[[int, int], Blocks]  # The rows from a start to a stop.


class BlockWeights(LazyRows):
    """(N, K), with blocks along K. Whoever cannot use those loads floats, as from any accessor."""

    def __init__(
        self,
        shape: Sequence[int],
        dtype: DTypeLike,
        scheme: Scheme,
        open_blocks: Callable[[], ReadBlocks],
    ) -> None:
        super().__init__(shape, dtype, partial(_open_floats, scheme, open_blocks))
        self.scheme, self.open_blocks = scheme, open_blocks


def _open_floats(scheme: Scheme, open_blocks: Callable[[], ReadBlocks]) -> ReadRows:
    blocks = open_blocks()
    return lambda start, stop: dequantized(scheme, blocks(start, stop))


def dequantized(scheme: Scheme, blocks: Blocks) -> Array:
    """In float32."""
    weights = blocks.codes.astype(FLOAT32)
    depth = weights.shape[1]

    def spread(term: Array, factors: Array | None = None) -> Array:
        term = term.astype(FLOAT32)
        if factors is not None:
            term = np.repeat(term, scheme.super_block // scheme.block, 1) * factors
        return np.repeat(term, min(scheme.block, depth), 1)[:, :depth]

    with np.errstate(all="ignore"):
        weights -= (
            spread(blocks.zero_points) if blocks.zero_points is not None else scheme.zero_point or 0
        )
        weights *= spread(blocks.scales, blocks.scale_factors)
        if blocks.minimums is not None:
            weights -= spread(blocks.minimums, blocks.minimum_factors)
    return weights


def _gguf(name: str, bits: int, block: int, zero_point: int, super_block: int = 0) -> Scheme:
    """Its types have either a zero point in the middle, or minimums."""
    return Scheme(name, bits, block, zero_point, zero_point == 0, FLOAT16, super_block, "GGUF")


GGUF_SCHEMES = {
    scheme.name: scheme
    for scheme in (
        _gguf("Q4_0", 4, 32, 8),
        _gguf("Q4_1", 4, 32, 0),
        _gguf("Q5_0", 5, 32, 16),
        _gguf("Q5_1", 5, 32, 0),
        _gguf("Q8_0", 8, 32, 128),
        _gguf("Q4_K", 4, 32, 0, super_block=256),
        _gguf("Q5_K", 5, 32, 0, super_block=256),
        _gguf("Q6_K", 6, 16, 32, super_block=256),
    )
}


def fields_of(packed: Array, bits: int) -> Array:
    """The numbers of 2, 4 or 8 bits in each byte of a row, from its low bits up, one in a byte."""
    count = 8 // bits
    wide = spread = packed.astype(f"<u{count}", order="C")
    for field in range(1, count):
        spread = spread | wide << (8 - bits) * field
    fields: Array = spread.view(UINT8) & 2**bits - 1
    return fields


def bytes_of(fields: Array, bits: int, width: int) -> Array:
    """The inverse, as rows of that many bytes."""
    count, packed = 8 // bits, np.zeros((len(fields), width), UINT8)
    for field in range(count):
        own = fields[:, field::count]
        packed[:, : own.shape[1]] |= own << bits * field
    return packed
