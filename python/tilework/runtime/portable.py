"""What a pickled model holds: its dataflow before any kernel was chosen, and its weights.

A model keeps only the packed form of those, so they are unpacked when it is pickled.
"""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from tilework.graph.dataflow import Constant, Dataflow, Value
from tilework.graph.dtypes import BFLOAT16, FLOAT16, FLOAT32, Array, DType

_Load: TypeAlias = Callable[[], Array]


class Sources:
    """For each constant, how to get it back from each precision that it is held in."""

    def __init__(self) -> None:
        self._held: dict[Constant | None, dict[DType, _Load]] = {}

    def offer(self, value: Value, load: _Load, precision: DType) -> None:
        self._held.setdefault(value.constant, {})[precision] = load

    def loader(self, constant: Constant) -> _Load:
        held = self._held[constant]
        if held.keys() == {FLOAT16, BFLOAT16}:
            return lambda: _rounding_to_both(held[FLOAT16](), held[BFLOAT16]())
        return held[max(held, key=lambda precision: precision.itemsize)]


def _rounding_to_both(half: Array, brain: Array) -> Array:
    """FP16 has more digits and BF16 more range. This is the value nearest the first that
    rounds to the second."""
    if half.dtype == FLOAT16:
        return half  # The constant's own type.
    middle = np.abs(brain).view(np.int32).astype(np.int64)
    nearest = np.clip(np.abs(half).view(np.int32), middle - 0x7FFF, middle + 0x7FFF)
    moved = np.copysign(nearest.astype(np.int32).view(FLOAT32), brain)
    return np.where((half.astype(BFLOAT16) == brain) | np.isnan(brain), half, moved)


class _Freezer(pickle.Pickler):
    numbers: dict[Constant, int]

    def persistent_id(self, value: object) -> int | None:
        return (
            self.numbers.setdefault(value, len(self.numbers)) if type(value) is Constant else None
        )


class _Thawer(pickle.Unpickler):
    constants: list[Constant]

    def persistent_load(self, number: int) -> Constant:
        return self.constants[number]


def freeze(flows: Sequence[Dataflow]) -> tuple[bytes, list[Constant]]:
    """A copy of the flows that later passes cannot change, and the constants that it leaves out."""
    freezer = _Freezer(stream := io.BytesIO())
    freezer.numbers = {}
    freezer.dump(list(flows))
    return stream.getvalue(), list(freezer.numbers)


def thaw(frozen: bytes, weights: Sequence[Array]) -> list[Dataflow]:
    thawer = _Thawer(io.BytesIO(frozen))
    thawer.constants = [Constant(array.view) for array in weights]
    flows: list[Dataflow] = thawer.load()
    return flows
