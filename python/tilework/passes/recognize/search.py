"""Looks back from a step at those that feed it."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Epilogue, Step, Value
from tilework.graph.dtypes import FLOATS


class Found(NamedTuple):
    op: nodes.Op
    inputs: list[Value]


class Missed(NamedTuple):
    """A pattern that cannot become one step, and the step that is to say why."""

    step: Step
    note: str


class Search:
    """It knows the steps that have been added."""

    def __init__(self, flow: Dataflow) -> None:
        self.uses = flow.uses()
        self._makers: dict[Value, Step] = {}
        self._positions: dict[Step, int] = {}

    def add(self, step: Step) -> None:
        self._positions[step] = len(self._positions)
        self._makers.update(dict.fromkeys(step.outputs, step))

    def source(self, value: Value) -> Step | None:
        return self._makers.get(value)

    def maker(self, value: Value, *kinds: str) -> Step | None:
        """Its source, if that has no epilogue and is of one of the kinds, or none is named."""
        step = self.source(value)
        fits = step and step.epilogue == Epilogue() and (not kinds or step.op.kind in kinds)
        return step if fits else None

    def operands(self, value: Value, kind: str) -> list[Value]:
        """Of its maker; none unless that is of the kind."""
        step = self.maker(value, kind)
        return step.inputs if step else []

    def either_way(self, value: Value, kind: str) -> list[tuple[Value, Value]]:
        """The two operands of its maker, in both orders."""
        pair = self.operands(value, kind)
        return [(pair[0], pair[1]), (pair[1], pair[0])] if pair else []

    def between(self, last: Step, inputs: Collection[Value]) -> list[Step]:
        """The steps from the inputs to the last one, in their order."""
        found, open_steps = {last}, [last]
        while open_steps:
            for value in open_steps.pop().inputs:
                step = self._makers.get(value)
                if step and value not in inputs and step not in found:
                    found.add(step)
                    open_steps.append(step)
        return sorted(found, key=lambda step: self._positions.get(step, len(self._positions)))

    def unscaled(self, value: Value) -> tuple[Value, float]:
        """The value as another one times a constant."""
        factor = 1.0
        while step := self.maker(value, "multiply", "divide"):
            x, y = step.inputs
            if step.op.kind == "multiply" and scalar(x) is not None:
                x, y = y, x
            number = scalar(y)
            if not number or x.shape != value.shape:
                break
            value, factor = x, factor * number if step.op.kind == "multiply" else factor / number
        return value, factor


def scalar(value: Value) -> float | None:
    if value.constant is None or value.dtype not in FLOATS or any(n != 1 for n in value.shape):
        return None
    return float(value.constant.load().item())
