"""What every operation provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from tilework.graph.checks import Checks
from tilework.graph.dims import Dim, Shape
from tilework.graph.dtypes import DType


class Op(ABC):
    """An operation's attributes. Subclasses are frozen dataclasses."""

    @property
    @abstractmethod
    def kind(self) -> str:
        """The name that reports and errors use."""

    @abstractmethod
    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        """Validates the inputs' shapes and gives the outputs'."""

    def dtype(self, inputs: DType) -> DType:
        return inputs

    def flops(self, inputs: Sequence[tuple[int, ...]], outputs: int) -> int:
        """The arithmetic that the definition asks for, given the number of output elements."""
        return 0

    def with_sizes(self, values: Mapping[str, Dim]) -> Op:
        """This operation, with the named sizes in its attributes replaced."""
        return self
