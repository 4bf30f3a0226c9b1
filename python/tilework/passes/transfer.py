"""Puts each tensor in the memory of the step that makes it, and copies it where a reader is not.

Inputs and outputs are the host's. A constant is never copied in a run: each memory holds its own.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from functools import partial

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value
from tilework.graph.hints import Hints
from tilework.passes.services import Services


def transfer(flow: Dataflow, services: Services) -> Dataflow:
    steps: list[Step] = []
    twins: dict[tuple[Value, Hashable], Value] = {}
    targets: dict[Hashable, str] = {}  # One that works in each memory.
    nominal = flow.nominal_sizes()

    def moved(value: Value, memory: Hashable) -> Value:
        """Unless it is a constant, one end is the host."""
        if value.memory is memory:
            return value
        if (value, memory) not in twins:
            twins[value, memory] = value.twin(memory) if value.constant else copied(value, memory)
        return twins[value, memory]

    def copied(value: Value, memory: Hashable) -> Value:
        target = targets[memory or value.memory]
        op = nodes.Transfer(to_device=memory is not None)
        step = Step(op, [value], [value.twin(memory)], (), Hints(target), Hints())
        step.choice = services.backend(target).choose(step, nominal)
        steps.append(step)
        return step.output

    def held_in(memory: Hashable, value: Value) -> Value:
        direct = value.constant or value.memory is memory
        return moved(value if direct else moved(value, None), memory)

    for step in flow.steps:
        if step.is_view:
            step.output.memory = step.inputs[0].memory
        else:
            memory = services.backend(step.target).memory
            for result in step.outputs:
                result.memory = memory
            targets[memory] = step.target
            step.replace_operands(partial(held_in, memory))
        steps.append(step)
    outputs = {name: held_in(None, value) for name, value in flow.outputs.items()}
    return replace(flow, outputs=outputs, steps=steps)
