"""What a back end gives the runtime."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from tilework import _native
from tilework.backends.packers import PackedOperand
from tilework.backends.region import Region, Slot
from tilework.graph.dataflow import Choice, Layout, Step, Value
from tilework.graph.dims import Shape, Sizes
from tilework.graph.dtypes import Array, DType


class Locate(Protocol):
    """A plan's memory, as one step sees it."""

    subplans: Sequence[_native.Plan]  # Those of its bodies.
    first_image: int  # A chain shows a batch in groups.

    def __call__(self, value: Value, /) -> Region: ...

    def scratch(self, dtype: DType, shape: tuple[int, ...], /) -> Region:
        """A tensor that lives for this step, beside its output."""


class Overlap(NamedTuple):
    """How to cut an upload, so that a device works on some images while the next arrive."""

    group_bytes: int  # Smaller groups would not keep the device busy.
    most_groups: int
    bandwidth_ratio: int  # The bytes that its kernels touch while one is uploaded.


class Primitive(ABC):
    """One step as a back end runs it, built from its choice. Building one packs nothing."""

    packers: Sequence[
        PackedOperand[Any]
    ] = ()  # For the inputs that it reads in a format of its own.

    def __init__(self, step: Step) -> None:
        self.step = step

    @abstractmethod
    def layout(self) -> Layout: ...

    def reads(self) -> Sequence[Value]:
        """The operands that it reads from a run's memory: all but those that are packed."""
        packed = {p.port for p in self.packers if p.step is self.step and p.packed is not None}
        return [x for port, x in enumerate(self.step.operands()) if port not in packed]

    def touches(self) -> Sequence[Value]:
        return [*self.reads(), *self.step.outputs]

    def keeps_images_apart(self) -> bool:
        """Whether it can be launched on a part of a batch, by its regions alone."""
        return False

    def cache_for_images(self) -> int:
        """The bytes that a tensor may have and stay near the cores, or 0 if that gains nothing."""
        return 0

    def overlap(self) -> Overlap | None:
        """Of an upload that kernels can run beside."""
        return None

    def may_overwrite(self) -> Sequence[Value]:
        """Operands of which it reads each element just before it writes that of its result."""
        return ()

    def by_address(self) -> Primitive | None:
        """Of a transfer: its twin for a tensor of the `Exchange`, whose address the host's slot
        holds in place of its elements."""
        return None

    @abstractmethod
    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        """The operators for one set of sizes, under which some result is not empty."""


_Hardware = TypeVar("_Hardware", contravariant=True)


class Maker(Protocol[_Hardware]):
    """An entry of a factory: a primitive's class, or what stands for several."""

    def choose(self, step: Step, hardware: _Hardware, nominal: Sizes, /) -> Choice: ...

    def __call__(self, step: Step, hardware: _Hardware, /) -> Primitive: ...


class DeviceTensor(Protocol):
    """One that NumPy can download."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> DType: ...
    @property
    def address(self) -> int: ...
    @property
    def strides(self) -> tuple[int, ...]: ...


class Exchange(ABC):
    """Takes other libraries' tensors on a device, and makes tensors for them."""

    @abstractmethod
    def borrow(self, value: Any) -> DeviceTensor:
        """It returns when the values have been computed."""

    @abstractmethod
    def empty(self, dtype: DType, shape: tuple[int, ...]) -> DeviceTensor: ...

    @abstractmethod
    def uploaded(self, array: Array) -> DeviceTensor: ...


class DeviceMemory(ABC):
    """The memory of a back end that does not work in the host's."""

    # All plans share the arena. It is a list of buffers, since a device limits the size of each.
    arena: _native.DeviceArena
    alignment: int
    largest_buffer: int
    capacity: float  # In bytes.
    exchange: Exchange | None = None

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

    def finish(self) -> None:
        """Waits for the work that a run may have left to the device."""
        return

    def opening(self) -> Sequence[_native.Operator]:
        """What a plan that uses the device runs before its steps."""
        return ()

    def closing(self) -> Sequence[_native.Operator]:
        """And after them."""
        return ()


class Backend(ABC):
    """A factory of primitives. See `passes.services.Capabilities`."""

    identity: str  # All that its choices and packed forms depend on, besides the build.
    has_formulas = False
    has_ramps = False
    fast_math_storage: DType | None = None
    copies_operands_to: Collection[DType] = ()
    memory: DeviceMemory | None = None
    multiplies_integers = False
    multiplied_bytes: DType | None = None
    convolves_groups = True

    def takes_quantized(self, step: Step) -> Collection[Value]:
        return ()

    def takes_strides(self, step: Step, x: Value, strides: Shape) -> bool:
        return False

    @abstractmethod
    def refusal(self, step: Step) -> str | None: ...

    @abstractmethod
    def choose(self, step: Step, nominal: Sizes) -> Choice: ...

    @abstractmethod
    def build(self, step: Step) -> Primitive: ...

    def layout(self, step: Step) -> Layout:
        return self.build(step).layout()

    def absorbs(self, step: Step, producer: Step, nominal: Sizes) -> bool:
        return False
