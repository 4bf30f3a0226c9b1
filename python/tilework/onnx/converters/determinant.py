"""Det, as Gaussian elimination with partial pivoting on all matrices at once."""

from __future__ import annotations

from tilework.errors import ModelError
from tilework.graph import nodes
from tilework.graph.dims import product
from tilework.graph.dtypes import FLOAT64
from tilework.graph.layers.operands import arange, as_type
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call, Table

_ROWS_OF_EACH_MATRIX = nodes.Indexing(data_axes=(0, -1, 2), index_axes=(0, 1, -1), indexed=(1,))


def _det(call: Call) -> Tensor:
    """Each size of matrix is a graph of its own, with a few nodes for each row."""
    graph, core, x = call.graph, call.core, call.tensor()
    if x.ndim < 2:
        raise ModelError(f"expected square matrices, got shape {x.shape}")
    *batches, rows, columns = x.shape
    order = call.assume.value(rows, guess=columns if isinstance(columns, int) else 1)
    square = core.add_op(nodes.CheckShape((*batches, order, order)), [as_type(core, x, FLOAT64)])
    rest = graph.reshape(square, (product(batches), order, order))
    result = graph.expand(graph.constant(1, dtype=FLOAT64), (product(batches), 1, 1))

    def split_rows(positions: Tensor) -> tuple[Tensor, ...]:
        """Their first column, and the others."""
        chosen = core.add_op(nodes.Gather(_ROWS_OF_EACH_MATRIX), [rest, positions])
        return tuple(graph.split(chosen, [1, rest.shape[2] - 1], 2))

    for left in reversed(range(order)):
        best = graph.argmax(graph.apply("abs", graph.slice(rest, [0], [1], [2])), 1)
        others = arange(core, left)
        pivot, pivot_row = split_rows(best)
        column, block = split_rows(
            graph.where(graph.apply("less", others, best), others, others + 1)
        )
        sign = graph.cast(1 - 2 * graph.apply("remainder", best, 2), FLOAT64)  # Of the row's move.
        result = result * pivot * graph.reshape(sign, pivot.shape)
        rest = block - column / graph.where(graph.apply("equal", pivot, 0), 1, pivot) * pivot_row
    return as_type(core, graph.reshape(result, batches), x.dtype)


CONVERTERS: Table = {"Det": _det}
