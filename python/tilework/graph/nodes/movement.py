"""Operations that rearrange elements and compute nothing."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tilework.graph.checks import Checks
from tilework.graph.dims import Dim, Shape, greatest, product
from tilework.graph.dtypes import ALL_TYPES, DType
from tilework.graph.nodes.op import Op, Role

__all__ = [
    "Append",
    "CheckShape",
    "Concat",
    "Expand",
    "Interleave",
    "Pad",
    "Reshape",
    "Slice",
    "SliceView",
    "Span",
    "Split",
    "Transfer",
    "Transpose",
]

PAD_MODES = ("constant", "reflect", "edge", "wrap")


class Movement(Op):
    dtypes = ALL_TYPES
    role = Role.COPY


@dataclass(eq=False, repr=False)
class Reshape(Movement):
    """One size may be -1, to stand for what the others leave."""

    shape: Shape
    kind = "reshape"
    role = Role.VIEW
    carries_narrow = True

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        total = product(inputs[0])
        given = [size for size in self.shape if size != -1]
        if len(given) != len(self.shape):
            check.require(
                len(given) + 1 == len(self.shape) and 0 not in given,
                f"expected at most one -1, and no 0 beside it, got {self.shape}",
            )
        for size in given:
            check.at_least(size, 0, "elements along an axis")
        result = tuple(total // product(given) if size == -1 else size for size in self.shape)
        check.equal(product(result), total, "elements in the new shape")
        return [result]


@dataclass(eq=False, repr=False)
class CheckShape(Reshape):
    """A reshape that may only confirm the input's shape."""

    kind = "check_shape"

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        check.rank(inputs[0], len(self.shape), "a tensor")
        for axis, (size, wanted) in enumerate(zip(inputs[0], self.shape, strict=True)):
            check.equal(size, wanted, f"elements along axis {axis}")
        return [self.shape]


@dataclass(eq=False, repr=False)
class Transpose(Movement):
    """Axis i of the result is axis perm[i] of the input."""

    perm: tuple[int, ...]
    kind = "transpose"
    role = Role.VIEW
    carries_narrow = True

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        [x] = inputs
        check.require(
            len(self.perm) == len(x), f"expected an order of all {len(x)} axes, got {self.perm}"
        )
        return [tuple(x[axis] for axis in self.perm)]


@dataclass(eq=False, repr=False)
class Concat(Movement):
    axis: int
    kind = "concat"
    carries_narrow = True

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        result = list(inputs[0])
        for shape in inputs[1:]:
            check.rank(shape, len(result), "every tensor")
            for axis, size in enumerate(shape):
                if axis == self.axis:
                    result[axis] += size
                else:
                    check.equal(size, result[axis], f"elements along axis {axis} of every tensor")
                    result[axis] = size if isinstance(size, int) else result[axis]
        return [tuple(result)]


@dataclass(eq=False, repr=False)
class Interleave(Movement):
    """Makes pixels of the phases of a transposed convolution, and crops the image.

    Each input holds a run of phases along every axis, as (batch, channels, *periods). Its channels
    are (group, *phases, channel of the group).
    """

    groups: int
    runs: tuple[tuple[int, ...], ...]  # For each axis, how many phases each run has.
    crops: tuple[tuple[int, int], ...]
    kind = "interleave"
    carries_narrow = True

    def phases(self) -> Iterator[tuple[range, ...]]:
        """Those of each input, along each axis."""
        ends = (itertools.pairwise(itertools.accumulate(runs, initial=0)) for runs in self.runs)
        return itertools.product(*(itertools.starmap(range, pairs) for pairs in ends))

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        batch, channels, *periods = inputs[0]
        axes = zip(periods, self.runs, self.crops, strict=True)
        sizes = (count * sum(runs) - sum(crop) for count, runs, crop in axes)
        return [(batch, channels // product([runs[0] for runs in self.runs]), *sizes)]


@dataclass(eq=False, repr=False)
class Append(Movement):
    """Each sequence's past up to its own start, then its new rows, and then zeros up to `size`.

    Ports are the past and the new rows, each (batch, heads, rows, features), and the starts
    (batch, 1).
    """

    size: Dim
    kind = "append"
    own_ports = (2,)

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        [(batch, heads, _, features)] = Concat(2).shapes([inputs[1], inputs[0]], check)
        return [(batch, heads, self.size, features)]


@dataclass(eq=False, repr=False)
class Split(Movement):
    axis: int
    sizes: Shape
    kind = "split"

    def result_types(self, inputs: DType) -> list[DType]:
        return [inputs] * len(self.sizes)

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        [x] = inputs
        for size in self.sizes:
            check.at_least(size, 0, "elements in a part")
        check.equal(sum(self.sizes), x[self.axis], f"elements along axis {self.axis} in all parts")
        return [(*x[: self.axis], size, *x[self.axis + 1 :]) for size in self.sizes]


class Span(NamedTuple):
    """Evenly spaced positions along an axis."""

    start: Dim
    length: Dim
    step: int = 1


@dataclass(eq=False, repr=False)
class Slice(Movement):
    """One span for each axis. Whoever makes it keeps them within the input, but for the single
    positions along the `picked` axes."""

    spans: tuple[Span, ...]
    picked: tuple[int, ...] = ()
    kind = "slice"
    carries_narrow = True

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        for axis in self.picked:
            size, position = inputs[0][axis], self.spans[axis].start
            what = f"elements along axis {axis} for the index"
            check.at_least(size, position + 1, what)
            check.at_least(size, size - position, what)
        return [tuple(span.length for span in self.spans)]


@dataclass(eq=False, repr=False)
class SliceView(Slice):
    """A slice that is read where it lies. Only a pass makes these."""

    role = Role.VIEW


@dataclass(eq=False, repr=False)
class Expand(Movement):
    """Broadcasts its input against the shape."""

    shape: Shape
    kind = "expand"

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        for size in self.shape:
            check.at_least(size, 0, "elements along an axis")
        return [check.broadcast(inputs[0], self.shape)]


@dataclass(eq=False, repr=False)
class Pad(Movement):
    """(before, after) for each axis. The second port is the scalar of the constant mode."""

    widths: tuple[tuple[Dim, Dim], ...]
    mode: str = "constant"
    kind = "pad"

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        x, value = inputs
        check.rank(value, 0, "a value")
        check.require(
            len(self.widths) == len(x),
            f"expected a (before, after) pair for each of {len(x)} axes, got {self.widths}",
        )
        for axis, widths in enumerate(self.widths):
            if self.mode != "constant" and any(widths):
                widest = greatest(*widths)
                least = {"edge": 1, "wrap": widest, "reflect": widest + 1}[self.mode]
                check.at_least(x[axis], least, f"elements along axis {axis} to pad by {self.mode}")
        return [tuple(size + sum(widths) for size, widths in zip(x, self.widths, strict=True))]


@dataclass(eq=False, repr=False)
class Transfer(Movement):
    """A copy between the host and a device. Only a pass makes these."""

    to_device: bool

    @property
    def kind(self) -> str:
        return "upload" if self.to_device else "download"

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        return [inputs[0]]
