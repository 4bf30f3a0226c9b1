"""Runs equal steps on equal operands once, such as those that each layer does on the mask."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

from tilework.graph.dataflow import Dataflow, Epilogue, Step, Value
from tilework.graph.dims import Sizes, product
from tilework.passes.services import Services

_MOST_COMPARED = 256  # Elements of a constant.


def merge_equal(flow: Dataflow, services: Services) -> Dataflow:
    steps: list[Step] = []
    firsts: dict[Hashable, Step] = {}
    replaced: dict[Value, Value] = {}
    for step in flow.steps:
        step.replace_operands(lambda x: replaced.get(x, x))
        can_merge = step.op.is_pure and step.epilogue == Epilogue()
        first = firsts.setdefault(_work(step), step) if can_merge else step
        if first is step:
            steps.append(step)
        else:
            replaced.update(zip(step.outputs, first.outputs, strict=True))
            first.origins = tuple(dict.fromkeys(first.origins + step.origins))
    outputs = {name: replaced.get(value, value) for name, value in flow.outputs.items()}
    return replace(flow, outputs=outputs, steps=steps)


def _work(step: Step) -> Hashable:
    results = tuple(y.dtype for y in step.outputs)
    operands = tuple(map(_identity, step.inputs))
    return step.op, operands, results, step.hints, step.explicit, step.precision


def _identity(value: Value) -> Hashable:
    """A number or a short vector is often written again wherever it is used."""
    if value.constant is None:
        return value
    is_short = Sizes({})[product(value.shape)] <= _MOST_COMPARED
    return value.shape, value.dtype, value.constant.load().tobytes() if is_short else value.constant
