"""What the nodes of one graph, subgraph or call of a function see."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

import onnx

from tilework.errors import ModelError
from tilework.graph.dims import Dim
from tilework.graph.tensor import Tensor
from tilework.onnx.sequences import AnyValue

Attributes: TypeAlias = Mapping[str, onnx.AttributeProto]
Opsets: TypeAlias = Mapping[str, int]  # By domain. ONNX's own is "".

_DEEPEST = 48


class Failure(NamedTuple):
    """An error for later, without the frames of an exception. In place of a value that could not
    be made, it matters only if something reads that."""

    error_type: type[Exception]
    message: str

    @classmethod
    def of(cls, error: Exception) -> Failure:
        return cls(type(error), str(error))

    def error(self) -> Exception:
        return self.error_type(self.message)


class Trips(NamedTuple):
    """Of the loop whose body is being built."""

    number: Tensor  # Of this one, from 0.
    most: Dim | None  # There are no more than this, if that is known.


@dataclass(frozen=True)
class Scope:
    opsets: Opsets
    values: ChainMap[str, AnyValue | Failure] = field(default_factory=ChainMap)
    attributes: Attributes = field(default_factory=dict)
    prefix: str = ""  # Of the names that its nodes and tensors get.
    depth: int = 0
    is_apart: bool = False  # In the body of a branch or a loop.
    trips: Trips | None = None
    steady_sizes: frozenset[str] | None = None  # Within loops, those that no trip can change.

    def value(self, name: str) -> AnyValue:
        if name not in self.values:
            raise ModelError(f"{name!r} is missing, or is made in a cycle")
        value = self.values[name]
        if isinstance(value, Failure):
            raise value.error()
        return value

    def define(self, name: str, value: AnyValue) -> None:
        require_text(name)
        if name in self.values.maps[0]:
            raise ModelError(f"the tensor {name!r} is made twice")
        self.values[name] = value

    def inner(self, values: ChainMap[str, AnyValue | Failure]) -> Scope:
        return replace(self, values=values, depth=checked_depth(self.depth + 1))

    def apart(self, values: dict[str, AnyValue | Failure]) -> Scope:
        """For another graph, which sees only these values."""
        return replace(self, values=ChainMap(values), is_apart=True)


def checked_depth(depth: int) -> int:
    if depth > _DEEPEST:
        raise ModelError(f"functions and branches nest more than {_DEEPEST} deep")
    return depth


def require_text(*names: object) -> None:
    """Protobuf gives bytes for a string that it cannot decode."""
    for name in names:
        if not isinstance(name, str):
            raise ModelError(f"the name {name!r} is not UTF-8")
