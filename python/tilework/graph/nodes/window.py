"""The sliding window of convolution and pooling."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

from tilework.errors import ModelError
from tilework.graph import arguments
from tilework.graph.checks import Checks
from tilework.graph.dims import Dim, Shape, choose

__all__ = ["Window"]

Pair: TypeAlias = tuple[int, int]
Margins: TypeAlias = tuple[Pair, Pair]  # (top, bottom), (left, right)

NO_MARGINS: Margins = ((0, 0), (0, 0))
_NAMED_PADDING = {"valid": None, "same": "upper", "same_upper": "upper", "same_lower": "lower"}


@dataclass(frozen=True)
class Window:
    """Pairs are (rows, columns). With `same`, the padding follows from the image's size, and an odd
    pixel goes to the "upper" or the "lower" end.

    With an `overhang`, it may be larger than the padded image, as ONNX Runtime's pools may be. What
    lies beyond is "clipped" off, or counts as "padded".
    """

    kernel: Pair
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    margins: Margins = NO_MARGINS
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
    ) -> Window:
        margins, same = NO_MARGINS, None
        if isinstance(padding, str):
            same = _NAMED_PADDING[arguments.choice(padding.lower(), "padding", _NAMED_PADDING)]
        else:
            margins = read_margins(padding)
        return cls(
            arguments.pair(kernel, "the kernel's size", 1),
            arguments.pair(stride, "stride", 1),
            arguments.pair(dilation, "dilation", 1),
            margins,
            same,
            arguments.flag(ceil_mode, "ceil_mode"),
        )

    @property
    def taps(self) -> int:
        return self.kernel[0] * self.kernel[1]

    def span(self, axis: int) -> int:
        return (self.kernel[axis] - 1) * self.dilation[axis] + 1

    def output(self, image: Shape, check: Checks) -> Shape:
        return tuple(self._positions(axis, image[axis], check) for axis in (0, 1))

    def margins_for(self, image: tuple[int, ...]) -> Margins:
        def centred(axis: int) -> Pair:
            total = max(self.span(axis) - 1 - (image[axis] - 1) % self.stride[axis], 0)
            before = total // 2 if self.same == "upper" else total - total // 2
            return before, total - before

        def stated(axis: int) -> Pair:
            before, after = self.margins[axis]
            beyond = self.span(axis) - before - image[axis]
            return before, max(after, beyond) if self.overhang == "padded" else after

        return (centred(0), centred(1)) if self.same else (stated(0), stated(1))

    def _positions(self, axis: int, size: Dim, check: Checks) -> Dim:
        stride, span = self.stride[axis], self.span(axis)
        if self.same:
            return (size + stride - 1) // stride
        before, after = self.margins[axis]
        reach = after - span
        if self.ceil_mode:
            # A last window may hang over the end, but must start inside the image.
            reach = min(reach + stride - 1, -1)
        what, room = f"{('rows', 'columns')[axis]} in the image", size + before + reach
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


def read_margins(padding: object) -> Margins:
    """One size, (rows, columns), ((top, bottom), (left, right)) or (top, left, bottom, right)."""
    sides = arguments.items(padding, "padding") if arguments.is_sequence(padding) else [padding] * 2
    if len(sides) == 4:
        sides = [sides[0::2], sides[1::2]]
    if len(sides) != 2:
        raise ModelError(f"expected one, two or four sizes for padding, got {padding!r}")
    return arguments.pair(sides[0], "padding", 0), arguments.pair(sides[1], "padding", 0)
