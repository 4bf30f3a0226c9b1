"""Moves a step into the one that reads its result, which then never exists whole in memory."""

from __future__ import annotations

from dataclasses import replace

from tilework.graph.dataflow import Dataflow, Step, Value
from tilework.passes.services import Services


def fuse_producers(flow: Dataflow, services: Services) -> Dataflow:
    uses, nominal = flow.uses(), flow.nominal_sizes()
    makers: dict[Value, Step] = {}
    for step in flow.steps:
        x = next(iter(step.inputs), None)
        maker = makers.get(x) if x and uses[x] == 1 else None
        same_target = maker is not None and maker.target == step.target
        if maker and same_target and services.backend(step.target).absorbs(step, maker, nominal):
            step.producer = maker
            maker.notes.append("computed in pieces by the step that reads it")
        if len(step.outputs) == 1 and not step.producer:
            makers[step.output] = step
    absorbed = {step.producer for step in flow.steps}
    return replace(flow, steps=[step for step in flow.steps if step not in absorbed])
