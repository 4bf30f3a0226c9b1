"""One ONNX node, as a converter sees it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from tilework.errors import ModelError, UnsupportedError
from tilework.graph.builder import Graph
from tilework.graph.dtypes import Array
from tilework.graph.tensor import Tensor

# A tensor of the graph, or a value known at import. Known sizes may hold dynamic dimensions.
Operand: TypeAlias = Tensor | Array


@dataclass
class Call:
    graph: Graph
    name: str  # Free among the graph's nodes.
    version: int  # The opset in which the operator's definition last changed.
    inputs: list[Operand | None]
    output_count: int
    attributes: dict[str, Any]  # With the defaults of that definition.
    as_tensor: Callable[[int], Tensor]  # Makes an input a tensor, if it is known.

    def has(self, port: int) -> bool:
        return port < len(self.inputs) and self.inputs[port] is not None

    def tensor(self, port: int = 0) -> Tensor:
        if not self.has(port):
            raise ModelError(f"input {port} is missing")
        return self.as_tensor(port)

    def tensors(self) -> list[Tensor]:
        return [self.tensor(port) for port in range(len(self.inputs))]

    def optional(self, port: int) -> Tensor | None:
        return self.tensor(port) if self.has(port) else None

    def known(self, port: int, what: str) -> Array:
        value = self.inputs[port] if self.has(port) else None
        if value is None:
            raise ModelError(f"{what} is missing")
        if isinstance(value, Tensor):
            raise UnsupportedError(f"{what} must be constant, but {value.name!r} is computed")
        return value

    def listed(self, attribute: str, port: int) -> list[Any] | None:
        """A list that older opsets give as an attribute, and newer ones as an input."""
        if attribute in self.attributes:
            return list(self.attributes[attribute])
        return list(self.known(port, attribute).reshape(-1).tolist()) if self.has(port) else None

    def inner(self, role: str) -> str:
        """A name for a node that this one needs beside its own."""
        return self.graph._free_name(f"{self.name}/{role}", self.graph.nodes)


Converter: TypeAlias = Callable[[Call], Operand | Sequence[Operand]]
