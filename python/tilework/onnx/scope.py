"""What the nodes of one graph, subgraph or call of a function see."""

from __future__ import annotations

from collections import ChainMap
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tilework.errors import ModelError
from tilework.onnx.definitions import Attributes, Opsets
from tilework.onnx.known import OnnxValue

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


@dataclass(frozen=True)
class Scope:
    opsets: Opsets
    values: ChainMap[str, OnnxValue | Failure] = field(default_factory=ChainMap)
    attributes: Attributes = field(default_factory=dict)
    prefix: str = ""  # Of the names that its nodes and tensors get.
    depth: int = 0

    def value(self, name: str) -> OnnxValue:
        if name not in self.values:
            raise ModelError(f"{name!r} is missing, or is made in a cycle")
        value = self.values[name]
        if isinstance(value, Failure):
            raise value.error()
        return value

    def define(self, name: str, value: OnnxValue) -> None:
        require_text(name)
        if name in self.values.maps[0]:
            raise ModelError(f"the tensor {name!r} is made twice")
        self.values[name] = value

    def inner(self, values: ChainMap[str, OnnxValue | Failure]) -> Scope:
        return replace(self, values=values, depth=checked_depth(self.depth + 1))


def checked_depth(depth: int) -> int:
    if depth > _DEEPEST:
        raise ModelError(f"functions and branches nest more than {_DEEPEST} deep")
    return depth


def require_text(*names: object) -> None:
    """Protobuf gives bytes for a string that it cannot decode."""
    for name in names:
        if not isinstance(name, str):
            raise ModelError(f"the name {name!r} is not UTF-8")
