"""Keeps FP16 results in FP32 where more arithmetic follows, so that a chain of steps rounds once.

Squares, their sums and masks all pass 65504 on the way to a result that does not. Tensors between
products stay FP16, as do the outputs and whatever the graph itself casts to it.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value, needed_for
from tilework.graph.dtypes import FLOAT16, FLOAT32, FLOAT64
from tilework.graph.nodes import Role
from tilework.passes.services import Services


def widen_constant_halves(flow: Dataflow, services: Services) -> Dataflow:
    """For the steps that are about to be folded. The others must be recognised and fused first."""
    return _widened(flow, flow.varying())


def widen_halves(flow: Dataflow, services: Services) -> Dataflow:
    return _widened(flow, ())


def _widened(flow: Dataflow, spared: Container[Value]) -> Dataflow:
    if not any(step.outputs[0].dtype == FLOAT16 for step in flow.steps):
        return flow
    wanted = _wanted_wide(flow.steps)
    steps: list[Step] = []
    twins: dict[Value, Value] = {}
    for step in flow.steps:
        multiplies, carries = step.op.role is Role.PRODUCT, step.op.keeps_range
        halves = [y for y in step.outputs if y.dtype == FLOAT16 and y not in spared]
        too_large = bool(halves) and _has_weights_beyond_fp16(step)
        widens = too_large or not wanted.isdisjoint(halves)
        if multiplies or _computes(step) or (carries and widens):
            step.replace_operands(lambda x: twins.get(x, x))
        steps.append(step)
        carries_wide = carries and FLOAT32 in (x.dtype for x in step.inputs)
        if widens and (multiplies or _computes(step) or carries_wide):
            twins.update({half: Value(half.shape, FLOAT32) for half in halves})
            step.outputs = [twins.get(y, y) for y in step.outputs]
            if multiplies and not too_large:
                step.precision = FLOAT16  # Of its weights.
            for half in halves:  # For the readers that need FP16, if there are any.
                steps.append(step.helper(nodes.Cast(FLOAT16), [twins[half]], FLOAT16))
                steps[-1].outputs = [half]
    return replace(flow, steps=needed_for(flow.outputs.values(), steps))


def _wanted_wide(steps: Sequence[Step]) -> set[Value]:
    makers: dict[Value, Step] = {}  # Of the numbers, wherever they have moved since.
    for step in steps:
        maker = makers.get(step.inputs[0], step) if step.op.keeps_range else step
        makers.update(dict.fromkeys(step.outputs, maker))
    wanted: set[Value] = set()
    for step in reversed(steps):
        if _computes(step) or (step.op.keeps_range and not wanted.isdisjoint(step.outputs)):
            wanted.update(step.operands())
        elif step.op.role is Role.PRODUCT:
            for port, x in enumerate(step.operands()):
                is_wide = _is_power if port in step.op.factor_ports else _is_elementwise
                if x in makers and is_wide(makers[x]):
                    wanted.add(x)
    return wanted


def _computes(step: Step) -> bool:
    if isinstance(step.op, nodes.Cast):
        return step.op.to in (FLOAT32, FLOAT64)
    return step.op.role in (Role.ELEMENTWISE, Role.REDUCTION) and not step.op.keeps_range


def _has_weights_beyond_fp16(step: Step) -> bool:
    factors = (step.inputs[port] for port in step.op.factor_ports)
    weights = (x.constant for x in factors if x.constant and x.dtype == FLOAT32 and not x.blocks)
    return any(np.any(np.abs(each.load()) > np.finfo(FLOAT16).max) for each in weights)


def _is_elementwise(step: Step) -> bool:
    return step.op.role is Role.ELEMENTWISE


def _is_power(step: Step) -> bool:
    last = step.epilogue.activation or step.op
    squares = last.kind == "multiply" and step.inputs[0] is step.inputs[1]
    return squares or last.kind in ("square", "power", "exp")
