"""Layers that take positions from a tensor, or give them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tilework.graph import arguments, nodes
from tilework.graph.core import Core
from tilework.graph.dims import Dim
from tilework.graph.dtypes import BOOL
from tilework.graph.hints import NodeOptions
from tilework.graph.layers.calls import layer
from tilework.graph.layers.movement import reshape
from tilework.graph.layers.operands import as_indices, as_type, read_sizes
from tilework.graph.tensor import Operand, Tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack


@layer(composite=True, keeps_range=True)
def gather(
    core: Core, x: Operand, indices: Operand, axis: int = 0, **options: Unpack[NodeOptions]
) -> Tensor:
    """NumPy's `take`, as for embeddings. An index out of range fails the run."""
    x, indices = core.operand(x), as_indices(core, indices)
    how = nodes.Indexing.of_slices(x.shape, indices.shape, arguments.axis(axis, x.ndim))
    return core.add_op(nodes.Gather(how), [x, indices])


@layer(composite=True)
def argmax(
    core: Core, x: Operand, axis: int, keepdims: bool = False, **options: Unpack[NodeOptions]
) -> Tensor:
    """The first position of the largest element, as int64."""
    return arg_extreme(core, x, axis, keepdims, largest=True)


@layer(composite=True)
def argmin(
    core: Core, x: Operand, axis: int, keepdims: bool = False, **options: Unpack[NodeOptions]
) -> Tensor:
    return arg_extreme(core, x, axis, keepdims, largest=False)


@layer()
def top_k(
    core: Core,
    x: Operand,
    k: Dim,
    axis: int = -1,
    largest: bool = True,
    **options: Unpack[NodeOptions],
) -> tuple[Tensor, Tensor]:
    """The k best elements, from the best, and their positions."""
    x = core.operand(x)
    axis = arguments.axis(axis, x.ndim)
    op = nodes.TopK(axis, core.dim(k), arguments.flag(largest, "largest"), with_values=True)
    positions, values = core.add_node(op, [x], options).outputs
    return values, positions


@layer(composite=True)
def nonzero(core: Core, x: Operand, **options: Unpack[NodeOptions]) -> Tensor:
    """The positions of the elements that are not zero: a row for each axis."""
    flags = as_type(core, core.operand(x), BOOL)
    total = core.add_op(nodes.Reduce("count", tuple(range(flags.ndim)), False), [flags])
    [count] = read_sizes(core, total, "count")
    return core.add_op(nodes.NonZero(count), [flags])


def arg_extreme(
    core: Core, x: Operand, axis: int, keepdims: bool, largest: bool, last_wins: bool = False
) -> Tensor:
    x = core.operand(x)
    axis = arguments.axis(axis, x.ndim)
    best = core.add_op(nodes.TopK(axis, 1, largest, last_wins, nan_wins=True), [x])
    if arguments.flag(keepdims, "keepdims"):
        return best
    return reshape(core, best, (*x.shape[:axis], *x.shape[axis + 1 :]))
