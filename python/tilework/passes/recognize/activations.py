"""GELU in both forms, swish and hard swish, however their products are grouped, and mish.

The first are polynomials in x and a gate, which is a function of another polynomial in x.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from tilework.graph import nodes
from tilework.graph.dataflow import Step, Value
from tilework.graph.dtypes import FLOAT16
from tilework.passes.recognize.search import Found, Search, scalar
from tilework.passes.rounding import LEAST_ROUNDING_ADDEND

_Polynomial: TypeAlias = dict[tuple[int, int], float]  # By the powers of x and of the gate.

_ARITHMETIC = ("add", "multiply", "divide", "square", "linear")
_DEPTH = 6
_HALVES: _Polynomial = {(1, 0): 0.5, (1, 1): 0.5}
_PLUS_THREE: _Polynomial = {(0, 0): 3, (1, 0): 1}
_TANH = nodes.Activation("tanh", 1, 1)
_SLOPE = math.sqrt(2 / math.pi)
# The gate, its argument, the result, and what that is.
_FORMS: list[tuple[nodes.Activation, _Polynomial, _Polynomial, str]] = [
    (nodes.Activation("erf"), {(1, 0): math.sqrt(0.5)}, _HALVES, "gelu"),
    (_TANH, {(1, 0): _SLOPE, (3, 0): 0.044715 * _SLOPE}, _HALVES, "gelu_tanh"),
    (nodes.Activation("bounded_relu", 1), {(0, 0): 0.5, (1, 0): 1 / 6}, {(1, 1): 1}, "hard_swish"),
    (nodes.Activation("bounded_relu", 6), _PLUS_THREE, {(1, 1): 1 / 6}, "hard_swish"),
    (nodes.Activation("lu_bounded_relu", 6), _PLUS_THREE, {(1, 1): 1 / 6}, "hard_swish"),
]
_LOGISTIC = nodes.Activation("logistic")
_GATES = {_LOGISTIC, *(form[0] for form in _FORMS)}


def gated_activation(step: Step, search: Search, helpers: list[Step]) -> Found | None:
    if not isinstance(step.op, nodes.Binary) or step.op.function not in ("multiply", "divide"):
        return None
    tolerance = 1e-3 if step.output.dtype == FLOAT16 else 1e-5

    def near(a: _Polynomial, b: _Polynomial) -> bool:
        return a.keys() == b.keys() and all(math.isclose(a[k], b[k], rel_tol=tolerance) for k in a)

    for value in _ancestors(step.inputs, search):
        gate = search.maker(value)
        if gate is None or gate.op not in _GATES:
            continue
        for x in _ancestors(gate.inputs, search):
            if (x.shape, x.dtype) != (step.output.shape, step.output.dtype):
                continue
            argument = _expanded(gate.inputs[0], {x: (1, 0)}, search, _DEPTH)
            result = _combined(step, {x: (1, 0), value: (0, 1)}, search, _DEPTH)
            if gate.op == _LOGISTIC and argument.keys() == {(1, 0)} and near(result, {(1, 1): 1}):
                return Found(nodes.Activation("swish", argument[1, 0]), [x])
            for op, inner, outer, name in _FORMS:
                if gate.op == op and near(argument, inner) and near(result, outer):
                    return Found(nodes.Activation(name), [x])
    return None


def mish(step: Step, search: Search, helpers: list[Step]) -> Found | None:
    for x, gated in (step.inputs, step.inputs[::-1]) if step.op.kind == "multiply" else ():
        gate = search.maker(gated)
        if gate and gate.op == _TANH and search.operands(gate.inputs[0], "soft_relu") == [x]:
            return Found(nodes.Activation("mish"), [x])
    return None


def _ancestors(values: list[Value], search: Search) -> Iterator[Value]:
    """The values, and those that arithmetic made them of, from the nearest."""
    for _ in range(_DEPTH):
        yield from values
        makers = filter(None, (search.maker(value, *_ARITHMETIC) for value in values))
        values = list(dict.fromkeys(x for step in makers for x in step.inputs if not x.constant))


def _expanded(
    value: Value, known: Mapping[Value, tuple[int, int]], search: Search, depth: int
) -> _Polynomial:
    """Empty if it is no polynomial in the known values."""
    if value in known:
        return {known[value]: 1}
    if (number := scalar(value)) is not None:
        return {(0, 0): number} if abs(number) < LEAST_ROUNDING_ADDEND else {}
    step = search.maker(value, *_ARITHMETIC)
    return _combined(step, known, search, depth - 1) if step and depth else {}


def _combined(
    step: Step, known: Mapping[Value, tuple[int, int]], search: Search, depth: int
) -> _Polynomial:
    parts = [_expanded(value, known, search, depth) for value in step.inputs]
    if not all(parts):
        return {}
    a, b, op = parts[0], parts[-1], step.op
    if op.kind == "divide":
        if b.keys() != {(0, 0)} or not b[0, 0]:
            return {}
        b = {(0, 0): 1 / b[0, 0]}
    if isinstance(op, nodes.Activation) and op.function == "linear":
        terms = [*((powers, op.a * c) for powers, c in a.items()), ((0, 0), op.b)]
    elif op.kind == "add":
        terms = [*a.items(), *b.items()]
    else:
        terms = [((i + k, j + m), c * d) for (i, j), c in a.items() for (k, m), d in b.items()]
    total: _Polynomial = defaultdict(float)
    for powers, coefficient in terms:
        total[powers] += coefficient
    return {powers: coefficient for powers, coefficient in total.items() if coefficient}
