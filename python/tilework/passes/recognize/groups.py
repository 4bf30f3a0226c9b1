"""Attention on keys and values whose heads have been repeated, as `repeat_kv` does it.

The queries that share a head get an axis of their own instead, along which the head broadcasts.
"""

from __future__ import annotations

from tilework.graph import nodes
from tilework.graph.dataflow import Step, Value
from tilework.graph.dims import Shape
from tilework.passes.emitter import Emitter
from tilework.passes.recognize.search import Found, Search


def repeated_heads(step: Step, search: Search, helpers: list[Step]) -> Found | None:
    if not isinstance(step.op, nodes.Attention) or len(step.output.shape) != 4:
        return None
    q, k, v, *masks = step.inputs
    keys, values, heads = _unrepeated(k, search), _unrepeated(v, search), step.output.shape[1]
    if not keys or not values or keys.shape[1] != values.shape[1] or not isinstance(heads, int):
        return None
    if any(_padded(x.shape)[1] not in (1, heads) for x in (q, *masks)) or k.shape[1] != heads:
        return None
    emit, groups = Emitter(step, helpers), keys.shape[1]

    def grouped(x: Value) -> Value:
        batch, count, *matrix = _padded(x.shape)
        return emit.reshape(
            x, (batch, *((1, 1) if count == 1 else (groups, heads // groups)), *matrix)
        )

    y = emit(step.op, grouped(q), keys, values, *map(grouped, masks))
    return Found(nodes.Reshape(step.output.shape), [y])


def _unrepeated(x: Value, search: Search) -> Value | None:
    """The (batch, heads, 1, rows, features) that it has been expanded and reshaped from."""
    outer = search.maker(x, "transpose")
    inner = outer and search.maker(outer.inputs[0], "transpose")
    if outer and inner and outer.op == inner.op == nodes.Transpose((0, 1, 3, 2)):
        [x] = inner.inputs
    for repeated in search.operands(x, "reshape"):
        for source in search.operands(repeated, "expand"):
            if len(repeated.shape) == 5:
                batch, groups, copies, *matrix = repeated.shape
                is_joined = x.shape == (batch, groups * copies, *matrix)
                if is_joined and source.shape == (batch, groups, 1, *matrix):
                    return source
    return None


def _padded(shape: Shape) -> Shape:
    return (1,) * (4 - len(shape)) + shape
