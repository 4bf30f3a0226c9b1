"""Attention: two products round a softmax, with any scales, a mask, and a guard against NaN."""

from __future__ import annotations

import math
from collections.abc import Iterator

from tilework.graph import nodes
from tilework.graph.dataflow import Epilogue, Step, Value
from tilework.passes.emitter import Emitter
from tilework.passes.recognize.search import Found, Search, scalar

_MOST_MASKS = 3


def attention(step: Step, search: Search, helpers: list[Step]) -> Found | None:
    if step.op != nodes.MatMul() or step.epilogue != Epilogue():
        return None
    weights, values = step.inputs
    guard, unguarded, guarded_mask = _behind_guard(weights, search)
    softmax = search.maker(unguarded, "softmax")
    if softmax is None or softmax.op != nodes.Softmax(len(weights.shape) - 1):
        return None
    # If the weights are an output too, they have to exist.
    if search.uses[weights] != 1 or search.uses[unguarded] != (3 if guard == "nan" else 1):
        return None

    [scores] = softmax.inputs
    emit = Emitter(step, helpers)
    for scaled, *masks in _as_sums(scores, search, _MOST_MASKS):
        products, scale = search.unscaled(scaled)
        product = search.maker(products, "matmul")
        if product is None or product.op != nodes.MatMul() or search.uses[products] != 1:
            continue
        (q, q_scale), (columns, k_scale) = map(search.unscaled, product.inputs)
        rank = len(columns.shape)
        if columns.shape[:-2] != values.shape[:-2] or len(products.shape) != len(scores.shape):
            continue
        if any(
            isinstance(n, int) and n != m
            for n, m in zip(products.shape[-2:], scores.shape[-2:], strict=True)
        ):
            continue  # The mask would stretch the scores.
        if guard == "masked" and masks != [guarded_mask]:
            continue
        k = _rows_of(columns, search) or emit.transpose(
            columns, (*range(rank - 2), rank - 1, rank - 2)
        )
        while len(masks) > 1:
            masks = [emit(nodes.Binary("add"), *masks[:2]), *masks[2:]]
        return Found(
            nodes.Attention(scale * q_scale * k_scale, None, guard), [q, k, values, *masks]
        )
    return None


def _as_sums(value: Value, search: Search, depth: int) -> Iterator[list[Value]]:
    """The ways to see it as one term plus others, such as a bias of positions and a mask."""
    yield [value]
    for first, second in search.either_way(value, "add") if depth else ():
        yield from ([*terms, second] for terms in _as_sums(first, search, depth - 1))


def _behind_guard(weights: Value, search: Search) -> tuple[str, Value, Value | None]:
    """The kind, x and mask of `where(x != x, 0, x)` or `where(max(mask) == -inf, 0, x)`."""
    match search.operands(weights, "where"):
        case [test, zero, x] if scalar(zero) == 0 and x.shape == weights.shape:
            if test.constant and not test.constant.load().any():  # The mask was constant.
                return "none", x, None
            if search.operands(test, "not_equal") == [x, x]:
                return "nan", x, None
            for top, bound in search.either_way(test, "equal"):
                step, last = search.maker(top), (len(top.shape) - 1,)
                if (
                    step
                    and step.op == nodes.Reduce("maximum", last, True)
                    and scalar(bound) == -math.inf
                ):
                    return "masked", x, step.inputs[0]
    return "none", weights, None


def _rows_of(columns: Value, search: Search) -> Value | None:
    """Exporters transpose the keys with their batches joined, which would cost a copy."""
    for joined in search.operands(columns, "reshape"):
        transpose = search.maker(joined, "transpose")
        if transpose and transpose.op == nodes.Transpose((0, 2, 1)):
            for rows in search.operands(transpose.inputs[0], "reshape"):
                swapped = (*rows.shape[:-2], *rows.shape[-2:][::-1])
                if swapped == columns.shape and joined.shape[1:] == swapped[-2:]:
                    return rows
    return None
