"""Spells out a rotary embedding for a target that has no kernel for it."""

from __future__ import annotations

from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value
from tilework.passes.emitter import Emitter
from tilework.passes.services import Services


def lower_rotary(flow: Dataflow, services: Services) -> Dataflow:
    steps: list[Step] = []
    for step in flow.steps:
        if isinstance(step.op, nodes.Rotary) and services.backend(step.target).refusal(step):
            _spell_out(Emitter(step, steps), step.op, *step.inputs)
            steps[-1].outputs = step.outputs
        else:
            steps.append(step)
    return replace(flow, steps=steps)


def _spell_out(emit: Emitter, op: nodes.Rotary, x: Value, cos: Value, sin: Value) -> None:
    (*rows, features), width, last = x.shape, cos.shape[-1], len(x.shape) - 1
    turning = emit.slice(x, {last: nodes.Span(0, width)})
    axis, pairs = (last + 1, (width // 2, 2)) if op.interleaved else (last, (2, width // 2))
    paired = emit.reshape(turning, (*rows, *pairs))
    a, b = (emit.slice(paired, {axis: nodes.Span(side, 1)}) for side in range(2))
    turned = emit.concat([emit(nodes.Activation("linear", -1.0, -0.0), b), a], axis)
    multiply = nodes.Binary("multiply")
    terms = emit(multiply, turning, cos), emit(multiply, emit.reshape(turned, turning.shape), sin)
    y = emit(nodes.Binary("add"), *terms)
    if width != features:
        emit.concat([y, emit.slice(x, {last: nodes.Span(width, features - width)})], last)
