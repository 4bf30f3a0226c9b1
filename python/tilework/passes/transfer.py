"""Puts each tensor in the memory of the step that makes it, and copies it where a reader is not.

Inputs and outputs are the host's. A constant is never copied in a run: each memory holds its own.
A tensor that a device would only round for fast math is rounded on its way, which halves its bytes.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from functools import partial

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value
from tilework.graph.dtypes import FLOAT32, DType
from tilework.graph.hints import Hints
from tilework.passes.services import Services


def transfer(flow: Dataflow, services: Services) -> Dataflow:
    steps: list[Step] = []
    twins: dict[tuple[Value, Hashable], Value] = {}
    targets: dict[Hashable, str] = {}  # One that works in each memory.
    nominal, narrow = flow.nominal_sizes(), _narrow_types(flow, services)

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
        if memory and value.storage == FLOAT32:
            step.output.storage = narrow.get((value, memory)) or FLOAT32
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


def _narrow_types(flow: Dataflow, services: Services) -> dict[tuple[Value, Hashable], DType | None]:
    """The type that all of a value's readers in a memory round it to, or None."""
    types: dict[tuple[Value, Hashable], DType | None] = {}
    for step in (step for step in flow.steps if not step.is_view):
        backend = services.backend(step.target)
        rounds = step.chosen.precision is backend.fast_math_storage
        for port, value in enumerate(step.operands()):
            key, is_factor = (value, backend.memory), port in step.op.factor_ports
            is_narrow = rounds and is_factor and types.get(key, True) is not None
            types[key] = backend.fast_math_storage if is_narrow else None
    return types
