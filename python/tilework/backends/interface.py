"""What a back end gives the runtime."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Protocol

from tilework import _native
from tilework.backends.region import Region, Slot
from tilework.graph.dataflow import Layout, Step, Value
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import FLOAT32, Array, DType


class Locate(Protocol):
    """A plan's memory, as one step sees it."""

    def __call__(self, value: Value, /) -> Region: ...

    def scratch(self, dtype: DType, shape: tuple[int, ...], /) -> Region:
        """A tensor that lives for this step, beside its output."""


class Function(ABC):
    """One step as a back end runs it. Method, precision and packing are fixed for all shapes."""

    kernel: str  # For reports.
    precision: DType = FLOAT32  # The narrowest type among the operands of its arithmetic.
    _packed: object = None  # Its second input, once `pack` has taken it.

    def __init__(self, step: Step) -> None:
        self.step = step

    @abstractmethod
    def layout(self) -> Layout:
        """Called once the orders of the step's operands are known."""

    def pack(self) -> dict[Hashable, int]:
        """Packs constant weights. Gives the bytes of each packed object, which steps may share."""
        return {}

    def unpackers(self) -> dict[Value, Callable[[], Array]]:
        """For each constant that it has packed, how to get it back: as exactly as it is held."""
        return {}

    def reads(self) -> Sequence[Value]:
        """The operands that it reads from a run's memory: all but those that it has packed."""
        operands = list(self.step.operands())
        return operands[:1] + operands[2:] if self._packed else operands

    def absorb(self, maker: Function) -> bool:
        """Takes over the making of its first input, which has no other use, if that pays. Both
        functions have packed their weights."""
        return False

    def may_overwrite(self) -> Sequence[Value]:
        """Operands of which it reads each element just before it writes that of the output."""
        return ()

    @abstractmethod
    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        """The operators for one set of sizes, under which the output is not empty."""


class DeviceMemory(ABC):
    """The memory of a back end that does not work in the host's."""

    # All plans share the arena. It is a list of buffers, since a device limits the size of each.
    arena: _native.DeviceArena
    alignment: int
    largest_buffer: int

    @abstractmethod
    def arena_slot(self, index: int) -> Slot:
        """That buffer of the arena."""

    @abstractmethod
    def hold(self, array: Array) -> Slot:
        """A copy of a constant."""

    @abstractmethod
    def read(self, slot: Slot, dtype: DType, count: int) -> Array:
        """The first elements of what `hold` made."""

    @abstractmethod
    def check_usable(self) -> None:
        """Raises if this process cannot reach the device."""


class Backend(ABC):
    """A factory of functions. See `passes.context.Capabilities`."""

    fast_math_storage: DType | None = None
    copies_wide_operands = False
    memory: DeviceMemory | None = None
    multiplies_integers = False
    convolves_groups = True

    def takes_quantized(self, step: Step) -> Collection[Value]:
        return ()

    @abstractmethod
    def refusal(self, step: Step) -> str | None: ...

    @abstractmethod
    def function(self, step: Step, nominal: Sizes) -> Function: ...
