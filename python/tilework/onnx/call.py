"""One ONNX node, as a converter sees it."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import onnx

from tilework.errors import ModelError, UnsupportedError
from tilework.graph import arguments
from tilework.graph.builder import Graph, core_of
from tilework.graph.core import Core
from tilework.graph.dims import Dim, Expression
from tilework.graph.dtypes import FLOAT64, INT64, Array
from tilework.graph.layers.operands import MOST_SIZES, as_type, read_sizes
from tilework.graph.node import NodeDef
from tilework.graph.nodes import RandomUniform
from tilework.graph.tensor import Tensor
from tilework.onnx.assumptions import Assumptions
from tilework.onnx.bodies import BodyBuilder
from tilework.onnx.known import Known, OnnxValue
from tilework.onnx.scope import Scope
from tilework.onnx.sequences import AnyValue, TensorSequence


class OperatorId(NamedTuple):
    domain: str  # Empty for ONNX's own.
    name: str

    def __str__(self) -> str:
        return f"{self.domain}.{self.name}" if self.domain else self.name


class NotConstantError(UnsupportedError):
    """Something that the graph's structure depends on is computed in each run. It may be constant
    once these named `sizes` are."""

    sizes: Collection[str] = ()


@dataclass
class Call:
    graph: Graph
    name: str
    version: int  # The opset in which the operator's definition last changed, if ONNX has one.
    inputs: list[OnnxValue | None]
    sequences: dict[int, TensorSequence]  # By port. Among the inputs, these count as left out.
    outputs: Sequence[str]  # Empty for those that are left out.
    attributes: dict[str, Any]  # With the defaults of that definition.
    as_tensor: Callable[[OnnxValue], Tensor]
    inline: Callable[[onnx.GraphProto], list[AnyValue]]  # Adds a subgraph; gives its outputs.
    new_body: Callable[[], BodyBuilder]
    scope: Scope
    nonnegative: set[Dim]  # Sizes that are so whatever their form: read off tensors, or checked.
    assume: Assumptions

    @property
    def core(self) -> Core:
        return core_of(self.graph)

    def varies(self, size: object) -> bool:
        """Whether it is a size that may change from one trip of a loop to the next."""
        steady = self.scope.steady_sizes
        return steady is not None and isinstance(size, Expression) and not size.names <= steady

    def has(self, port: int) -> bool:
        return port < len(self.inputs) and self.inputs[port] is not None

    def operand(self, port: int = 0) -> OnnxValue:
        value = self.inputs[port] if self.has(port) else None
        if port in self.sequences:
            raise ModelError(f"expected a tensor for input {port}, got a sequence")
        if value is None:
            raise ModelError(f"input {port} is missing")
        return value

    def tensor(self, port: int = 0) -> Tensor:
        return self.as_tensor(self.operand(port))

    def tensors(self) -> list[Tensor]:
        return [self.tensor(port) for port in range(len(self.inputs))]

    def optional(self, port: int) -> Tensor | None:
        return self.tensor(port) if self.has(port) else None

    def tensor_or(self, port: int, default: float) -> Tensor | float:
        return self.tensor(port) if self.has(port) else default

    def axis(self) -> int:
        """The attribute of that name, in the first input."""
        return arguments.axis(self.attributes["axis"], len(self.operand().shape))

    def distinct_axes(self) -> tuple[int, ...]:
        """Of the first input. One that is listed twice counts once."""
        rank = len(self.operand().shape)
        return tuple(dict.fromkeys(arguments.axis(a, rank) for a in self.listed("axes", 1) or ()))

    def reduced_axes(self) -> tuple[int, ...]:
        axes = self.distinct_axes()
        if axes or self.attributes.get("noop_with_empty_axes"):
            return axes
        return tuple(range(len(self.operand().shape)))

    def is_constant(self, port: int) -> bool:
        value = self.operand(port)
        return isinstance(value, Known) and not value.is_symbolic

    def constant(self, port: int, what: str) -> Array:
        """Whatever it takes from sizes or from a run is assumed to keep its value."""
        value = self.operand(port)
        if isinstance(value, Known):
            if not value.is_symbolic:
                return value.values
            settled = [self.assume.value(size) for size in value.values.flat]
            return Known.of(np.array(settled, object).reshape(value.shape), value.dtype).values
        if value not in self.assume.read_values:
            self.assume.read_values[value] = self._read(value, what)
        return self.assume.read_values[value]

    def _read(self, x: Tensor, what: str) -> Array:
        error = NotConstantError(f"{what} must be constant, but is computed in each run")
        error.sizes = _sizes_alone_making(self.core, x).difference(self.assume.fixed)
        if error.sizes or self.scope.is_apart or self.assume.is_closed:
            raise error
        shape = self.assume.values(x.shape, f"{what} of {self.name!r}")
        if math.prod(shape) > MOST_SIZES:
            raise error
        self.require_repeatable(x, what)
        wide = FLOAT64 if x.dtype.kind == "f" else INT64
        flat = as_type(self.core, self.graph.reshape(x, shape), wide)
        bits = self.assume.values(
            read_sizes(self.core, flat, self.name, True), f"{what} of {self.name!r}"
        )
        return np.array(bits, INT64).view(wide).astype(x.dtype).reshape(shape)

    def require_repeatable(self, x: Tensor, what: str) -> None:
        """A variant for its value runs the model again, and must find that value again."""
        if _draws(self.core.ancestors(x)):
            raise UnsupportedError(f"{what} cannot depend on random numbers")

    def listed(self, attribute: str, port: int) -> list[Any] | None:
        """A constant list, which older opsets give as an attribute and newer ones as an input."""
        if attribute in self.attributes:
            return list(self.attributes[attribute])
        if not self.has(port):
            return None
        if self.operand(port).shape == (0,):
            return []
        return list(self.constant(port, attribute).reshape(-1).tolist())

    def sizes(self, attribute: str, port: int, signed: bool = False) -> list[Dim]:
        """Like `listed`, but they may be dynamic, or even be computed from the data."""
        if attribute in self.attributes:
            given = self.attributes[attribute]
            return given if isinstance(given, list) else [given]
        value = self.operand(port)
        if isinstance(value, Known):
            whole = value.sizes()
            return list(
                (value.values.astype(INT64) if whole is None else whole).reshape(-1).tolist()
            )
        if not all(isinstance(size, int) for size in value.shape):
            value = self.graph.reshape(value, [self.assume.value(size) for size in value.shape])
        return read_sizes(self.core, as_type(self.core, value, INT64), attribute, signed)


def _draws(nodes: Iterable[NodeDef]) -> bool:
    return any(
        isinstance(node.op, RandomUniform) or any(_draws(body.nodes) for body in node.bodies)
        for node in nodes
    )


def _sizes_alone_making(core: Core, tensor: Tensor) -> set[str]:
    """The named sizes that it is computed from, unless it needs more."""
    ancestors = core.ancestors(tensor) if core.is_constant(tensor) else ()
    return {name for node in ancestors for name in node.op.size_names()}


# One that gives None leaves the node to the function that ONNX defines it by. Its docstring, if it
# has one, is its note in docs/operators.md.
Converter: TypeAlias = Callable[[Call], AnyValue | Sequence[AnyValue | None] | None]
# By the operator's name, or by (domain, name) if it is not one of ONNX's own.
Table: TypeAlias = dict[str | tuple[str, str], Converter]


def plain(method: Callable[..., Tensor]) -> Converter:
    """For a builder method that takes the node's inputs and nothing else."""
    return lambda call: method(call.graph, *call.tensors())
