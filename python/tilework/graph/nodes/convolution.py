"""Convolutions. Their ports are the input, the filters and perhaps a bias."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tilework.graph.checks import Checks
from tilework.graph.dims import Dim, Shape
from tilework.graph.nodes.op import Op, Role
from tilework.graph.nodes.window import Pair, PerAxis, Window

__all__ = ["Conv", "ConvTranspose"]


@dataclass(eq=False, repr=False)
class Conv(Op):
    """Filters are (outputs, channels / groups, *the window's axes)."""

    window: Window
    groups: int = 1
    role = Role.PRODUCT
    factor_ports = (0, 1)
    takes_epilogue = True

    @property
    def kind(self) -> str:
        return f"conv{self.window.rank}d"

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        x, filters, *bias = inputs
        self.window.check_input(x, check)
        outputs, depth = _check_filters(filters, self.groups, "output", check)
        what = f"input channels for filters of shape {filters} with groups={self.groups}"
        check.equal(x[1], depth * self.groups, what)
        for shape in bias:
            check.vector(shape, outputs, "the bias")
        return [(x[0], outputs, *self.window.output(x[2:], check))]

    def flops(self, inputs: Sequence[tuple[int, ...]], outputs: int) -> int:
        return 2 * outputs * math.prod(inputs[1][1:])


@dataclass(eq=False, repr=False)
class ConvTranspose(Op):
    """Filters are (channels, outputs / groups, *the window's axes). The margins crop the output."""

    window: Window
    output_padding: PerAxis
    groups: int
    role = Role.PRODUCT
    factor_ports = (0, 1)

    @property
    def kind(self) -> str:
        return f"conv_transpose{self.window.rank}d"

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        x, filters, *bias = inputs
        self.window.check_input(x, check)
        channels, group_outputs = _check_filters(filters, self.groups, "input", check)
        check.equal(x[1], channels, f"input channels for filters of shape {filters}")
        for shape in bias:
            check.vector(shape, group_outputs * self.groups, "the bias")
        sizes: list[Dim] = []
        for axis, what in enumerate(map(self.window.axis_name, range(self.window.rank))):
            check.at_least(x[2 + axis], 1, f"{what} in the image")
            full = (x[2 + axis] - 1) * self.window.stride[axis] + self.window.span(axis)
            sizes.append(full + self.output_padding[axis] - sum(self.window.margins[axis]))
            check.at_least(sizes[-1], 1, f"{what} in the output")
        return [(x[0], group_outputs * self.groups, *sizes)]


def _check_filters(filters: Shape, groups: int, first: str, check: Checks) -> Pair:
    divided, other = filters[:2]
    assert isinstance(divided, int)
    assert isinstance(other, int)
    check.require(divided > 0 and other > 0, f"expected filters with channels, got shape {filters}")
    check.require(
        divided % groups == 0, f"groups={groups} does not divide the {divided} {first} channels"
    )
    return divided, other
