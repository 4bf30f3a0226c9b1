"""Converters of the operators on sequences."""

from __future__ import annotations

import operator
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from tilework.errors import ModelError
from tilework.graph import arguments, nodes
from tilework.graph.checks import Checks, Condition
from tilework.graph.dims import Dim, Sizes, choose
from tilework.graph.dtypes import FLOAT32, INT64
from tilework.graph.layers.operands import arange, read_sizes
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call, Table
from tilework.onnx.known import Known
from tilework.onnx.sequences import (
    Listed,
    Stacked,
    TensorSequence,
    joined,
    shapes_of,
    size_vector,
    stacked,
    without_items,
)
from tilework.onnx.tensors import element_type

_MOST_LISTED = 256


def _sequence(call: Call) -> TensorSequence:
    if 0 not in call.sequences:
        raise ModelError("expected a sequence for input 0")
    return call.sequences[0]


def _position(call: Call, port: int, default: Dim, last: Dim) -> tuple[Dim, list[Condition]]:
    """From the start, and what a run has to check of it."""
    [given] = call.sizes("position", port, signed=True) if call.has(port) else [default]
    position, check = choose(given, given + _sequence(call).length, given), Checks()
    check.at_least(position, 0, "for the position, counted from the start")
    check.at_least(last - position, 0, "items after the position")
    return position, check.deferred


def _empty(call: Call) -> Listed:
    code = call.attributes.get("dtype")
    return Listed((), element_type(code) if code else FLOAT32)


def _construct(call: Call) -> Listed:
    items = tuple(call.tensors())
    if len(dtypes := sorted({x.dtype.name for x in items})) != 1:
        raise ModelError(f"expected items of one dtype, got {' and '.join(dtypes)}")
    return Listed(items, items[0].dtype)


def _at(call: Call) -> Tensor:
    graph, sequence = call.graph, _sequence(call)
    if isinstance(sequence, Listed) and call.is_constant(1):
        return sequence.items[int(call.constant(1, "the position").item())]
    stack, position = stacked(graph, sequence), graph.reshape(call.tensor(1), ())
    item = graph.gather(stack.rows, position)
    if not stack.ragged:
        return item
    return _unpadded(call, item, graph.gather(shapes_of(graph, stack), position), stack.ragged)


def _unpadded(call: Call, x: Tensor, shape: Tensor, axes: Collection[int]) -> Tensor:
    """An item or rows of items, cut along those axes of an item to the sizes in `shape`."""
    ordered, leading = sorted(axes), x.ndim - Sizes({})[shape.shape[0]]
    sizes = read_sizes(call.core, call.graph.gather(shape, ordered), "item")
    cut = {leading + axis: size for axis, size in zip(ordered, sizes, strict=True)}
    spans = (nodes.Span(0, cut.get(axis, size)) for axis, size in enumerate(x.shape))
    return call.core.add_op(nodes.Slice(tuple(spans)), [x])


def _spliced(
    call: Call, at: tuple[Dim, list[Condition]], removed: int, new: Listed
) -> TensorSequence:
    graph, sequence, (position, conditions) = call.graph, _sequence(call), at
    if new.dtype != sequence.dtype:
        raise ModelError(f"expected {sequence.dtype} for the item, got {new.dtype}")
    if isinstance(sequence, Listed) and isinstance(position, int):
        items = sequence.items
        return Listed((*items[:position], *new.items, *items[position + removed :]), new.dtype)
    if isinstance(sequence, Listed) and not sequence.items and new.items:
        sequence = without_items(graph, new.items[0].shape, new.dtype)
    stack = stacked(graph, sequence)
    if position == stack.length and not removed:
        return joined(graph, [stack, new])

    def cut(x: Tensor) -> tuple[Tensor, ...]:
        op = nodes.Split(0, (position, removed, stack.length - position - removed))
        node = call.core.add_node(op, [x])
        node.conditions = (*conditions, *node.conditions)
        return node.outputs

    rows, shapes = cut(stack.rows), cut(shapes_of(graph, stack))
    before, after = (replace(stack, rows=rows[i], shapes=shapes[i]) for i in (0, 2))
    return joined(graph, [before, new, after])


def _insert(call: Call) -> TensorSequence:
    length, item = _sequence(call).length, call.tensor(1)
    at = _position(call, 2, length, length) if call.has(2) else (length, [])
    return _spliced(call, at, 0, Listed((item,), item.dtype))


def _erase(call: Call) -> TensorSequence:
    sequence = _sequence(call)
    return _spliced(
        call, _position(call, 1, -1, sequence.length - 1), 1, Listed((), sequence.dtype)
    )


