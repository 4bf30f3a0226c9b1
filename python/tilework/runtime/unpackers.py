"""A model keeps only the packed form of its weights, and unpacks them for pickles and variants."""

from __future__ import annotations

import numpy as np

from tilework.graph.block_weights import BlockWeights
from tilework.graph.dataflow import Constant, Value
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

    def has_blocks(self, constant: Constant) -> bool:
        return constant in self._blocks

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
