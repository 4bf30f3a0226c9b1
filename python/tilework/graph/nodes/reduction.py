"""Operations that combine elements along axes or under a window."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tilework.errors import ModelError
from tilework.graph.checks import Checks
from tilework.graph.dims import Shape
from tilework.graph.dtypes import ALL_TYPES, BOOL, INT64, DType
from tilework.graph.nodes.op import Op, Role
from tilework.graph.nodes.window import Window

__all__ = ["Accumulate", "Normalize", "Pool", "Reduce", "Softmax"]


@dataclass(eq=False, repr=False)
class Pool(Op):
    """maximum, average, or average_with_padding, which counts the padding as zeros."""

    function: str
    window: Window
    role = Role.REDUCTION
    carries_narrow = True

    @property
    def kind(self) -> str:
        return f"{'max' if self.function == 'maximum' else 'avg'}_pool{self.window.rank}d"

    @property
    def keeps_range(self) -> bool:
        return self.function == "maximum"

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        [x] = inputs
        self.window.check_input(x, check)
        for axis, margins in enumerate(self.window.margins):
            span = self.window.span(axis)
            check.require(
                max(margins) < span, f"expected padding below the window's {span}, got {margins}"
            )
        return [(*x[:2], *self.window.output(x[2:], check))]

    def flops(self, inputs: Sequence[tuple[int, ...]], outputs: int) -> int:
        return outputs * self.window.taps


@dataclass(eq=False, repr=False)
class Reduce(Op):
    """sum, product, maximum, minimum, the mean of numbers, or the count of true flags."""

    function: str
    axes: tuple[int, ...]
    keepdims: bool
    dtypes = ALL_TYPES
    role = Role.REDUCTION

    @property
    def kind(self) -> str:
        return f"reduce_{self.function}"

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        [x] = inputs
        if self.keepdims:
            return [tuple(1 if axis in self.axes else size for axis, size in enumerate(x))]
        return [tuple(size for axis, size in enumerate(x) if axis not in self.axes)]

    def result_types(self, inputs: DType) -> list[DType]:
        if inputs == BOOL and self.function == "mean":
            raise ModelError("the mean is not defined for bool; use `cast`")
        return [INT64 if self.function == "count" else inputs]

    def flops(self, inputs: Sequence[tuple[int, ...]], outputs: int) -> int:
        return math.prod(inputs[0])


@dataclass(eq=False, repr=False)
class Softmax(Op):
    axis: int
    kind = "softmax"
    role = Role.REDUCTION

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        return [inputs[0]]

    def flops(self, inputs: Sequence[tuple[int, ...]], outputs: int) -> int:
        return 5 * outputs


@dataclass(eq=False, repr=False)
class Normalize(Op):
    """Divides by the root of the mean square along an axis; with `centre`, about the mean."""

    axis: int
    eps: float
    centre: bool
    role = Role.REDUCTION
    takes_epilogue = True

    @property
    def kind(self) -> str:
        return "layer_norm" if self.centre else "rms_norm"

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        return [inputs[0]]

    def flops(self, inputs: Sequence[tuple[int, ...]], outputs: int) -> int:
        return 6 * outputs


@dataclass(eq=False, repr=False)
class Accumulate(Op):
    """Accumulates along an axis by add, multiply, maximum or minimum. It gives the "total", or each
    partial result: "inclusive" of its own term or "exclusive"."""

    function: str
    axis: int
    results: str
    reverse: bool = False
    dtypes = ALL_TYPES
    role = Role.REDUCTION

    @property
    def kind(self) -> str:
        return f"{'reduce' if self.results == 'total' else 'accumulate'}_{self.function}"

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        [x] = inputs
        return [(*x[: self.axis], 1, *x[self.axis + 1 :]) if self.results == "total" else x]
