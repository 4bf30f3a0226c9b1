"""Rotary embedding: x * cos + quarter_turn(x) * sin, perhaps on the first features alone.

A quarter turn is concat(-b, a). The sides a and b are the two halves of x, or else its even and
its odd features, which are then interleaved again.
"""

from __future__ import annotations

import itertools

from tilework.graph import nodes
from tilework.graph.dataflow import Step, Value
from tilework.graph.dtypes import FLOAT32
from tilework.passes.emitter import Emitter
from tilework.passes.recognize.search import Found, Search, scalar


def rotary(step: Step, search: Search, helpers: list[Step]) -> Found | None:
    if step.op != nodes.Binary("add"):
        return None
    emit = Emitter(step, helpers)
    for terms in (step.inputs, step.inputs[::-1]):
        factors = (search.either_way(term, "multiply") for term in terms)
        for (x, cos), (turned, sin) in itertools.product(*factors):
            fits = (x.shape, x.dtype) == (step.output.shape, step.output.dtype)
            if not (fits and cos.shape == sin.shape and cos.shape[-1:] == x.shape[-1:]):
                continue
            for interleaved in (False, True):
                if _is_quarter_turn(turned, x, interleaved, search):
                    angles = (emit.cast(table, FLOAT32) for table in (cos, sin))
                    return Found(nodes.Rotary(interleaved), [x, *angles])
    return None


def partial_rotary(step: Step, search: Search, helpers: list[Step]) -> Found | None:
    """concat(rotary(x[..., :n]), x[..., n:])."""
    last = len(step.outputs[0].shape) - 1
    if step.op != nodes.Concat(last) or len(step.inputs) != 2:
        return None
    turned, rest = step.inputs
    maker, width = search.maker(turned, "rotary"), turned.shape[-1]
    x = _features_of(rest, nodes.Span(width, rest.shape[-1]), search)
    if not (maker and x and (x.shape, x.dtype) == (step.output.shape, step.output.dtype)):
        return None
    turning, *angles = maker.inputs
    is_front = _features_of(turning, nodes.Span(0, width), search) is x
    return Found(maker.op, [x, *angles]) if is_front else None


def _is_quarter_turn(turned: Value, x: Value, interleaved: bool, search: Search) -> bool:
    if turned.shape != x.shape or not x.shape or not isinstance(width := x.shape[-1], int):
        return False
    pairs, odd = divmod(width, 2)
    joined = _reshaped(turned, search) if interleaved else turned
    concat = search.maker(joined)
    if odd or not concat or concat.op != nodes.Concat(len(joined.shape) - 1):
        return False
    side = (*x.shape[:-1], pairs, 1) if interleaved else (*x.shape[:-1], pairs)
    if [part.shape for part in concat.inputs] != [side, side]:
        return False
    minus_b, a = (_reshaped(part, search) for part in concat.inputs)
    b = _negated(minus_b, search)
    start, stride = (1, 2) if interleaved else (pairs, 1)
    return (
        b is not None
        and _features_of(a, nodes.Span(0, pairs, stride), search) is x
        and _features_of(b, nodes.Span(start, pairs, stride), search) is x
    )


def _features_of(part: Value, span: nodes.Span, search: Search) -> Value | None:
    """The tensor, if the part is that span of its last axis."""
    step = search.maker(part, "slice")
    if step is None:
        return None
    [x] = step.inputs
    return x if step.op == nodes.Slice((*(nodes.Span(0, n) for n in x.shape[:-1]), span)) else None


def _reshaped(value: Value, search: Search) -> Value:
    while sources := search.operands(value, "reshape"):
        [value] = sources
    return value


def _negated(value: Value, search: Search) -> Value | None:
    step = search.maker(value)
    if step and step.op in (nodes.Map("negative"), nodes.Activation("linear", -1.0, 0.0)):
        return step.inputs[0]
    return next((x for x, y in search.either_way(value, "multiply") if scalar(y) == -1), None)
