"""Unique, by sorting."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tilework.graph import nodes
from tilework.graph.builder import Graph, core_of
from tilework.graph.dims import product
from tilework.graph.dtypes import BOOL, INT64
from tilework.graph.layers.operands import arange
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call, Table


class _Sorted(NamedTuple):
    order: Tensor  # Equal elements keep theirs.
    begins: Tensor  # In that order, whether each is the first of its value.
    ranks: Tensor  # For each element, how many distinct values are smaller.


def _scattered(graph: Graph, values: Tensor, order: Tensor) -> Tensor:
    """Undoes gathering by that permutation."""
    how = nodes.Indexing.of_elements(values.shape, order.shape, 0)
    return core_of(graph).add_op(nodes.Scatter(how, "copy"), [values, order, values])


def _sorted(graph: Graph, x: Tensor) -> _Sorted:
    values, order = graph.top_k(x, x.shape[0], largest=False)
    positions = arange(core_of(graph), x.shape[0])
    before = graph.gather(values, graph.maximum(positions - 1, 0))
    differs = values != before
    if x.dtype.kind == "f":  # NaNs count as one value.
        differs = graph.where(before != before, values == values, differs)
    begins = graph.where(positions == 0, graph.constant(True, dtype=BOOL), differs)
    ranks = graph.cumsum(graph.cast(begins, INT64), 0) - 1
    return _Sorted(order, begins, _scattered(graph, ranks, order))


def _row_keys(graph: Graph, x: Tensor, width: int) -> Tensor:
    """A number for each row that sorts as the row does. Each round merges pairs of columns."""
    rows = x.shape[0]
    while width > 1:
        ranks = graph.reshape(_sorted(graph, graph.reshape(x, [rows * width])).ranks, x.shape)
        above = arange(core_of(graph), 1, rows * width)
        even, width = graph.pad(ranks, [(0, 0), (0, width % 2)]), (width + 1) // 2
        high, low = graph.split(graph.reshape(even, (rows, width, 2)), 2, 2)
        x = graph.reshape(high * above + low, (rows, width))
    return graph.reshape(x, [rows]) if width else arange(core_of(graph), rows, 0, 0)


def _unique(call: Call) -> Sequence[Tensor]:
    graph, x = call.graph, call.tensor()
    axis = call.axis() if "axis" in call.attributes else 0
    x = x if "axis" in call.attributes else graph.reshape(x, [product(x.shape)])
    count, others = x.shape[axis], [i for i in range(x.ndim) if i != axis]
    width = call.assume.value(product(x.shape[i] for i in others))
    rows = graph.reshape(graph.transpose(x, (axis, *others)), (count, width))
    rows = graph.cast(rows, INT64) if x.dtype == BOOL else rows
    order, begins, inverse = _sorted(graph, _row_keys(graph, rows, width))

    starts = graph.nonzero(begins)
    starts = graph.reshape(starts, starts.shape[1:])
    bounds = graph.concat([starts, arange(call.core, 1, count)])
    first, counts = graph.gather(order, starts), graph.split(bounds, [1, *starts.shape])[1] - starts
    if not call.attributes["sorted"]:
        first, moved = graph.top_k(first, first.shape[0], largest=False)
        places = _scattered(graph, arange(call.core, first.shape[0]), moved)
        inverse, counts = graph.gather(places, inverse), graph.gather(counts, moved)
    return graph.gather(x, first, axis), first, inverse, counts


CONVERTERS: Table = {"Unique": _unique}
