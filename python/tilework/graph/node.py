"""The vertices of a graph."""

from __future__ import annotations

from dataclasses import dataclass, replace

from tilework.graph.checks import Condition
from tilework.graph.hints import Hints
from tilework.graph.nodes import Op
from tilework.graph.tensor import Tensor


@dataclass(eq=False, repr=False, slots=True)
class NodeDef:
    """A node as the core holds it."""

    name: str
    op: Op
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    conditions: tuple[Condition, ...]
    explicit: Hints
    inherited: Hints
    bodies: tuple[Body, ...] = ()  # Of a branch or a loop. They inherit its hints.

    @property
    def hints(self) -> Hints:
        return self.explicit.over(self.inherited)


@dataclass(eq=False, repr=False)
class Body:
    """A finished graph: a whole model, or what a branch or a loop runs."""

    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]
    nodes: list[NodeDef]
    assumptions: list[Condition]
    from_constants: set[Tensor]  # Results that depend on no input.
    given: tuple[
        str, ...
    ] = ()  # The named sizes that it is told. A model reads them off its inputs.


class Node:
    """One operation of a graph. Its hints can be read and set; None is unset.

    A hint that is set here or by the node's own call wins over one that it inherited from
    `Graph.hints`. Changes take effect at the next `compile`.
    """

    __slots__ = ("_def",)

    def __init__(self, definition: NodeDef) -> None:
        self._def = definition

    @property
    def name(self) -> str:
        return self._def.name

    @property
    def op(self) -> str:
        """The kind of operation, such as "conv2d"."""
        return self._def.op.kind

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return self._def.inputs

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return self._def.outputs

    @property
    def target(self) -> str | None:
        return self._def.hints.target

    @target.setter
    def target(self, value: str | None) -> None:
        self._def.explicit = replace(self._def.explicit, target=value)

    @property
    def conv_method(self) -> str | None:
        return self._def.hints.conv_method

    @conv_method.setter
    def conv_method(self, value: str | None) -> None:
        self._def.explicit = replace(self._def.explicit, conv_method=value)

    @property
    def fast_math(self) -> bool | None:
        return self._def.hints.fast_math

    @fast_math.setter
    def fast_math(self, value: bool | None) -> None:
        self._def.explicit = replace(self._def.explicit, fast_math=value)

    @property
    def precision(self) -> str | None:
        return self._def.hints.precision

    @precision.setter
    def precision(self, value: str | None) -> None:
        self._def.explicit = replace(self._def.explicit, precision=value)

    def __repr__(self) -> str:
        return f"Node({self.name!r}, {self.op!r})"
