"""Einsum, as matrix products of two operands at a time."""

from __future__ import annotations

import functools
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from tilework.errors import ModelError
from tilework.graph.builder import Graph, core_of
from tilework.graph.checks import Checks
from tilework.graph.dims import Dim, product
from tilework.graph.dtypes import FLOAT16, FLOAT32, FLOATS
from tilework.graph.layers.operands import arange, as_type
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call

# A matrix product pads its right operand to whole panels. For a result of this few elements, that
# takes more memory than all the terms of its sums do.
_LARGEST_BY_TERMS = 16
_TERMS_IN_A_PIECE = 2**18
_MOST_PIECES = 64
_MOST_CANDIDATES = 16
_DYNAMIC_SIZE = 256  # What one counts as, when products are put in order.
_TERM = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")


class _Term(NamedTuple):
    tensor: Tensor
    labels: list[str]  # Letters, and for the axes of an ellipsis their distance from its end.

    def sizes(self, labels: Sequence[str]) -> list[Dim]:
        return [self.tensor.shape[self.labels.index(x)] if x in self.labels else 1 for x in labels]


def einsum(call: Call) -> Tensor:
    graph, tensors = call.graph, call.tensors()
    left, arrow, right = call.attributes["equation"].replace(" ", "").partition("->")
    texts = left.split(",")
    if len(texts) != len(tensors):
        raise ModelError(f"expected {len(texts)} operands for the equation, got {len(tensors)}")
    terms = [_Term(x, _labels(text, x.ndim)) for text, x in zip(texts, tensors, strict=True)]
    counts = Counter(label for term in terms for label in term.labels)
    if not arrow:
        right = "..." + "".join(sorted(x for x, n in counts.items() if n == 1 and x.isalpha()))
    hidden = sum(map(str.isdigit, counts)) if "..." in right else 0
    wanted = _labels(right, sum(map(str.isalpha, right)) + hidden)
    if len(set(wanted)) != len(wanted) or not counts.keys() >= set(wanted):
        raise ModelError(
            f"expected each label of the result once, and in an operand, got {right!r}"
        )

    result, *others = (_diagonal(graph, term) for term in terms)
    while others:
        position, later = _cheapest(result, others, wanted)
        result = _product(graph, result, others.pop(position), later)
    return _arranged(graph, _summed(graph, result, wanted), wanted)


def _cheapest(first: _Term, others: Sequence[_Term], wanted: Sequence[str]) -> tuple[int, set[str]]:
    """Which of the others gives the smallest product with the first, and the labels that stay."""
    counts = Counter(label for term in others for label in term.labels)

    def later(other: _Term) -> set[str]:
        return {*wanted, *(counts - Counter(other.labels))}

    def elements(other: _Term) -> int:
        sizes = {
            x: n for t in (first, other) for x, n in zip(t.labels, t.tensor.shape, strict=True)
        }
        kept = (sizes[x] for x in later(other) & sizes.keys())
        return math.prod(size if isinstance(size, int) else _DYNAMIC_SIZE for size in kept)

    position = min(range(min(len(others), _MOST_CANDIDATES)), key=lambda i: elements(others[i]))
    return position, later(others[position])


def _labels(text: str, rank: int) -> list[str]:
    match = _TERM.fullmatch(text)
    hidden = rank - sum(map(str.isalpha, text))
    if not match or hidden < 0 or (hidden and not match[2]):
        raise ModelError(f"the term {text!r} does not suit a tensor with {rank} axes")
    return [*match[1], *map(str, range(hidden, 0, -1)), *match[3]]


def _diagonal(graph: Graph, term: _Term) -> _Term:
    """Afterwards no label is repeated."""
    x, labels = term
    for i, label in enumerate(labels):
        if label in labels[:i]:
            pair = labels.index(label), i
            others = [axis for axis in range(x.ndim) if axis not in pair]
            n, moved = x.shape[i], graph.transpose(x, (*others, *pair))
            joined = graph.reshape(moved, (*moved.shape[:-2], n * n))
            picked = graph.gather(joined, arange(core_of(graph), n, 0, n + 1), -1)
            return _diagonal(graph, _Term(picked, [*(labels[axis] for axis in others), label]))
    return term


