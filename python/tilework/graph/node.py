"""The vertices of a graph."""

from __future__ import annotations

from dataclasses import dataclass, replace

from tilework.graph.checks import Condition
from tilework.graph.hints import Hints
from tilework.graph.nodes import Op
from tilework.graph.tensor import Tensor


@dataclass(eq=False, repr=False, slots=True)
class Node:
    """One operation of a graph. Its hints can be read and set; None is unset.

    A hint that is set here or by the node's own call wins over one that it inherited from
    `Graph.hints`. Changes take effect at the next `compile`.
    """

    _name: str
    _op: Op
    _inputs: tuple[Tensor, ...]
    _outputs: tuple[Tensor, ...]
    _conditions: tuple[Condition, ...]
    _explicit: Hints
    _inherited: Hints

    @property
    def name(self) -> str:
        return self._name

    @property
    def op(self) -> str:
        """The kind of operation, such as "conv2d"."""
        return self._op.kind

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return self._inputs

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return self._outputs

    @property
    def target(self) -> str | None:
        return self._explicit.over(self._inherited).target

    @target.setter
    def target(self, value: str | None) -> None:
        self._explicit = replace(self._explicit, target=value)

    @property
    def conv_method(self) -> str | None:
        return self._explicit.over(self._inherited).conv_method

    @conv_method.setter
    def conv_method(self, value: str | None) -> None:
        self._explicit = replace(self._explicit, conv_method=value)

    @property
    def fast_math(self) -> bool | None:
        return self._explicit.over(self._inherited).fast_math

    @fast_math.setter
    def fast_math(self, value: bool | None) -> None:
        self._explicit = replace(self._explicit, fast_math=value)

    def __repr__(self) -> str:
        return f"Node({self.name!r}, {self.op!r})"
