"""Rotary position embedding."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tilework.errors import ModelError
from tilework.graph import arguments, nodes
from tilework.graph.checks import Checks
from tilework.graph.core import Core
from tilework.graph.dtypes import FLOAT32, FLOAT64
from tilework.graph.hints import NodeOptions
from tilework.graph.layers.calls import layer
from tilework.graph.layers.elementwise import apply
from tilework.graph.layers.movement import concat, reshape, stack
from tilework.graph.layers.operands import as_type
from tilework.graph.tensor import Operand, Tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack


@layer(composite=True)
def rotary(
    core: Core,
    x: Operand,
    positions: Operand,
    frequencies: Operand,
    *,
    interleaved: bool = False,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """Turns pair i of each head of x (batch, heads, sequence, features) by the angle
    `position * frequencies[i]`. The positions are (sequence,) or (batch, sequence).

    With n frequencies, pair i is features i and n + i, or 2i and 2i + 1 if `interleaved`. Those
    from 2n on stay as they are.
    """
    x, check = core.operand(x), Checks()
    # In FP32, the angle at position 100,000 would be off by up to 0.004.
    positions, frequencies = (as_type(core, each, FLOAT64) for each in (positions, frequencies))
    check.rank(x.shape, 4, "an input (batch, heads, sequence, features)")
    check.rank(frequencies.shape, 1, "frequencies")
    if positions.ndim not in (1, 2):
        raise ModelError(
            f"expected positions (sequence,) or (batch, sequence), got {positions.shape}"
        )
    *batch, length = positions.shape
    angles = reshape(core, positions, (*batch, 1, length, 1)) * frequencies
    cos, sin = (apply(core, name, angles) for name in ("cos", "sin"))
    return rotated(core, x, cos, sin, arguments.flag(interleaved, "interleaved"))


def rotated(core: Core, x: Tensor, cos: Tensor, sin: Tensor, interleaved: bool) -> Tensor:
    """The cosines and the sines have a column for each pair."""
    *rows, pairs = cos.shape
    if not isinstance(pairs, int) or not pairs:
        raise ModelError(f"expected a fixed number of angles, and at least one, got {pairs}")

    def for_each_feature(table: Tensor) -> Tensor:
        table = as_type(core, table, FLOAT32)
        if interleaved:
            return reshape(core, stack(core, [table, table], -1), (*rows, 2 * pairs))
        return concat(core, [table, table], -1)

    return core.add_op(nodes.Rotary(interleaved), [x, *map(for_each_feature, (cos, sin))])
