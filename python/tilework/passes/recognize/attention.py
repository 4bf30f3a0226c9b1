"""Attention: two products round a softmax, with any scales, masks, and a guard against NaN.

The steps between the first product and the softmax are applied in turn to the terms of
`where(test, fill, scale * q @ k^T + mask)`, for as long as the scores keep that form.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tilework.graph import nodes
from tilework.graph.dataflow import Epilogue, Step, Value
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BOOL, FLOATS
from tilework.graph.weights import SMALL_CONSTANT
from tilework.passes.emitter import Emitter
from tilework.passes.recognize.search import Found, Missed, Search, scalar

_LONGEST_PATH = 16


class _Link(NamedTuple):
    step: Step
    port: int  # Where the step before it on the path comes in.


class _ObstacleError(Exception):
    """Why the steps cannot be one."""


def attention(step: Step, search: Search, helpers: list[Step]) -> Found | Missed | None:
    if not isinstance(step.op, nodes.MatMul):
        return None
    missed = None
    for softmax, _ in (p for x in step.inputs for p in _paths(x, nodes.Softmax, search, set())):
        for product, links in _paths(softmax.inputs[0], nodes.MatMul, search, set()):
            try:
                return _fused(product, links, softmax, step, search, Emitter(step, helpers))
            except _ObstacleError as obstacle:
                missed = missed or Missed(softmax, f"attention not fused: {obstacle}")
                helpers.clear()
    return missed


def _paths(
    value: Value, origin: type[nodes.Op], search: Search, seen: set[Value], length: int = 0
) -> Iterator[tuple[Step, list[_Link]]]:
    """Each step of that type that reaches the value element by element, and the way from it."""
    step = search.source(value)
    if step is None or value in seen or length > _LONGEST_PATH:
        return
    seen.add(value)
    if isinstance(step.op, origin):
        yield step, []
    elif step.op.role in (nodes.Role.ELEMENTWISE, nodes.Role.VIEW, nodes.Role.COPY):
        for port, x in enumerate(step.inputs):
            for first, links in _paths(x, origin, search, seen, length + 1):
                yield first, [*links, _Link(step, port)]


def _fused(
    product: Step, links: list[_Link], softmax: Step, last: Step, search: Search, emit: Emitter
) -> Found:
    if product.on_integers or last.on_integers:
        raise _ObstacleError("a product is on integers")
    if softmax.op != nodes.Softmax(len(softmax.output.shape) - 1):
        raise _ObstacleError("the softmax is not along the keys")
    if last.epilogue != Epilogue():
        raise _ObstacleError("the second product has a scale, an addend or an activation")
    if any(map(_is_large_constant, (product.inputs[1], last.inputs[1]))):
        raise _ObstacleError("its keys or values are constants, which a product packs only once")
    guard, guarded_mask = _guard(softmax, last.inputs[0], search)
    if search.uses[product.output] != 1:
        raise _ObstacleError("the scores have another use")

    scores = _Scores.of(product, search, emit)
    for link in links:
        scores.apply(*link)
    sizes = zip(product.output.shape[-2:], softmax.output.shape[-2:], strict=True)
    if any(isinstance(n, int) and n != m for n, m in sizes):
        raise _ObstacleError("a mask stretches the scores")
    if guard == "masked" and (scores.mask is not guarded_mask or scores.fill):
        raise _ObstacleError("its guard looks at only a part of the mask")

    values = last.inputs[1]
    if last.op == nodes.MatMul(transpose_b=True):
        values = _transposed(values, emit)
    masks = [scores.mask] if scores.mask else []
    op = nodes.Attention(scores.scale, None, guard, fills=bool(scores.fill))
    return Found(op, [scores.q, scores.k, values, *masks, *(scores.fill or ())])


@dataclass
class _Scores:
    emit: Emitter
    q: Value
    k: Value
    scale: float
    mask: Value | None = None
    fill: tuple[Value, Value] | None = None  # Where, and with what.

    @classmethod
    def of(cls, product: Step, search: Search, emit: Emitter) -> _Scores:
        terms = product.epilogue
        addend = terms.bias or terms.residual
        if terms not in (
            Epilogue(terms.alpha, bias=addend),
            Epilogue(terms.alpha, residual=addend),
        ):
            raise _ObstacleError("the first product has an activation or a scaled addend")
        (q, q_scale), (k, k_scale) = map(search.unscaled, product.inputs)
        if product.op == nodes.MatMul():
            k = _rows_of(k, search) or _transposed(k, emit)
        return cls(emit, q, k, terms.alpha * q_scale * k_scale, addend)

    def apply(self, step: Step, port: int) -> None:
        kind = step.op.kind
        if kind in ("add", "multiply") or (kind in ("subtract", "divide") and port == 0):
            self._combine(step, step.inputs[1 - port])
        elif kind == "where" and port > 0:
            self._replace(step, port)
        elif kind == "expand":
            rows = nodes.Expand((*step.output.shape[:-1], 1))
            self.q = self.emit(rows, self.q, dtype=self.q.dtype)
        elif not _is_float_cast(step):
            raise _ObstacleError(f"{step.label} lies between the first product and the softmax")

    def _combine(self, step: Step, other: Value) -> None:
        def combined(term: Value) -> Value:
            return self.emit(step.op, term, other, dtype=step.output.dtype)

        kind, mask = step.op.kind, self.mask and combined(self.mask)
        if kind == "add":
            mask = mask or other
        elif kind == "subtract":
            mask = mask or combined(self.emit.scalar(0.0))
        elif number := scalar(other):
            self.scale *= number if kind == "multiply" else 1 / number
        elif other.shape[-1:] in ((), (1,)):
            self.q = combined(self.q)
        else:
            raise _ObstacleError(f"{step.label} scales each key's score differently")
        self.mask, self.fill = mask, self.fill and (self.fill[0], combined(self.fill[1]))

    def _replace(self, where: Step, port: int) -> None:
        test, fill = where.inputs[0], where.inputs[3 - port]
        if port == 1:
            test = self.emit(nodes.Map("equal"), test, self.emit.scalar(0, BOOL), dtype=BOOL)
        if self.fill:
            fill = self.emit(where.op, test, fill, self.fill[1], dtype=where.output.dtype)
            test = self.emit(nodes.Map("bitwise_or"), test, self.fill[0], dtype=BOOL)
        self.fill = test, fill


def _guard(softmax: Step, weights: Value, search: Search) -> tuple[str, Value | None]:
    """Its kind, and the mask that it looks at. Nothing but casts may lie round it."""

    def uncast(value: Value, uses: int) -> Value:
        while search.uses[value] == uses:
            step = search.maker(value)
            if not step or not _is_float_cast(step):
                return value
            value, uses = step.inputs[0], 1
        raise _ObstacleError("its weights have another use")

    way = next((links for _, links in _paths(weights, nodes.Softmax, search, set())), None)
    if way is None:
        raise _ObstacleError("its weights are the second product's right operand")
    guard, unguarded, mask = _behind_guard(uncast(weights, 1), search)
    if (x := uncast(unguarded, 3 if guard == "nan" else 1)) is not softmax.output:
        obstacle = search.source(x) or softmax
        raise _ObstacleError(f"{obstacle.label} lies between the softmax and the second product")
    return guard, mask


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


def _is_large_constant(x: Value) -> bool:
    return x.constant is not None and math.prod(Sizes({}).shape(x.shape)) > SMALL_CONSTANT


def _is_float_cast(step: Step) -> bool:
    return isinstance(step.op, nodes.Cast) and {step.op.to, step.inputs[0].dtype} <= set(FLOATS)


def _transposed(x: Value, emit: Emitter) -> Value:
    rank = len(x.shape)
    return emit.transpose(x, (*range(rank - 2), rank - 1, rank - 2))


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
