"""What the runtime tells the passes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass
from typing import Protocol

from tilework.graph.dataflow import Choice, Layout, Step, Value
from tilework.graph.dims import Shape, Sizes
from tilework.graph.dtypes import Array, DType


class Capabilities(Protocol):
    """What a back end can do."""

    @property
    def has_formulas(self) -> bool:
        """Whether it runs several element-wise operations as one step."""

    @property
    def has_ramps(self) -> bool:
        """Whether its epilogues take a ramp after the activation."""

    @property
    def multiplied_bytes(self) -> DType | None:
        """Those that its integer products read as they lie, if any."""

    @property
    def fast_math_storage(self) -> DType | None:
        """The narrow type that its fast-math kernels read, if they gain from one."""

    @property
    def copies_operands_to(self) -> Collection[DType]:
        """The types whose products pay for an FP32 operand, with a copy or a slower kernel."""

    @property
    def memory(self) -> Hashable:
        """Where its steps keep their tensors. None is the host's."""

    @property
    def multiplies_integers(self) -> bool:
        """Whether it has integer products, and can hold floats as bytes."""

    @property
    def convolves_groups(self) -> bool:
        """Whether it takes a grouped convolution whole. Any takes a depthwise one."""

    def takes_quantized(self, step: Step) -> Collection[Value]:
        """The step's float operands, and output, that it could hold as bytes."""

    def takes_strides(self, step: Step, x: Value, strides: Shape) -> bool:
        """Whether the step can read or write that tensor with gaps between its rows."""

    def refusal(self, step: Step) -> str | None:
        """Why it cannot run the step, if it cannot."""

    def choose(self, step: Step, nominal: Sizes) -> Choice:
        """Its best way to run the step."""

    def layout(self, step: Step) -> Layout:
        """For the step's choice, once the orders of its operands are known."""

    def absorbs(self, step: Step, producer: Step, nominal: Sizes) -> bool:
        """Whether the step should also do the work of the one that makes its first input."""


@dataclass(frozen=True)
class Services:
    backend: Callable[[str], Capabilities]  # By target; raises if that is absent.
    evaluate: Callable[[Step, Sequence[Array]], Sequence[Array]]  # Runs one step, exactly.
