"""Where weights in blocks come from: a file's integers and scales, or floats."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tilework.graph.block_weights import (
    QUANTIZED_BITS,
    Blocks,
    BlockWeights,
    ReadBlocks,
    Scheme,
    bytes_of,
    fields_of,
)
from tilework.graph.derivations import Derivation
from tilework.graph.dtypes import FLOAT16, FLOAT32, UINT8, Array, DType
from tilework.graph.weights import Lazy, LazyRows, ReadRows, lasting, read, row_ranges, row_reader

_CODES, _SCALES, _ZERO_POINTS = range(3)


class Encoding(NamedTuple):
    """How a file holds the (N, K) codes. Its scales and zero points lie the same way."""

    shape: tuple[int, int]
    bits: int
    block: int
    zero_point: int  # If it has none.
    least: int = 0  # The integer that code 0 stands for.
    is_packed: bool = False  # Whether uint8 holds several, from its low bits up.
    is_transposed: bool = False
    columns: tuple[int, ...] = ()  # The file's for each of ours, if its blocks are scattered.

    @property
    def blocks(self) -> int:
        return -(-self.shape[1] // self.block)


@dataclass(frozen=True)
class FromIntegers(Derivation):
    """The sources are the integers, the scales and perhaps the zero points."""

    encoding: Encoding
    dtype: DType
    scheme: Scheme
    sources: tuple[tuple[tuple[int, ...], DType], ...]

    @classmethod
    def of(cls, encoding: Encoding, dtype: DType, *sources: Lazy) -> FromIntegers:
        """With the smallest scheme that holds them exactly."""
        bits, zero_point = encoding.bits, encoding.zero_point - encoding.least
        is_whole = is_shared = True
        if len(sources) > _ZERO_POINTS:
            zeros = _zero_points(encoding, sources[_ZERO_POINTS])
            is_whole = bool(np.all((zeros >= 0) & (zeros < 2**bits) & (zeros == np.rint(zeros))))
            is_shared = is_whole and zeros.min() == zeros.max()
            zero_point = int(zeros.min()) if is_shared else 0
        rows = _open(encoding, sources[_SCALES])
        scales = (rows(*span) for span in row_ranges((encoding.shape[0], encoding.blocks)))
        with np.errstate(over="ignore"):
            is_half = is_whole and all(np.array_equal(x, x.astype(FLOAT16)) for x in scales)
        scheme = Scheme(
            f"int{bits}",
            bits,
            encoding.block,
            zero_point if is_shared or not is_whole else None,
            has_minimums=not is_whole,
            scale_type=FLOAT16 if is_half else FLOAT32,
        )
        return cls(encoding, dtype, scheme, tuple((x.shape, x.dtype) for x in sources))

    def make(self, *sources: Lazy) -> Lazy:
        encoding, scheme = self.encoding, self.scheme

        def open_blocks() -> ReadBlocks:
            integers, scales = (_open(encoding, x) for x in sources[:_ZERO_POINTS])
            has_own = scheme.zero_point is None or scheme.has_minimums
            zeros = _zero_points(encoding, sources[_ZERO_POINTS]) if has_own else None

            def read_blocks(start: int, stop: int) -> Blocks:
                codes = _integers(encoding, integers(start, stop))[:, : encoding.shape[1]]
                blocks = Blocks(
                    codes[:, encoding.columns] if encoding.columns else codes,
                    scales(start, stop).astype(scheme.scale_type),
                )
                if zeros is None:
                    return blocks
                if scheme.has_minimums:
                    return blocks._replace(minimums=blocks.scales * zeros[start:stop])
                return blocks._replace(zero_points=zeros[start:stop].astype(UINT8))

            return read_blocks

        return BlockWeights(encoding.shape, self.dtype, scheme, open_blocks)

    def restores(self, port: int) -> bool:
        return port != _ZERO_POINTS or not self.scheme.has_minimums

    def restore(self, made: Lazy, port: int) -> Lazy:
        assert isinstance(made, BlockWeights)
        encoding, (shape, dtype) = self.encoding, self.sources[port]

        def load() -> Array:
            blocks = made.open_blocks()(0, encoding.shape[0])
            rows = blocks[port]
            if rows is None:
                rows = np.full(blocks.scales.shape, self.scheme.zero_point, UINT8)
            if port == _CODES and encoding.columns:
                rows = rows[:, np.argsort(encoding.columns)]
            if port != _SCALES and encoding.is_packed and dtype == UINT8:
                rows = bytes_of(rows, encoding.bits, math.prod(shape) // len(rows))
            elif port != _SCALES:
                rows = rows.astype(np.int16) + encoding.least
            flat = (rows.T if encoding.is_transposed else rows).reshape(-1)
            return flat[: math.prod(shape)].astype(dtype).reshape(shape)

        return Lazy(shape, dtype, load)


def scattered_blocks(encoding: Encoding, dtype: DType, block_of: Array, *sources: Lazy) -> Lazy:
    """As floats, given the block of each column. It is for blocks that differ in length."""
    rows, depth = encoding.shape

    def load() -> Array:
        integers, scales = (_open(encoding, x)(0, rows) for x in sources[:_ZERO_POINTS])
        weights = _integers(encoding, integers)[:, :depth].astype(FLOAT32)
        zeros = [_zero_points(encoding, x)[:, block_of] for x in sources[_ZERO_POINTS:]]
        weights -= zeros[0] if zeros else encoding.zero_point
        weights *= scales[:, block_of]
        return weights

    return Lazy(encoding.shape, dtype, load)


def _open(encoding: Encoding, source: Lazy) -> ReadRows:
    """As N rows, whatever its shape. A single number serves them all."""
    count = encoding.shape[0]
    if source.shape[:1] == (count,) and not encoding.is_transposed:
        rows = row_reader(source)
        return lambda start, stop: rows(start, stop).reshape(stop - start, -1)
    whole = lasting(read(source))
    if whole.size == 1:
        whole = np.broadcast_to(whole.reshape(()), count)
    whole = whole.reshape(-1, count).T if encoding.is_transposed else whole.reshape(count, -1)
    return lambda start, stop: whole[start:stop]


def _integers(encoding: Encoding, stored: Array) -> Array:
    """Counted from the least."""
    if stored.dtype.kind == "f":
        return np.asarray(stored.astype(FLOAT32) - encoding.least)
    if encoding.is_packed:
        return fields_of(stored, encoding.bits)
    return np.asarray(stored.view(UINT8) + np.uint8(-encoding.least))


def _zero_points(encoding: Encoding, source: Lazy) -> Array:
    return _integers(encoding, _open(encoding, source)(0, encoding.shape[0]))[:, : encoding.blocks]


@dataclass(frozen=True)
class Rounding(Derivation):
    """The same blocks, for products that may round their other operand."""

    reason: str

    def make(self, *sources: Lazy) -> Lazy:
        [data] = sources
        assert isinstance(data, BlockWeights)
        scheme = replace(data.scheme, rounds_by=self.reason)
        return BlockWeights(data.shape, data.dtype, scheme, data.open_blocks)

    def restore(self, made: Lazy, port: int) -> Lazy:
        return Rounding("").make(made)


QUANTIZED_BLOCK = 32

# The codes that a block's largest weight is tried at. The first clips it, to the others' gain.
_TRIALS = {4: (8.6, 7.9, 7.1), 8: (127,)}
_LEAST_HALF_SCALE = 2.0**-18  # FP16 still has six bits for it.
_LEAST_SCALE = float(np.finfo(FLOAT32).tiny)


@dataclass(frozen=True)
class Quantized(Derivation):
    """From finite floats (N, K)."""

    scheme: Scheme

    @classmethod
    def of(cls, name: str, largest: Array) -> Quantized:
        """Given each row's largest magnitude."""
        bits = QUANTIZED_BITS[name]
        scales = largest[largest > 0] / 2 ** (bits - 1)
        is_half = np.all((scales >= _LEAST_HALF_SCALE) & (scales <= np.finfo(FLOAT16).max / 2))
        scheme = Scheme(name, bits, QUANTIZED_BLOCK, 2 ** (bits - 1))
        scale_type = FLOAT16 if is_half else FLOAT32
        return cls(replace(scheme, scale_type=scale_type, rounds_by=f'weights="{name}"'))

    def make(self, *sources: Lazy) -> Lazy:
        [data] = sources

        def open_blocks() -> ReadBlocks:
            rows = row_reader(data)
            return lambda start, stop: _quantized(self.scheme, rows(start, stop))

        return BlockWeights(data.shape, data.dtype, self.scheme, open_blocks)

    def restore(self, made: Lazy, port: int) -> Lazy:
        return LazyRows(made.shape, made.dtype, lambda: row_reader(made))


