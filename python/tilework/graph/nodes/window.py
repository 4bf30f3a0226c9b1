"""The sliding window of convolution and pooling."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TypeAlias

from tilework.errors import ModelError
from tilework.graph import arguments
from tilework.graph.checks import Checks
from tilework.graph.dims import Dim, Shape, choose

__all__ = ["Window"]

Pair: TypeAlias = tuple[int, int]
PerAxis: TypeAlias = tuple[int, ...]  # (rows, columns), or (slices, rows, columns).
Margins: TypeAlias = tuple[Pair, ...]  # (before, after) along each of those.

_AXIS_NAMES = ("slices", "rows", "columns")
_INPUTS = {
    2: "an image (batch, channels, height, width)",
    3: "a volume (batch, channels, depth, height, width)",
}
_NAMED_PADDING = {"valid": None, "same": "upper", "same_upper": "upper", "same_lower": "lower"}


@dataclass(frozen=True)
class Window:
    """Over an image or a volume. With `same`, the padding follows from the input's size, and an odd
    pixel goes to the "upper" or the "lower" end.

    With an `overhang`, it may be larger than the padded image, as ONNX Runtime's pools may be. What
    lies beyond is "clipped" off, or counts as "padded".
    """

    kernel: PerAxis
    stride: PerAxis = (1, 1)
    dilation: PerAxis = (1, 1)
    margins: Margins = ((0, 0), (0, 0))
    same: str | None = None
    ceil_mode: bool = False
    overhang: str | None = None

    @classmethod
    def read(
        cls,
        kernel: object,
        stride: object,
        padding: object,
        dilation: object,
        ceil_mode: object = False,
        rank: int = 2,
    ) -> Window:
        same = None
        if isinstance(padding, str):
            same = _NAMED_PADDING[arguments.choice(padding.lower(), "padding", _NAMED_PADDING)]
            padding = 0
        margins = read_margins(padding, rank)
        return cls(
            per_axis(kernel, "the kernel's size", 1, rank),
            per_axis(stride, "stride", 1, rank),
            per_axis(dilation, "dilation", 1, rank),
            margins,
            same,
            arguments.flag(ceil_mode, "ceil_mode"),
        )

    @property
    def rank(self) -> int:
        return len(self.kernel)

    @property
    def taps(self) -> int:
        return math.prod(self.kernel)

    def span(self, axis: int) -> int:
        return (self.kernel[axis] - 1) * self.dilation[axis] + 1

    def axis_name(self, axis: int) -> str:
        return _AXIS_NAMES[axis - self.rank]

    def check_input(self, x: Shape, check: Checks) -> None:
        check.rank(x, 2 + self.rank, _INPUTS[self.rank])

    def output(self, image: Shape, check: Checks) -> Shape:
        return tuple(self._positions(axis, size, check) for axis, size in enumerate(image))

    def margins_for(self, image: tuple[int, ...]) -> Margins:
        def centred(axis: int) -> Pair:
            total = max(self.span(axis) - 1 - (image[axis] - 1) % self.stride[axis], 0)
            before = total // 2 if self.same == "upper" else total - total // 2
            return before, total - before

        def stated(axis: int) -> Pair:
            before, after = self.margins[axis]
            beyond = self.span(axis) - before - image[axis]
            return before, max(after, beyond) if self.overhang == "padded" else after

        return tuple(map(centred if self.same else stated, range(self.rank)))

    def _positions(self, axis: int, size: Dim, check: Checks) -> Dim:
        stride, span = self.stride[axis], self.span(axis)
        if self.same:
            return (size + stride - 1) // stride
        before, after = self.margins[axis]
        reach = after - span
        if self.ceil_mode:
            # A last window may hang over the end, but must start inside the image.
            reach = min(reach + stride - 1, -1)
        what, room = f"{self.axis_name(axis)} in the image", size + before + reach
        if not self.overhang or before + reach >= -1:
            check.at_least(size, max(-reach - before, 1), what)
            return room // stride + 1
        # The division rounds towards zero, so there is one position even a little short of room.
        positions = (
            room // stride if self.ceil_mode else choose(room, -(-room // stride), room // stride)
        ) + 1
        lacking = stride if self.ceil_mode else 2 * stride - 1
        check.at_least(size, max(-reach - before - lacking, 1), what)
        return positions


def per_axis(value: object, what: str, least: int, rank: int) -> PerAxis:
    """An integer for each axis, or one that stands for all."""
    values = arguments.items(value, what) if arguments.is_sequence(value) else [value] * rank
    if len(values) != rank:
        raise ModelError(f"expected one integer or {rank} for {what}, got {value!r}")
    return tuple(arguments.integer(size, what, least) for size in values)


def read_margins(padding: object, rank: int = 2) -> Margins:
    """One size, a size or (before, after) for each axis, or all befores and then all afters."""
    given = arguments.is_sequence(padding)
    sides = arguments.items(padding, "padding") if given else [padding] * rank
    if len(sides) == 2 * rank:
        sides = [sides[axis::rank] for axis in range(rank)]
    if len(sides) != rank:
        raise ModelError(f"expected 1, {rank} or {2 * rank} sizes for padding, got {padding!r}")
    return tuple(arguments.pair(side, "padding", 0) for side in sides)
