"""Converters of the operators that take positions from a tensor, or give them."""

from __future__ import annotations

from collections.abc import Callable

from tilework.errors import UnsupportedError, expected_one_of
from tilework.graph import arguments, nodes
from tilework.graph.builder import Graph
from tilework.graph.dims import product
from tilework.graph.dtypes import INT64
from tilework.graph.layers.operands import along, arange, as_indices, as_type
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call, Converter, Table, plain
from tilework.onnx.tensors import element_type

_REDUCTIONS = {"none": "copy", "add": "add", "mul": "multiply", "max": "maximum", "min": "minimum"}


def _elements(call: Call) -> nodes.Indexing:
    return nodes.Indexing.of_elements(call.operand(0).shape, call.operand(1).shape, call.axis())


def _tuples(call: Call) -> nodes.Indexing:
    batches = call.attributes.get("batch_dims", 0)
    indices = call.operand(1).shape
    depth = [call.assume.value(size, guess=1) for size in indices[-1:]]
    return nodes.Indexing.of_tuples(call.operand(0).shape, (*indices[:-1], *depth), batches)


def _gather(how: Callable[[Call], nodes.Indexing]) -> Converter:
    def convert(call: Call) -> Tensor:
        x, indices = call.tensors()
        return call.core.add_op(nodes.Gather(how(call)), [x, as_indices(call.core, indices)])

    return convert


def _scatter(how: Callable[[Call], nodes.Indexing]) -> Converter:
    def convert(call: Call) -> Tensor:
        """Any reduction but the mean."""
        x, indices, updates = call.tensors()
        reduction = call.attributes.get("reduction", "none")
        if reduction not in _REDUCTIONS:
            raise UnsupportedError(expected_one_of("reduction", reduction, _REDUCTIONS))
        op = nodes.Scatter(how(call), _REDUCTIONS[reduction])
        return call.core.add_op(op, [x, as_indices(call.core, indices), updates])

    return convert


def _compress(call: Call) -> Tensor:
    graph, x = call.graph, call.tensor()
    kept = graph.nonzero(call.tensor(1))
    kept = graph.reshape(kept, kept.shape[1:])
    if "axis" in call.attributes:
        return graph.gather(x, kept, call.axis())
    return graph.gather(graph.reshape(x, [product(x.shape)]), kept)


def _one_hot(call: Call) -> Tensor:
    graph, [depth] = call.graph, call.sizes("depth", 1)
    indices = as_type(call.core, call.tensor(), INT64)
    if call.version >= 11:
        indices = graph.where(
            graph.apply("less", indices, 0), indices + arange(call.core, 1, depth), indices
        )
    shape = call.operand().shape
    axis = arguments.axis(call.attributes["axis"], len(shape) + 1)
    column = graph.reshape(indices, (*shape[:axis], 1, *shape[axis:]))
    hot = graph.apply(
        "equal", column, along(call.core, arange(call.core, depth), axis, len(shape) + 1)
    )
    off, on = graph.split(call.tensor(2), 2)
    return graph.where(hot, on, off)


def _against_diagonal(call: Call, comparison: str, k: Tensor | float) -> Tensor:
    """Compares each element's column with that of diagonal k in its row."""
    graph, (*_, rows, columns) = call.graph, call.operand().shape
    return graph.apply(
        comparison, arange(call.core, columns), along(call.core, arange(call.core, rows), 0, 2) + k
    )


def _trilu(call: Call) -> Tensor:
    comparison = "greater_equal" if call.attributes["upper"] else "less_equal"
    return call.graph.where(
        _against_diagonal(call, comparison, call.tensor_or(1, 0)), call.tensor(), 0
    )


def _eye_like(call: Call) -> Tensor:
    code = call.attributes.get("dtype")
    dtype = element_type(code) if code else call.operand().dtype
    return call.graph.cast(_against_diagonal(call, "equal", call.attributes["k"]), dtype)


CONVERTERS: Table = {
    "Compress": _compress,
    "EyeLike": _eye_like,
    "Gather": lambda call: call.graph.gather(call.tensor(0), call.tensor(1), call.axis()),
    "GatherElements": _gather(_elements),
    "GatherND": _gather(_tuples),
    "NonZero": plain(Graph.nonzero),
    "OneHot": _one_hot,
    "Scatter": _scatter(_elements),
    "ScatterElements": _scatter(_elements),
    "ScatterND": _scatter(_tuples),
    "Trilu": _trilu,
}