def largest_magnitudes(data: Lazy, axis: int) -> Array:
    """Of a matrix, for each position along that axis. NaN wins."""
    rows, largest = row_reader(data), np.zeros(data.shape[axis], FLOAT32)
    for start, stop in row_ranges(data.shape):
        found = np.abs(rows(start, stop), dtype=FLOAT32).max(1 - axis)
        seen = largest[start:stop] if axis == 0 else largest
        np.maximum(seen, found, out=seen)
    return largest


def _quantized(scheme: Scheme, rows: Array) -> Blocks:
    (count, depth), middle = rows.shape, 2 ** (scheme.bits - 1)
    if depth % scheme.block:
        rows = np.pad(rows, ((0, 0), (0, -depth % scheme.block)))
    # With a block in each column, NumPy's inner loops are long.
    weights = np.array(rows.reshape(-1, scheme.block).T, FLOAT32, order="C")
    lowest, highest = weights.min(0), weights.max(0)
    extreme = np.where(highest > -lowest, highest, lowest)

    def codes_at(x: Array, scales: Array | float) -> Array:
        codes: Array = x / np.where(np.abs(scales) < _LEAST_SCALE, np.inf, scales).astype(FLOAT32)
        return np.clip(np.rint(codes, out=codes), -middle, middle - 1, out=codes)

    # The extreme is negated, since that side has one more code.
    scales = -extreme / _TRIALS[scheme.bits][0]
    if len(_TRIALS[scheme.bits]) > 1:
        relative, best = weights / np.where(extreme == 0, 1, -extreme), np.zeros_like(extreme)
        for trial in _TRIALS[scheme.bits]:
            codes = codes_at(relative, 1 / trial)
            matched, squares = (np.einsum("kb,kb->b", codes, x) for x in (relative, codes))
            fitted = matched / np.maximum(squares, 1)  # By least squares.
            scales = np.where(fitted * matched > best, fitted * -extreme, scales)
            best = np.maximum(fitted * matched, best)
    scales = scales.astype(scheme.scale_type)
    codes = (codes_at(weights, scales.astype(FLOAT32)) + middle).astype(UINT8)
    return Blocks(codes.T.reshape(count, -1)[:, :depth], scales.reshape(count, -1))
