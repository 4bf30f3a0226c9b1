"""What a pickled model holds: its dataflow before any kernel was chosen, and its weights.

A model keeps only the packed form of those, so they are unpacked when it is pickled.
"""

from __future__ import annotations

import io
import pickle
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tilework.graph.block_weights import BlockWeights
from tilework.graph.dataflow import Constant, Value
from tilework.graph.dims import Expression, parts_first
from tilework.graph.dtypes import BFLOAT16, FLOAT16, FLOAT32, Array, DType
from tilework.graph.saved_weights import saved
from tilework.graph.weights import Lazy, read


class Unpackers:
    """For each constant, how to get it back from each precision that it is held in."""

    def __init__(self) -> None:
        self._held: dict[Constant | None, dict[DType, Lazy]] = {}
        self._blocks: dict[Constant | None, Lazy] = {}

    def offer(self, value: Value, data: Lazy, precision: DType) -> None:
        if isinstance(data, BlockWeights):
            self._blocks[value.constant] = data
        else:
            self._held.setdefault(value.constant, {})[precision] = data

    def accessor(self, constant: Constant) -> Lazy:
        if isinstance(constant.data, BlockWeights):  # Floats would not tell the blocks.
            return self._blocks.get(constant) or saved(constant.data).accessor()
        held = self._held[constant]
        if held.keys() == {FLOAT16, BFLOAT16}:
            fp16, bf16 = held[FLOAT16], held[BFLOAT16]
            return Lazy(fp16.shape, fp16.dtype, lambda: _rounding_to_both(read(fp16), read(bf16)))
        return held[max(held, key=lambda precision: precision.itemsize)]


def _rounding_to_both(fp16: Array, bf16: Array) -> Array:
    """FP16 has more digits and BF16 more range. This is the value nearest the first that
    rounds to the second."""
    if fp16.dtype == FLOAT16:
        return fp16  # The constant's own type.
    middle = np.abs(bf16).view(np.int32).astype(np.int64)
    nearest = np.clip(np.abs(fp16).view(np.int32), middle - 0x7FFF, middle + 0x7FFF)
    moved = np.copysign(nearest.astype(np.int32).view(FLOAT32), bf16)
    return np.where((fp16.astype(BFLOAT16) == bf16) | np.isnan(bf16), fp16, moved)


class Frozen(NamedTuple):
    """A copy that nothing can change, and that holds no weights."""

    # Pickle recurses into a size's parts unless it has met them, so they are listed in that order.
    sizes: list[Expression]
    data: bytes


class _Freezer(pickle.Pickler):
    weight_type: type
    weights: dict[object, int]
    sizes: dict[Expression, int]

    def persistent_id(self, value: object) -> int | None:
        """Weights count up from 0, and sizes down from -1."""
        if isinstance(value, Expression):
            if value not in self.sizes:
                for size in parts_first([value], self.sizes):
                    self.sizes[size] = len(self.sizes)
            return ~self.sizes[value]
        if isinstance(value, self.weight_type):
            return self.weights.setdefault(value, len(self.weights))
        return None


class _Thawer(pickle.Unpickler):
    weights: Sequence[object]
    sizes: Sequence[Expression]

    def persistent_load(self, number: int) -> object:
        return self.sizes[~number] if number < 0 else self.weights[number]


def freeze(value: object, weight_type: type) -> tuple[Frozen, list[Any]]:
    """The copy, and the objects of that type, which it leaves out."""
    freezer = _Freezer(stream := io.BytesIO())
    freezer.weight_type, freezer.weights, freezer.sizes = weight_type, {}, {}
    freezer.dump(value)
    return Frozen(list(freezer.sizes), stream.getvalue()), list(freezer.weights)


def thaw(frozen: Frozen, weights: Sequence[object]) -> Any:
    thawer = _Thawer(io.BytesIO(frozen.data))
    thawer.weights, thawer.sizes = weights, frozen.sizes
    return thawer.load()
