"""A digest of options, or of a graph with its weights, that is the same in every process."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Set
from enum import Enum
from numbers import Real
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np

from tilework.cache.digests import digest_of
from tilework.graph.block_weights import BlockWeights
from tilework.graph.dims import Expression, parts_first
from tilework.graph.tensor import Tensor, TensorInfo, data_of
from tilework.graph.weights import Lazy, LazyRows, loading, read, row_ranges, row_reader


class OpaqueError(Exception):
    """The value holds something whose meaning its data do not tell."""


def fingerprint(value: object) -> bytes:
    return _Walk().digest(value)


class _Walk:
    def __init__(self) -> None:
        self._known: dict[int, tuple[object, bytes]] = {}  # By identity, of what may be shared.

    def digest(self, value: object) -> bytes:
        if isinstance(value, Expression):  # They may be nested too deeply for recursion.
            *parts, _ = parts_first([value], _Among(self._known))
            for part in parts:
                self._shared(part)
        is_shared = isinstance(value, (Expression, Lazy, Tensor))
        return self._shared(value) if is_shared else self._new(value)

    def _shared(self, value: object) -> bytes:
        if id(value) not in self._known:
            self._known[id(value)] = value, self._new(value)
        return self._known[id(value)][1]

    def _new(self, value: object) -> bytes:
        return digest_of(type(value).__qualname__.encode(), *self._parts(value))

    def _parts(self, value: Any) -> Iterable[bytes]:
        if isinstance(value, (np.ndarray, np.generic)):
            return [self.digest((value.dtype, value.shape)), digest_of(value.tobytes())]
        if value is None or isinstance(value, (str, Real, range, Enum, np.dtype)):
            return [ascii(value).encode()]
        if isinstance(value, Set):
            return sorted(map(self.digest, value))
        if hasattr(value, "SerializeToString"):  # Protobuf's.
            return [value.SerializeToString(deterministic=True)]
        return map(self.digest, _members(value))


def _members(value: Any) -> Iterable[object]:
    if isinstance(value, (tuple, list)):
        return value
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, Expression):
        return [value.terms]
    if isinstance(value, Tensor):
        return TensorInfo.of(value, value.name), data_of(value)
    if isinstance(value, Lazy):
        return _contents(value)
    if dataclasses.is_dataclass(value):
        return (getattr(value, field.name) for field in dataclasses.fields(value))
    if isinstance(value, (FunctionType, BuiltinFunctionType)) and "<" not in value.__qualname__:
        return value.__module__, value.__qualname__
    raise OpaqueError(f"it holds a {type(value).__name__}")


def _contents(data: Lazy) -> Iterator[object]:
    yield data.shape, data.dtype
    with loading():
        if isinstance(data, BlockWeights):
            blocks = data.open_blocks()
            yield data.scheme
            yield from (blocks(*span) for span in row_ranges(data.shape))
        elif isinstance(data, LazyRows):
            rows = row_reader(data)
            yield data.stored
            yield from (rows(*span) for span in row_ranges(data.shape))
        else:
            yield read(data)


class _Among:
    def __init__(self, known: Mapping[int, object]) -> None:
        self._known = known

    def __contains__(self, value: object) -> bool:
        return id(value) in self._known
