"""Spares an instance norm between convolutions its two changes of layout.

Convolutions hold channels last, and a norm wants its axis innermost. So one step takes each
channel's statistics where the pixels lie, and element-wise steps apply them.
"""

from __future__ import annotations

from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value
from tilework.graph.dtypes import FLOAT32
from tilework.passes.emitter import Emitter
from tilework.passes.services import Services


def channel_moments(flow: Dataflow, services: Services) -> Dataflow:
    steps: list[Step] = []
    channels_last: set[Value] = set()
    for step in flow.steps:
        op, y = step.op, step.outputs[0]
        images = [x for x in step.inputs if x in channels_last and x.shape[:1] == y.shape[:1]]
        if images and isinstance(op, nodes.Normalize) and _is_instance_norm(step, op):
            moments = step.helper(nodes.ChannelMoments(op.eps), images, FLOAT32)
            steps.append(moments)
            mean, factor = moments.outputs
            deviation = Emitter(step, steps)(nodes.Binary("subtract"), *images, mean)
            step.op, step.inputs = nodes.Binary("multiply"), [deviation, factor]
        if isinstance(op, nodes.Conv) or any(_keeps_layout(step, x) for x in images):
            channels_last.add(y)
        steps.append(step)
    return replace(flow, steps=steps)


def _is_instance_norm(step: Step, op: nodes.Normalize) -> bool:
    in_fp32 = step.weight_type == FLOAT32 and step.target == "cpu"
    return in_fp32 and op.centre and (op.axis, len(step.output.shape)) == (2, 3)


def _keeps_layout(step: Step, x: Value) -> bool:
    if isinstance(step.op, nodes.Reshape):
        return x.shape[:2] == step.output.shape[:2]
    kinds = nodes.Role.ELEMENTWISE, nodes.Role.COPY
    return step.op.role in kinds or isinstance(step.op, (nodes.Pool, nodes.Resample))
