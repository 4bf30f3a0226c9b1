"""Rotary position embedding."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tilework.graph.checks import Checks
from tilework.graph.dims import Shape
from tilework.graph.nodes.op import Op

__all__ = ["Rotary"]


@dataclass(eq=False, repr=False)
class Rotary(Op):
    """x * cos + quarter_turn(x) * sin, where a quarter turn makes each pair (a, b) into (-b, a).

    The cosines and the sines are float32 of one shape, which broadcasts against the rows of x and
    has a column for each feature that turns. Later features stay as they are. A pair is two
    neighbours if it is `interleaved`, or else has one in each half of the features that turn.
    """

    interleaved: bool
    kind = "rotary"
    own_ports = (1, 2)

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        x, cos, sin = inputs
        check.require(cos == sin, f"expected cosines and sines of one shape, got {cos} and {sin}")
        check.at_least(x[-1], cos[-1], "features in a head, two for each angle")
        check.stretches(cos[:-1], x[:-1], "the angles")
        return [x]

    def flops(self, inputs: Sequence[tuple[int, ...]], outputs: int) -> int:
        return 3 * outputs * inputs[1][-1] // max(inputs[0][-1], 1)
