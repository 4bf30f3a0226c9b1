"""Converters of the operators that combine elements along axes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from tilework.graph import arguments, nodes
from tilework.graph.builder import Graph, core_of
from tilework.graph.dtypes import FLOAT16, FLOAT32, FLOAT64
from tilework.graph.layers.indexing import arg_extreme
from tilework.graph.layers.operands import along, arange, as_type
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call, Converter, Table

_Reducer = Callable[[Graph, Tensor, Sequence[int]], Tensor]  # It keeps the axes.


def _reduce(function: str) -> Converter:
    def convert(call: Call) -> Tensor:
        return call.graph.reduce(
            call.tensor(), function, call.reduced_axes(), call.attributes["keepdims"]
        )

    return convert


def _composed(reducer: _Reducer, whole: bool = False) -> Converter:
    """ONNX defines these as functions only from opset 18 on. With `whole`, integers stay so."""

    def convert(call: Call) -> Tensor:
        graph, x, axes = call.graph, call.tensor(), call.reduced_axes()
        wide = _widened(graph, x) if whole or x.dtype.kind == "f" else graph.cast(x, FLOAT64)
        y = as_type(call.core, reducer(graph, wide, axes), x.dtype)
        if call.attributes["keepdims"]:
            return y
        return graph.reshape(y, [size for axis, size in enumerate(x.shape) if axis not in axes])

    return convert


def _widened(graph: Graph, x: Tensor) -> Tensor:
    return graph.cast(x, FLOAT32) if x.dtype == FLOAT16 else x


def _sum(graph: Graph, x: Tensor, axes: Sequence[int]) -> Tensor:
    return graph.reduce(x, "sum", axes, keepdims=True)


def _norm(graph: Graph, x: Tensor, axes: Sequence[int], p: int) -> Tensor:
    if p == 1:
        return _sum(graph, graph.apply("abs", x), axes)
    if p == 2:
        return graph.apply("sqrt", _sum(graph, x * x, axes))
    powers = graph.apply("power", graph.apply("abs", x), p)
    return graph.apply("power", _sum(graph, powers, axes), 1 / p)


def _log_sum_exp(graph: Graph, x: Tensor, axes: Sequence[int]) -> Tensor:
    top = graph.reduce(x, "maximum", axes, keepdims=True)
    shift = graph.where(graph.apply("less", graph.apply("abs", top), math.inf), top, 0)
    return graph.apply("log", _sum(graph, graph.apply("exp", x - shift), axes)) + shift


def _global_lp_pool(call: Call) -> Tensor:
    graph, x = call.graph, call.tensor()
    return as_type(
        call.core, _norm(graph, _widened(graph, x), range(2, x.ndim), call.attributes["p"]), x.dtype
    )


def _lp_normalization(call: Call) -> Tensor:
    graph, x = call.graph, _widened(call.graph, call.tensor())
    norm = _norm(graph, x, [call.axis()], call.attributes["p"])
    return as_type(
        call.core,
        graph.div(x, graph.where(graph.apply("equal", norm, 0), 1, norm)),
        call.operand().dtype,
    )


def _over_rows(along: Callable[[Graph, Tensor, int], Tensor]) -> Converter:
    """Before opset 13, the softmax family ran over all the axes from `axis` on."""

    def convert(call: Call) -> Tensor:
        graph, x, axis = call.graph, call.tensor(), call.axis()
        if call.version >= 13 or axis == x.ndim - 1:
            return along(graph, x, axis)
        return graph.reshape(along(graph, graph.flatten(x, axis), 1), x.shape)

    return convert


def _hardmax(graph: Graph, x: Tensor, axis: int) -> Tensor:
    positions = along(core_of(graph), arange(core_of(graph), x.shape[axis]), axis, x.ndim)
    return graph.cast(graph.apply("equal", graph.argmax(x, axis, True), positions), x.dtype)


def _best(largest: bool) -> Converter:
    def convert(call: Call) -> Tensor:
        last_wins = bool(call.attributes.get("select_last_index"))
        return arg_extreme(
            call.core, call.tensor(), call.axis(), call.attributes["keepdims"], largest, last_wins
        )

    return convert


def _accumulate(function: str) -> Converter:
    def convert(call: Call) -> Tensor:
        x = call.tensor()
        axis = arguments.axis(call.constant(1, "the axis").item(), x.ndim)
        results = "exclusive" if call.attributes["exclusive"] else "inclusive"
        return call.core.add_op(
            nodes.Accumulate(function, axis, results, bool(call.attributes["reverse"])), [x]
        )

    return convert


def _top_k(call: Call) -> Sequence[Tensor]:
    [k] = call.sizes("k", 1)
    return call.graph.top_k(call.tensor(), k, call.axis(), call.attributes.get("largest", 1))


CONVERTERS: Table = {
    "ArgMax": _best(largest=True),
    "ArgMin": _best(largest=False),
    "CumProd": _accumulate("multiply"),
    "CumSum": _accumulate("add"),
    "GlobalLpPool": _global_lp_pool,
    "Hardmax": _over_rows(_hardmax),
    "LogSoftmax": _over_rows(Graph.log_softmax),
    "LpNormalization": _lp_normalization,
    "ReduceL1": _composed(lambda graph, x, axes: _norm(graph, x, axes, 1), whole=True),
    "ReduceL2": _composed(lambda graph, x, axes: _norm(graph, x, axes, 2)),
    "ReduceLogSum": _composed(lambda graph, x, axes: graph.apply("log", _sum(graph, x, axes))),
    "ReduceLogSumExp": _composed(_log_sum_exp),
    "ReduceMax": _reduce("maximum"),
    "ReduceMean": _reduce("mean"),
    "ReduceMin": _reduce("minimum"),
    "ReduceProd": _reduce("product"),
    "ReduceSum": _reduce("sum"),
    "ReduceSumSquare": _composed(lambda graph, x, axes: _sum(graph, x * x, axes), whole=True),
    "Softmax": _over_rows(Graph.softmax),
    "TopK": _top_k,
}
