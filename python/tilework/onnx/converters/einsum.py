"""Einsum, as matrix products of two operands at a time, from the left."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from tilework.errors import ModelError
from tilework.graph.builder import Graph
from tilework.graph.dims import Dim, product
from tilework.graph.dtypes import FLOATS
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call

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
        other = others.pop(0)
        later = {*wanted, *(label for term in others for label in term.labels)}
        result = _product(graph, result, other, later)
    return _arranged(graph, _summed(graph, result, wanted), wanted)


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
            picked = graph.gather(joined, graph._range(n, 0, n + 1), -1)
            return _diagonal(graph, _Term(picked, [*(labels[axis] for axis in others), label]))
    return term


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


def _product(graph: Graph, a: _Term, b: _Term, later: set[str]) -> _Term:
    """Summed over the labels that do not come later."""
    a, b = _summed(graph, a, {*later, *b.labels}), _summed(graph, b, {*later, *a.labels})
    batch = [x for x in a.labels if x in b.labels and x in later]
    inner = [x for x in a.labels if x not in later]
    rows = [x for x in a.labels if x not in b.labels]
    columns = [x for x in b.labels if x not in a.labels]
    stretches = any(
        m != n and 1 in (m, n) for m, n in zip(a.sizes(inner), b.sizes(inner), strict=True)
    )
    if not inner or stretches or a.tensor.dtype not in FLOATS:
        labels = [*batch, *rows, *columns, *inner]
        return _summed(
            graph, _Term(_arranged(graph, a, labels) * _arranged(graph, b, labels), labels), later
        )

    def matrices(term: _Term, down: list[str], across: list[str]) -> Tensor:
        shape = *term.sizes(batch), product(term.sizes(down)), product(term.sizes(across))
        return graph.reshape(_arranged(graph, term, [*batch, *down, *across]), shape)

    y = matrices(a, rows, inner) @ matrices(b, inner, columns)
    shape = *y.shape[:-2], *a.sizes(rows), *b.sizes(columns)
    return _Term(graph.reshape(y, shape), [*batch, *rows, *columns])
