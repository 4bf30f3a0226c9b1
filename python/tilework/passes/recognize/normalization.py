"""Layer and RMS norm: d / sqrt(mean(d * d) + eps), where d is x or x - mean(x).

The scale and the bias that follow are left to the epilogue.
"""

from __future__ import annotations

from tilework.graph import nodes
from tilework.graph.dataflow import Step, Value
from tilework.graph.dtypes import FLOAT16
from tilework.passes.recognize.search import Found, Missed, Search, scalar


def normalization(step: Step, search: Search, helpers: list[Step]) -> Found | Missed | None:
    for deviation, root in _quotients(step, search):
        for inside in search.operands(root, "sqrt"):
            for variance, addend in search.either_way(inside, "add"):
                for squares in search.operands(variance, "reduce_mean"):
                    factors = search.operands(squares, "multiply")
                    factors = factors or search.operands(squares, "square")
                    if factors and all(_same(factor, deviation, search) for factor in factors):
                        return _fused(step, deviation, variance, scalar(addend), search)
    return None


def upcast_normalization(step: Step, search: Search, helpers: list[Step]) -> Found | None:
    """A norm of FP16 computes in FP32 without the casts round it."""
    norm = search.maker(step.inputs[0]) if step.op == nodes.Cast(FLOAT16) else None
    if not norm or not isinstance(norm.op, nodes.Normalize) or search.uses[norm.output] != 1:
        return None
    halves = [x for x in search.operands(norm.inputs[0], "cast") if x.dtype == FLOAT16]
    return Found(norm.op, halves or norm.inputs)


def _fused(
    step: Step, deviation: Value, variance: Value, eps: float | None, search: Search
) -> Found | Missed:
    mean = _mean(variance, search)
    if mean is None:
        return Missed(step, "norm not fused: its mean is not along one axis that it keeps")
    if eps is None or deviation.shape != step.output.shape:
        return Missed(step, "norm not fused: its epsilon is not one constant")
    _, axis = mean
    x, *subtracted = search.operands(deviation, "subtract") or [deviation]
    centre = any(_mean(value, search) == (x, axis) for value in subtracted)
    return Found(nodes.Normalize(axis, eps, centre), [x if centre else deviation])


def _quotients(step: Step, search: Search) -> list[tuple[Value, Value]]:
    """The ways to see the step as a division."""
    if step.op == nodes.Binary("divide"):
        return [(step.inputs[0], step.inputs[1])]
    orders = (step.inputs, step.inputs[::-1]) if step.op == nodes.Binary("multiply") else ()
    inverses = ((x, search.operands(factor, "divide")) for x, factor in orders)
    return [(x, pair[1]) for x, pair in inverses if pair and scalar(pair[0]) == 1]


def _mean(value: Value, search: Search) -> tuple[Value, int] | None:
    """What it is the mean of, and along which single axis."""
    step = search.maker(value, "reduce_mean")
    if step and isinstance(step.op, nodes.Reduce) and step.op.keepdims and len(step.op.axes) == 1:
        return step.inputs[0], step.op.axes[0]
    return None


def _same(a: Value, b: Value, search: Search) -> bool:
    """Exporters may subtract the mean twice."""
    operands = search.operands(a, "subtract")
    return a is b or (bool(operands) and operands == search.operands(b, "subtract"))
