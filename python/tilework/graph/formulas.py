"""Element-wise steps, with their epilogues, as the terms of one formula."""

from __future__ import annotations

from collections.abc import Sequence

from tilework.graph import nodes
from tilework.graph.dataflow import Step, Value

_ADDITIONS = {1.0: nodes.Binary("add"), -1.0: nodes.Binary("subtract")}  # By a residual's beta.


def is_arithmetic(step: Step) -> bool:
    """An activation or a binary step, whose residual a term can add."""
    is_term = isinstance(step.op, (nodes.Activation, nodes.Binary))
    return is_term and step.epilogue.beta in _ADDITIONS


def as_formula(steps: Sequence[Step]) -> tuple[nodes.Formula, list[Value]]:
    """And its inputs. Such a step's epilogue has at most a residual and an activation."""
    made = {step.output for step in steps}
    inputs = list(dict.fromkeys(x for step in steps for x in step.operands() if x not in made))
    numbers = {x: number for number, x in enumerate(inputs)}
    terms: list[nodes.Term] = []

    def added(op: nodes.Op, *operands: int) -> int:
        terms.append(nodes.Term(op, operands))
        return len(inputs) + len(terms) - 1

    for step in steps:
        number = added(step.op, *(numbers[x] for x in step.inputs))
        if residual := step.epilogue.residual:
            number = added(_ADDITIONS[step.epilogue.beta], number, numbers[residual])
        activation = step.epilogue.activation
        numbers[step.output] = added(activation, number) if activation else number
    return nodes.Formula(tuple(terms)), inputs
