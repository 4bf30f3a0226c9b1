"""Moves broadcasts past the element-wise steps that read them, which broadcast for free.

Exporters expand a mask to the square of the sequence and then compute on that. Afterwards the
arithmetic is on the small mask, and the square is never made.
"""

from __future__ import annotations

from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value, needed_for
from tilework.passes.services import Services


def postpone_expand(flow: Dataflow, services: Services) -> Dataflow:
    steps: list[Step] = []
    sources: dict[Value, Value] = {}
    for step in flow.steps:
        if isinstance(step.op, nodes.Attention):
            step.inputs[3:] = [sources.get(mask, mask) for mask in step.inputs[3:]]
        elif step.op.role is nodes.Role.ELEMENTWISE and any(x in sources for x in step.inputs):
            small = step.helper(
                step.op, [sources.get(x, x) for x in step.inputs], step.output.dtype
            )
            if small.output.shape == step.output.shape:
                step.inputs = small.inputs
            else:
                steps.append(small)
                step.op, step.inputs = nodes.Expand(step.output.shape), [small.output]
        if isinstance(step.op, nodes.Expand):
            sources[step.output] = sources.get(step.inputs[0], step.inputs[0])
        steps.append(step)
    return replace(flow, steps=needed_for(flow.outputs.values(), steps))
