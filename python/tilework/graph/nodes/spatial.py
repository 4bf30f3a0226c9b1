"""Operations that read an image where a tensor says, or lead from windows back to their image."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tilework.errors import UnsupportedError
from tilework.graph.checks import Checks
from tilework.graph.dims import Shape, product
from tilework.graph.dtypes import FLOAT32, INT64, DType
from tilework.graph.nodes.convolution import Conv
from tilework.graph.nodes.op import Op
from tilework.graph.nodes.window import Window

__all__ = ["Col2Im", "DeformConv", "GridSample", "PoolIndices"]

_LONGEST_AXIS = 2**23  # Positions along it are float32.
_MOST_PIXELS = 2**31 - 1


@dataclass(eq=False, repr=False)
class GridSample(Op):
    """Ports are the images and their grids, whose points have the innermost coordinate first."""

    mode: str  # nearest, linear or cubic.
    padding: str  # zeros, border or reflection.
    align_corners: bool
    kind = "grid_sample"
    dtypes = (FLOAT32,)

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        x, grid = inputs
        if len(x) > 5:
            raise UnsupportedError(f"only one to three spatial axes are supported, got shape {x}")
        _check_sampled(x, check)
        check.rank(grid, len(x), "a grid")
        check.equal(grid[0], x[0], "images in the grid")
        check.equal(grid[-1], len(x) - 2, "coordinates for each point of the grid")
        return [(*x[:2], *grid[1:-1])]

    def flops(self, inputs: Sequence[tuple[int, ...]], outputs: int) -> int:
        taps = 1 << ("nearest", "linear", "cubic").index(self.mode) * (len(inputs[0]) - 2)
        return 2 * taps * outputs


@dataclass(eq=False, repr=False)
class DeformConv(Op):
    """Ports are the input, the filters, the offsets of each tap, and perhaps a factor for each."""

    conv: Conv
    offset_groups: int
    dtypes = (FLOAT32,)
    takes_epilogue = True

    @property
    def kind(self) -> str:
        return f"deform_{self.conv.kind}"

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        x, filters, *moves = inputs
        [y] = self.conv.shapes([x, filters], check)
        _check_sampled(x, check)
        groups, channels, window = (
            self.offset_groups,
            filters[1] * self.conv.groups,
            self.conv.window,
        )
        check.require(
            channels // groups * groups == channels,
            f"{groups} offset groups do not divide the {channels} input channels",
        )
        for shape, what, each in zip(moves, ("offsets", "mask"), (window.rank, 1), strict=False):
            check.rank(shape, len(y), f"the {what}")
            for axis, size in enumerate((y[0], groups * window.taps * each, *y[2:])):
                check.equal(shape[axis], size, f"elements along axis {axis} of the {what}")
        return [y]

    def flops(self, inputs: Sequence[tuple[int, ...]], outputs: int) -> int:
        return self.conv.flops(inputs, outputs)


@dataclass(eq=False, repr=False)
class PoolIndices(Op):
    """Ports are the input and the result of max pooling. It gives the first place of each maximum
    in the flattened input, where with `column_major` the axes of an image are reversed."""

    window: Window
    column_major: bool
    kind = "max_pool_indices"
    dtypes = (FLOAT32,)

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        check.at_least(_MOST_PIXELS, product(inputs[0][2:]), "for the limit on an image's pixels")
        return [inputs[1]]

    def result_types(self, inputs: DType) -> list[DType]:
        return [INT64]


@dataclass(eq=False, repr=False)
class Col2Im(Op):
    """Adds up (batch, channels * taps, positions of the window) into images of that size."""

    window: Window
    image: Shape
    kind = "col2im"
    dtypes = (FLOAT32,)

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        [x], taps = inputs, self.window.taps
        check.rank(x, 3, "columns")
        check.equal(x[1], x[1] // taps * taps, f"rows in the columns, {taps} for each channel")
        check.equal(x[2], product(self.window.output(self.image, check)), "columns")
        return [(x[0], x[1] // taps, *self.image)]


def _check_sampled(x: Shape, check: Checks) -> None:
    for axis, size in enumerate(x[2:], 2):
        check.at_least(size, 1, f"elements along axis {axis}")
        check.at_least(_LONGEST_AXIS, size, "for the limit on an axis that is sampled")
    check.at_least(_MOST_PIXELS, product(x[2:]), "for the limit on an image's pixels")
