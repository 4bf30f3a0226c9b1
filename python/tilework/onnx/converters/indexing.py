"""Converters of the operators that take positions from a tensor, or give them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tilework.errors import ModelError, UnsupportedError, expected_one_of
from tilework.graph import arguments, nodes
from tilework.graph.builder import Graph
from tilework.graph.dims import Dim, product
from tilework.graph.dtypes import BOOL, FLOAT64, INT64, is_float
from tilework.graph.layers.operands import along, arange, as_indices, as_type
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call, Converter, Table, plain
from tilework.onnx.tensors import element_type

_REDUCTIONS = {
    "none": "copy",
    "add": "add",
    "mean": "add",
    "mul": "multiply",
    "max": "maximum",
    "min": "minimum",
}


def _elements(call: Call) -> nodes.Indexing:
    return nodes.Indexing.of_elements(call.operand(0).shape, call.operand(1).shape, call.axis())


def _tuples(call: Call) -> nodes.Indexing:
    batches = call.attributes.get("batch_dims", 0)
    indices = call.operand(1).shape
    data = call.operand(0).shape
    guess = len(data) + len(indices) - 1 - len(call.operand(2).shape) if call.has(2) else 1
    depth = [call.assume.value(size, guess) for size in indices[-1:]]
    return nodes.Indexing.of_tuples(data, (*indices[:-1], *depth), batches)


def _gather(how: Callable[[Call], nodes.Indexing]) -> Converter:
    def convert(call: Call) -> Tensor:
        x, indices = call.tensors()
        return call.core.add_op(nodes.Gather(how(call)), [x, as_indices(call.core, indices)])

    return convert


def _scatter(how: Callable[[Call], nodes.Indexing]) -> Converter:
    def convert(call: Call) -> Tensor:
        x, indices, updates = call.tensors()
        reduction = call.attributes.get("reduction", "none")
        if reduction not in _REDUCTIONS:
            raise UnsupportedError(expected_one_of("reduction", reduction, _REDUCTIONS))
        op = nodes.Scatter(how(call), _REDUCTIONS[reduction])
        inputs = x, as_indices(call.core, indices), updates
        return _mean(call, op, *inputs) if reduction == "mean" else call.core.add_op(op, inputs)

    return convert


def _mean(call: Call, add: nodes.Scatter, x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    """The old value counts too. No sum overflows, and integers round down."""
    graph, core = call.graph, call.core
    if x.dtype == BOOL:
        raise ModelError("expected numbers for a mean, got bool")
    wide = FLOAT64 if is_float(x.dtype) else x.dtype if x.dtype.itemsize == 8 else INT64
    one = graph.constant(1, dtype=wide)
    ones = graph.expand(one, x.shape), indices, graph.expand(one, updates.shape)
    counts = core.add_op(add, ones)
    counts_of_updates = core.add_op(nodes.Gather(add.how), [counts, indices])
    old, new = as_type(core, x, wide), as_type(core, updates, wide)

    def total(part: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        return core.add_op(add, [part(old, counts), indices, part(new, counts_of_updates)])

    if is_float(wide):
        return as_type(core, total(graph.div), x.dtype)
    remainder = partial(graph.apply, "fmod")
    rest = total(remainder)
    rounded = graph.div(rest - graph.apply("remainder", rest, counts), counts)
    return as_type(core, total(graph.div) + rounded, x.dtype)


def _positions_in_batches(call: Call, batch: int, axis: int) -> nodes.Indexing:
    """For indices of shape (batches, positions along the axis)."""
    axes = range(len(call.operand().shape))
    index_axes = tuple({batch: 0, axis: 1}.get(other, -1) for other in axes)
    return nodes.Indexing(
        tuple(-1 if other == axis else other for other in axes), index_axes, (axis,)
    )


def _for_each_batch(call: Call, port: int, batches: Dim) -> Tensor:
    """An input with an integer for each batch, as a column."""
    vector = call.core.add_op(nodes.CheckShape((batches,)), [call.tensor(port)])
    return along(call.core, as_indices(call.core, vector), 0, 2)


def _reverse_sequence(call: Call) -> Tensor:
    graph, x = call.graph, call.tensor()
    batch, time = call.attributes["batch_axis"], call.attributes["time_axis"]
    if {batch, time} != {0, 1} or x.ndim < 2:
        raise ModelError(f"expected axes 0 and 1 of {x.shape}, got {batch} and {time}")
    lengths, steps = _for_each_batch(call, 1, x.shape[batch]), arange(call.core, x.shape[time])
    # A length that is negative, like one that is too long, gives an index out of range.
    turned = graph.apply(
        "less", steps, graph.where(graph.apply("less", lengths, 0), steps + 1, lengths)
    )
    sources = graph.where(turned, lengths - 1 - steps, steps)
    return call.core.add_op(nodes.Gather(_positions_in_batches(call, batch, time)), [x, sources])


def _tensor_scatter(call: Call) -> Tensor:
    core, cache, update, axis = call.core, call.tensor(0), call.tensor(1), call.axis()
    mode = arguments.choice(call.attributes["mode"], "mode", ("linear", "circular"))
    if axis == 0 or update.ndim != cache.ndim:
        raise ModelError(
            f"expected sequences along axis {axis} of {cache.shape} and {update.shape}"
        )
    positions, length = arange(core, update.shape[axis]), arange(core, 1, cache.shape[axis])
    if call.has(2):
        positions = positions + _for_each_batch(call, 2, cache.shape[0])
    if mode == "circular":
        positions = call.graph.apply("remainder", positions, length)
    else:  # A negative one is out of range too.
        positions = call.graph.where(positions < 0, positions - length, positions)
    positions = call.graph.expand(positions, (cache.shape[0], update.shape[axis]))
    op = nodes.Scatter(_positions_in_batches(call, 0, axis), "copy")
    return core.add_op(op, [cache, positions, update])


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
    "ReverseSequence": _reverse_sequence,
    "Scatter": _scatter(_elements),
    "ScatterElements": _scatter(_elements),
    "ScatterND": _scatter(_tuples),
    "TensorScatter": _tensor_scatter,
    "Trilu": _trilu,
}
