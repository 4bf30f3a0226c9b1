"""Proves that a mask says no more than "causal", perhaps with a window, while nothing is padded."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tilework.graph import nodes
from tilework.graph.dataflow import Step, Value
from tilework.graph.dims import Dim, Expression, Replacing, never_negative, symbol
from tilework.graph.dtypes import INT64, Array
from tilework.passes.services import Services
from tilework.passes.state.terms import Apply, Element, Term, Terms, parts_of

_HIDING = -65504.0  # The lowest float16. No score makes up for it.
_MOST_OPEN = 4  # Comparisons whose every outcome is tried.


class Rule(NamedTuple):
    causal: bool
    window: int | None
    reads_padding: bool  # Then it holds only while the caller's mask is all ones.
    # What it adds to each hidden score, if that is one number and padding only hides its own keys.
    hiding: float | None = None


class _UnknownError(Exception):
    """A term depends on something that only a run tells."""


class RuleFinder:
    def __init__(self, terms: Terms, padding: Value | None, services: Services) -> None:
        """`padding` is the caller's mask."""
        self._terms, self._padding, self._services = terms, padding, services
        self._results: dict[Hashable, Array] = {}

    def rule(self, step: Step, past: Dim) -> Rule | None:
        """Of a `CachedAttention` whose keys are its queries' own positions."""
        assert isinstance(step.op, nodes.CachedAttention)
        q, masks = step.inputs[0], step.inputs[5:]
        shape = (*q.shape[:3], next((x.shape[3] for x in masks if x.shape[3] != 1), 1))
        *_, query, key = grid = self._terms.grid(shape)
        terms = [self._terms.broadcast(x, shape, grid) for x in masks]
        parts = list(parts_of(terms))
        margins = {x: margin for x in parts if (margin := _margin(x)) is not None}
        own, free = past + query, symbol("any distance")

        lookups = [x for x in parts if isinstance(x, Element) and x.source is self._padding]

        def added(keys: Sequence[Dim], flag: int = 1) -> set[float]:
            """To the scores of the keys that each of these forms describes in full."""
            values = [Replacing({str(key): at} if key != 0 else {}) for at in keys]
            cases = _cases({x: [v[m] for v in values] for x, m in margins.items()})
            return {self._addend(step, terms, truths, flag) for truths in cases}

        # A window shows as a test that a key is at most so far behind, or as its opposite.
        reaches = [n + own - key for m in margins.values() for n in (m, -1 - m)]
        try:
            causal = step.op.causal or added([own + 1 + free]) != {0}
            for window in (None, *(n + 1 for n in reaches if isinstance(n, int) and n >= 0)):
                seen = [own - free, free if window is None else own - window + 1 + free]
                hidden = [[own + 1 + free]] if causal and not step.op.causal else []
                hidden += [] if window is None else [[own - window - free]]
                addends = {x for keys in hidden for x in added(keys)}
                if (
                    added(seen) == {0}
                    and all(x <= _HIDING for x in addends)
                    and (causal or not window)
                ):
                    addends.update(*(added(keys, 0) for keys in (seen, *hidden)))
                    is_by_key = len(addends) == 1 and all(
                        x.index == (grid[0], key) for x in lookups
                    )
                    return Rule(causal, window, bool(lookups), addends.pop() if is_by_key else None)
        except _UnknownError:
            pass
        return None

    def _addend(
        self, step: Step, terms: Sequence[Term], truths: Mapping[Term, bool], flag: int
    ) -> float:
        """`flag` stands for each element of the caller's mask. NaN if no addend is the same."""

        @functools.cache
        def value(term: Term) -> Array:
            match term:
                case _ if term in truths:
                    return np.array(truths[term])
                case int():
                    return np.array(term, INT64)
                case Element(source) if source is self._padding:
                    return np.array(flag, source.dtype)
                case Element(Value(constant=constant), index) if constant and not any(index):
                    return np.array(constant.load().flat[0])
                case Apply():
                    return self._evaluated(step, term, list(map(value, term.operands)))
            raise _UnknownError

        assert isinstance(step.op, nodes.CachedAttention)
        values = [float(value(term)) for term in terms]
        fill, is_filled = (values.pop(), values.pop()) if step.op.fills else (0.0, 0.0)
        if is_filled:
            return fill if fill <= _HIDING else math.nan
        return sum(values)

    def _evaluated(self, step: Step, term: Apply, arrays: Sequence[Array]) -> Array:
        key = term.op, term.dtype, *((x.dtype, x.tobytes()) for x in arrays)
        if key not in self._results:
            alone = step.helper(term.op, [Value((), x.dtype) for x in arrays], term.dtype)
            [self._results[key]] = self._services.evaluate(alone, arrays)
        return self._results[key]


def _margin(term: Term) -> Dim | None:
    """Of a comparison of positions: it holds just where this is not negative."""
    match term:
        case Apply(nodes.Map(name), (int() | Expression() as a, int() | Expression() as b)):
            return {"less_equal": b - a, "less": b - a - 1}.get(name)
    return None


def _cases(margins: Mapping[Term, Sequence[Dim]]) -> Iterator[dict[Term, bool]]:
    """The truths that the comparisons can have, given several forms of each one's margin."""
    options = [
        [True]
        if any(map(never_negative, forms))
        else [False]
        if any(never_negative(-1 - form) for form in forms)
        else [True, False]
        for forms in margins.values()
    ]
    if sum(len(each) - 1 for each in options) > _MOST_OPEN:
        raise _UnknownError
    return (dict(zip(margins, truths, strict=True)) for truths in itertools.product(*options))