def _long_labels(term: _Term) -> list[str]:
    return [x for x, size in zip(term.labels, term.tensor.shape, strict=True) if size != 1]


def _summed(graph: Graph, term: _Term, kept: Collection[str]) -> _Term:
    axes = [axis for axis, label in enumerate(term.labels) if label not in kept]
    if not axes:
        return term
    return _Term(graph.reduce(term.tensor, "sum", axes), [x for x in term.labels if x in kept])


def _arranged(graph: Graph, term: _Term, labels: Sequence[str]) -> Tensor:
    """With an axis for each label, which has one element if the term lacks it."""
    perm = [term.labels.index(label) for label in labels if label in term.labels]
    x = term.tensor if perm == sorted(perm) else graph.transpose(term.tensor, perm)
    return graph.reshape(x, term.sizes(labels))


def _sum_of_products(graph: Graph, a: Tensor, b: Tensor, summed: int) -> Tensor:
    """Over that many last axes. Many terms are taken in pieces, so that few exist at a time."""
    shape, axes = Checks().broadcast(a.shape, b.shape), range(a.ndim - summed, a.ndim)
    terms, lengths = product(shape), {axis: n for axis in axes if isinstance(n := shape[axis], int)}
    pieces: Iterable[Sequence[Tensor]] = [(a, b)]
    if isinstance(terms, int) and terms > _TERMS_IN_A_PIECE:
        axis = max(lengths, key=lengths.__getitem__)
        if a.shape[axis] == b.shape[axis]:
            step = -(-lengths[axis] // min(terms // _TERMS_IN_A_PIECE, _MOST_PIECES))
            starts = range(0, lengths[axis], step)
            pieces = (
                [graph.slice(x, [start], [start + step], [axis]) for x in (a, b)]
                for start in starts
            )
    wide = FLOAT32 if a.dtype == FLOAT16 else a.dtype  # A term may overflow where the sum does not.
    sums = (
        graph.reduce(
            as_type(core_of(graph), x, wide) * as_type(core_of(graph), y, wide), "sum", axes
        )
        for x, y in pieces
    )
    return as_type(core_of(graph), functools.reduce(graph.add, sums), a.dtype)


def _product(graph: Graph, a: _Term, b: _Term, later: set[str]) -> _Term:
    """Summed over the labels that do not come later."""
    # An axis that stretches is a common factor of the other operand's sum.
    a, b = (_summed(graph, x, {*later, *_long_labels(x)}) for x in (a, b))
    a, b = _summed(graph, a, {*later, *b.labels}), _summed(graph, b, {*later, *a.labels})
    batch = [x for x in a.labels if x in b.labels and x in later]
    inner = [x for x in a.labels if x not in later]
    rows = [x for x in a.labels if x not in b.labels]
    columns = [x for x in b.labels if x not in a.labels]
    results = product([*a.sizes(rows), *b.sizes(columns)])
    is_narrow = isinstance(results, int) and results <= _LARGEST_BY_TERMS
    if not inner or is_narrow or a.tensor.dtype not in FLOATS:
        labels = [*batch, *rows, *columns, *inner]
        left, right = (_arranged(graph, term, labels) for term in (a, b))
        y = _sum_of_products(graph, left, right, len(inner)) if inner else left * right
        return _Term(y, [*batch, *rows, *columns])

    def matrices(term: _Term, down: list[str], across: list[str]) -> Tensor:
        shape = *term.sizes(batch), product(term.sizes(down)), product(term.sizes(across))
        return graph.reshape(_arranged(graph, term, [*batch, *down, *across]), shape)

    y = matrices(a, rows, inner) @ matrices(b, inner, columns)
    shape = *y.shape[:-2], *a.sizes(rows), *b.sizes(columns)
    return _Term(graph.reshape(y, shape), [*batch, *rows, *columns])
