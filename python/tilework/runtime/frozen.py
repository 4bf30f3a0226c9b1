"""Copies of the compiler's data as bytes. Thawing one builds plain data, and runs nothing else."""

from __future__ import annotations

import dataclasses
import importlib
import io
import pickle
from collections.abc import Sequence
from enum import Enum
from typing import Any, NewType

import numpy as np

from tilework.graph.dims import Expression, parts_first

Frozen = NewType("Frozen", bytes)

# All that a copy may name, besides Tilework's records and its graph layer, which does no I/O.
_PLAIN = {
    "builtins": {"range", "slice"},
    "collections": {"Counter"},
    "fractions": {"Fraction"},
    "_operator": {"eq", "ne", "ge"},
    "numpy": {"dtype"},
    "onnx.onnx_ml_pb2": {"ModelProto"},
}


def freeze(value: object, *outside: type) -> tuple[Frozen, list[Any]]:
    """The copy, and the objects of those types, which it leaves out."""
    freezer = _Freezer(stream := io.BytesIO())
    freezer.outside, freezer.left_out, freezer.sizes = outside, {}, {}
    freezer.dump(value)
    # Pickle recurses into a size's parts unless it has met them, so they come first, in that order.
    data = pickle.dumps(list(freezer.sizes)) + stream.getvalue()
    return Frozen(data), [x for _, x in freezer.left_out.values()]


def thaw(frozen: Frozen, left_out: Sequence[object]) -> Any:
    stream = io.BytesIO(frozen)
    sizes = _Thawer(stream).load()
    thawer = _Thawer(stream)
    thawer.known = [*left_out, *reversed(sizes)]
    return thawer.load()


class _Freezer(pickle.Pickler):
    outside: tuple[type, ...]
    left_out: dict[int, tuple[int, object]]  # By identity, with their numbers.
    sizes: dict[Expression, int]

    def persistent_id(self, value: object) -> int | None:
        """What is left out counts up from 0, and sizes down from -1."""
        if type(value) is Expression:
            if value not in self.sizes:
                for size in parts_first([value], self.sizes):
                    self.sizes[size] = len(self.sizes)
            return ~self.sizes[value]
        if isinstance(value, self.outside):
            return self.left_out.setdefault(id(value), (len(self.left_out), value))[0]
        return None

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, Enum):
            return type(value), (value.value,)
        return (np.dtype, (value.name,)) if isinstance(value, np.dtype) else NotImplemented


class _Thawer(pickle.Unpickler):
    known: Sequence[object] = ()

    def persistent_load(self, number: int) -> object:
        return self.known[number]

    def find_class(self, module: str, name: str) -> Any:
        if name in _PLAIN.get(module, ()):
            return super().find_class(module, name)
        if module.startswith("tilework.") and "__" not in module + name:
            found = vars(importlib.import_module(module)).get(name)
            is_own = getattr(found, "__module__", None) == module
            if is_own and (_is_record(found) or module.startswith("tilework.graph.")):
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is not plain data")


def _is_record(kind: object) -> bool:
    return isinstance(kind, type) and (
        dataclasses.is_dataclass(kind) or issubclass(kind, (tuple, Enum))
    )
