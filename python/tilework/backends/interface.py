"""What a back end gives the runtime."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import TypeAlias

from tilework import _native
from tilework.backends.region import Region
from tilework.graph.dataflow import Layout, Step, Value
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import FLOAT32, DType

Locate: TypeAlias = Callable[[Value], Region]


class Function(ABC):
    """One step as a back end runs it. Method, precision and packing are fixed for all shapes."""

    kernel: str  # For reports.
    precision: DType = FLOAT32  # The narrowest type among the operands of its arithmetic.

    def __init__(self, step: Step) -> None:
        self.step = step

    @abstractmethod
    def layout(self) -> Layout:
        """Called once the orders of the step's operands are known."""

    def pack(self) -> dict[Hashable, int]:
        """Packs constant weights. Gives the bytes of each packed object, which steps may share."""
        return {}

    def reads(self) -> Sequence[Value]:
        """The operands that it reads from a run's memory: all but those that it has packed."""
        return list(self.step.operands())

    def may_overwrite(self) -> Sequence[Value]:
        """Operands of which it reads each element just before it writes that of the output."""
        return ()

    @abstractmethod
    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        """The operators for one set of sizes, under which the output is not empty."""


class Backend(ABC):
    """A factory of functions. See `passes.context.Capabilities`."""

    fast_math_storage: DType | None = None

    @abstractmethod
    def refusal(self, step: Step) -> str | None: ...

    @abstractmethod
    def function(self, step: Step, nominal: Sizes) -> Function: ...
