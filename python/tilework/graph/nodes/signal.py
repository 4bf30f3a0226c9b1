"""Fourier transforms, statistics of signals, and random numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tilework.graph.checks import Checks
from tilework.graph.dims import Dim, Shape
from tilework.graph.dtypes import FLOAT64, FLOATS, INT64, DType
from tilework.graph.nodes.op import Op, Role

__all__ = ["ChannelMoments", "Fourier", "PickClasses", "RandomUniform"]


@dataclass(eq=False, repr=False)
class Fourier(Op):
    """Transforms an axis, cut or padded with zeros to `length`. The last axis holds a real part
    and perhaps an imaginary one. `onesided` leaves out the half of a real signal's spectrum that
    mirrors the other.

    With a `hop`, a frame starts every so many samples, and the frames make a new axis before
    `axis`. A second input is a window that multiplies each.
    """

    axis: int
    length: Dim
    inverse: bool
    onesided: bool
    hop: Dim | None = None
    dtypes = (*FLOATS, FLOAT64)

    @property
    def kind(self) -> str:
        return "dft" if self.hop is None else "stft"

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        (*x, parts), *window = inputs
        check.require(parts in (1, 2), f"expected 1 or 2 parts on the last axis, got {parts}")
        if self.onesided and not self.inverse:
            check.require(parts == 1, "expected a real signal for a one-sided transform")
        check.at_least(self.length, 1, "sample in a transform")
        for shape in window:
            check.vector(shape, self.length, "the window")
        made = [self.length // 2 + 1 if self.onesided and not self.inverse else self.length]
        if self.hop is not None:
            check.at_least(self.hop, 1, "sample between frames")
            check.at_least(x[self.axis], self.length, "samples, for one frame")
            made.insert(0, (x[self.axis] - self.length) // self.hop + 1)
        x[self.axis : self.axis + 1] = made
        return [(*x, 1 if self.onesided and self.inverse else 2)]


@dataclass(eq=False, repr=False)
class ChannelMoments(Op):
    """Of (batch, channels, pixels): for each channel, the mean of its group of neighbouring
    channels, and 1 / sqrt(variance + eps)."""

    eps: float
    groups: int
    kind = "channel_moments"
    role = Role.REDUCTION

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        return [(*inputs[0][:2], 1)] * 2

    def result_types(self, inputs: DType) -> list[DType]:
        return [inputs] * 2


@dataclass(eq=False, repr=False)
class RandomUniform(Op):
    """New float32 or float64 numbers in [0, 1) each time that it runs. A model's nodes of one
    `seed` take turns at one stream."""

    shape: Shape
    dtype: DType
    seed: int | None
    kind = "random_uniform"
    dtypes = (INT64,)
    folds = False
    is_pure = False

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        for size in self.shape:
            check.at_least(size, 0, "elements")
        return [self.shape]

    def result_types(self, inputs: DType) -> list[DType]:
        return [self.dtype]


@dataclass(eq=False, repr=False)
class PickClasses(Op):
    """Ports are the running totals of the classes' weights (batch, classes), and shares of the
    whole (batch, samples). It gives the class in which each share falls."""

    kind = "pick_classes"
    dtypes = (FLOAT64,)

    @property
    def rounds(self) -> bool:
        return True

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        check.at_least(inputs[0][1], 1, "class")
        return [inputs[1]]

    def result_types(self, inputs: DType) -> list[DType]:
        return [INT64]
