"""What the runtime tells the passes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass
from typing import Protocol

from tilework.graph.dataflow import Function, Step, Value
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import Array, DType


class Capabilities(Protocol):
    """What a back end can do."""

    @property
    def fast_math_storage(self) -> DType | None:
        """The narrow type that its fast-math kernels read, if they gain from one."""

    @property
    def copies_wide_operands(self) -> bool:
        """Whether a narrow product pays for an FP32 operand, with a copy or a slower kernel."""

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

    def refusal(self, step: Step) -> str | None:
        """Why it cannot run the step, if it cannot."""

    def function(self, step: Step, nominal: Sizes) -> Function:
        """Its best way to run the step."""


@dataclass(frozen=True)
class Context:
    backend: Callable[[str], Capabilities]  # By target; raises if that is absent.
    evaluate: Callable[[Step, Sequence[Array]], Array]  # Runs one step on its operands, exactly.
