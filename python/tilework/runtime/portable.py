"""What a pickled model holds: its dataflow before any kernel was chosen, and its weights.

A model keeps only the packed form of those, so they are unpacked when it is pickled.
"""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable, Sequence

from tilework.graph.dataflow import Constant, Dataflow, Value
from tilework.graph.dtypes import Array, DType


class Sources:
    """For each constant, the most exact way to get it back."""

    def __init__(self) -> None:
        self.best: dict[Constant | None, tuple[int, Callable[[], Array]]] = {}

    def offer(self, value: Value, load: Callable[[], Array], precision: DType) -> None:
        if precision.itemsize > self.best.get(value.constant, (0, load))[0]:
            self.best[value.constant] = precision.itemsize, load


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
