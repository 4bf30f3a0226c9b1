"""The last part of log-softmax: log(sum(exp(x - max(x)))).

Its largest term is 1, which would round the others away, and with them the logarithm of a
probability near 1. So that term is taken out of the sum, and put back by log1p.
"""

from __future__ import annotations

from tilework.graph import nodes
from tilework.graph.dataflow import Step, Value
from tilework.graph.dtypes import FLOAT16, FLOAT32
from tilework.passes.emitter import Emitter
from tilework.passes.recognize.search import Found, Search


def log_of_exponentials(step: Step, search: Search, helpers: list[Step]) -> Found | None:
    total = search.maker(step.inputs[0], "reduce_sum") if step.op.kind == "log" else None
    if total is None or not isinstance(total.op, nodes.Reduce):
        return None
    for shifted in search.operands(total.inputs[0], "exp"):
        match search.operands(shifted, "subtract"):
            case [x, top] if (maximum := search.maker(top)) and maximum.inputs == [x]:
                if maximum.op == nodes.Reduce("maximum", total.op.axes, True):
                    rest = _sum_less_one(Emitter(step, helpers), shifted, total.op)
                    return Found(nodes.Map("log1p"), [rest])
    return None


def _sum_less_one(emit: Emitter, shifted: Value, summing: nodes.Reduce) -> Value:
    dtype = FLOAT32 if shifted.dtype == FLOAT16 else shifted.dtype

    def wide(op: nodes.Op, *inputs: Value) -> Value:
        return emit(op, *inputs, dtype=dtype)

    exp = nodes.Activation("exp") if dtype == FLOAT32 else nodes.Map("exp")
    terms = wide(exp, wide(nodes.Cast(dtype), shifted))
    ones, subtract = wide(nodes.Map("floor"), terms), nodes.Binary("subtract")
    ties = wide(subtract, wide(summing, ones), wide(nodes.Cast(dtype), emit.scalar(1)))
    return wide(nodes.Binary("add"), wide(summing, wide(subtract, terms, ones)), ties)
