"""Copies of weights as plain data, for pickles and the cache. They stay as narrow."""

from __future__ import annotations

from typing import NamedTuple, NoReturn, TypeAlias

import numpy as np

from tilework.errors import ModelError
from tilework.graph.block_weights import Blocks, BlockWeights, Scheme, bytes_of, fields_of
from tilework.graph.dtypes import Array, DType
from tilework.graph.weights import (
    Lazy,
    LazyRows,
    lasting,
    read,
    row_ranges,
    row_reader,
    stored_type,
)


class SavedFloats(NamedTuple):
    array: Array
    dtype: DType

    def accessor(self) -> Lazy:
        array = self.array
        if array.dtype == self.dtype:
            return Lazy(array.shape, self.dtype, array.view)
        return LazyRows(array.shape, self.dtype, lambda: lambda a, b: array[a:b], array.dtype)


class SavedBlocks(NamedTuple):
    shape: tuple[int, ...]
    dtype: DType
    scheme: Scheme
    blocks: Blocks  # With as many codes in a byte as fit.

    def accessor(self) -> Lazy:
        def read_blocks(start: int, stop: int) -> Blocks:
            blocks = self.blocks.at(slice(start, stop))
            codes = fields_of(blocks.codes, _field_bits(self.scheme))
            return blocks._replace(codes=codes[:, : self.shape[1]])

        return BlockWeights(self.shape, self.dtype, self.scheme, lambda: read_blocks)


class Outline(NamedTuple):
    """All but the values, of weights that are there in their packed forms."""

    shape: tuple[int, ...]
    dtype: DType
    stored: DType
    scheme: Scheme | None

    @classmethod
    def of(cls, data: Lazy) -> Outline:
        scheme = data.scheme if isinstance(data, BlockWeights) else None
        return cls(data.shape, data.dtype, stored_type(data), scheme)

    def accessor(self) -> Lazy:
        if self.scheme:
            return BlockWeights(self.shape, self.dtype, self.scheme, refuse_to_load)
        return LazyRows(self.shape, self.dtype, refuse_to_load, self.stored)


def refuse_to_load() -> NoReturn:
    raise ModelError("only their packed forms were kept")


Saved: TypeAlias = SavedFloats | SavedBlocks


def saved(data: Lazy) -> Saved:
    if isinstance(data, BlockWeights):
        rows, bits = data.open_blocks(), _field_bits(data.scheme)
        width = -(-data.shape[1] * bits // 8)
        parts = (rows(start, stop) for start, stop in row_ranges(data.shape))
        narrow = [x._replace(codes=bytes_of(x.codes, bits, width)) for x in parts]
        return SavedBlocks(data.shape, data.dtype, data.scheme, Blocks.stacked(narrow))
    if stored_type(data) == data.dtype:
        return SavedFloats(lasting(read(data)), data.dtype)
    return SavedFloats(np.array(row_reader(data)(0, data.shape[0]), stored_type(data)), data.dtype)


def _field_bits(scheme: Scheme) -> int:
    return 8 // (8 // scheme.bits)