def _length(call: Call) -> Known:
    call.nonnegative.add(length := _sequence(call).length)
    return Known.of(np.array(length, object), INT64)


def _split(call: Call) -> TensorSequence:
    graph, x, axis = call.graph, call.tensor(), call.axis()
    length, before, after = x.shape[axis], x.shape[:axis], x.shape[axis + 1 :]
    if call.has(1) and call.operand(1).shape:
        return Listed(graph.split(x, call.sizes("split", 1), axis), x.dtype)
    [chunk] = call.sizes("split", 1) if call.has(1) else [1]
    if isinstance(chunk, int):
        arguments.integer(chunk, "split", 1)
    count = (length + chunk - 1) // chunk
    missing = count * chunk - length
    if missing != 0 and isinstance(count, int) and count <= _MOST_LISTED:
        return Listed(graph.split(x, [*[chunk] * (count - 1), chunk - missing], axis), x.dtype)
    shapes = None
    if missing != 0:
        widths = tuple((0, missing if i == axis else 0) for i in range(x.ndim))
        x = call.core.add_op(nodes.Pad(widths), [x, 0])
        left = graph.reshape(arange(call.core, count, length, -chunk), (count, 1))
        whole = size_vector(graph, (*before, chunk, *after))
        shapes = graph.where(np.arange(x.ndim) == axis, graph.minimum(left, whole), whole)
    # ONNX ignores keepdims beside a split, but PyTorch's `unbind` relies on it with a split of 1.
    kept = [chunk] if chunk != 1 or call.attributes["keepdims"] else []
    rows = graph.reshape(x, (*before, count, *kept, *after))
    rows = graph.transpose(rows, (axis, *range(axis), *range(axis + 1, rows.ndim)))
    return Stacked(rows, shapes, frozenset(() if shapes is None else [axis]))


def _concat(call: Call) -> Tensor:
    graph, sequence, new_axis = call.graph, _sequence(call), call.attributes["new_axis"]
    if isinstance(sequence, Listed):
        return (graph.stack if new_axis else graph.concat)(sequence.items, call.attributes["axis"])
    rank = sequence.rows.ndim - (not new_axis)
    axis = arguments.axis(call.attributes["axis"], rank)
    rows = _even_along(call, sequence, sequence.ragged - (set() if new_axis else {axis}))
    if not new_axis:
        rows = graph.transpose(rows, (0, axis + 1, *range(1, axis + 1), *range(axis + 2, rank + 1)))
        count, widest, *rest = rows.shape
        rows = graph.reshape(rows, (count * widest, *rest))
        if axis in sequence.ragged:
            lengths = graph.gather(shapes_of(graph, sequence), [axis], 1)
            inside = graph.apply("less", arange(call.core, widest), lengths)
            kept = graph.nonzero(graph.reshape(inside, [count * widest]))
            rows = graph.gather(rows, graph.reshape(kept, kept.shape[1:]))
    return graph.transpose(rows, (*range(1, axis + 1), 0, *range(axis + 1, rank)))


def _even_along(call: Call, stack: Stacked, axes: frozenset[int]) -> Tensor:
    """Its rows without padding along those axes, where all items must have one size. It may be
    left from an item that was erased."""
    if not axes:
        return stack.rows
    graph, shapes = call.graph, shapes_of(call.graph, stack)
    widest = graph.maximum(graph.reduce(shapes, "maximum", 0), 0)
    total = graph.reduce(graph.gather(widest - shapes, sorted(axes), 1), "sum", (0, 1))
    [uneven] = read_sizes(call.core, total, "padding")
    rows = _unpadded(call, stack.rows, widest, axes)
    # The shape names that size, so that the node waits for it.
    node = call.core.add_node(nodes.Reshape((stack.length + uneven, *rows.shape[1:])), [rows])
    message = "expected items that differ in size only along the axis that joins them"
    node.conditions = (Condition(operator.eq, uneven, 0, message), *node.conditions)
    return node.outputs[0]


def _identity(call: Call) -> TensorSequence | None:
    return call.sequences.get(0)


SETTLED: Table = {"Identity": _identity}
CONVERTERS: Table = {
    "ConcatFromSequence": _concat,
    "SequenceAt": _at,
    "SequenceConstruct": _construct,
    "SequenceEmpty": _empty,
    "SequenceErase": _erase,
    "SequenceInsert": _insert,
    "SequenceLength": _length,
    "SplitToSequence": _split,
}
