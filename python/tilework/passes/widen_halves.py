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
from tilework.passes.context import Context

_ELEMENTWISE = (nodes.Activation, nodes.Binary, nodes.Map)
_COMBINING = (nodes.Normalize, nodes.Pool, nodes.Reduce, nodes.Scan, nodes.Softmax)
_MOVING = (nodes.Concat, nodes.Expand, nodes.Pad, nodes.Reshape, nodes.Slice, nodes.Transpose)
_PRODUCTS = (nodes.Attention, nodes.Conv, nodes.MatMul)
_MASK_PORT = 3


def widen_constant_halves(flow: Dataflow, context: Context) -> Dataflow:
    """For the steps that are about to be folded. The others must be recognised and fused first."""
    varying = set(flow.inputs.values())
    for step in flow.steps:
        if not varying.isdisjoint(step.operands()):
            varying.add(step.output)
    return _widened(flow, varying)


def widen_halves(flow: Dataflow, context: Context) -> Dataflow:
    return _widened(flow, ())


def _widened(flow: Dataflow, spared: Container[Value]) -> Dataflow:
    if not any(step.output.dtype == FLOAT16 for step in flow.steps):
        return flow
    wanted = _wanted_wide(flow.steps)
    steps: list[Step] = []
    twins: dict[Value, Value] = {}
    for step in flow.steps:
        half, computes = step.output, _computes(step) or isinstance(step.op, _PRODUCTS)
        too_large = half not in spared and _has_weights_beyond_fp16(step)
        may_widen = too_large or (half in wanted and half not in spared)
        if computes or (may_widen and _carries(step)):
            step.replace_operands(lambda x: twins.get(x, x))
        steps.append(step)
        holds_more = computes or (_carries(step) and FLOAT32 in (x.dtype for x in step.inputs))
        if half.dtype == FLOAT16 and may_widen and holds_more:
            twins[half] = Value(half.shape, FLOAT32)
            step.outputs = [twins[half]]
            if isinstance(step.op, _PRODUCTS) and not too_large:
                step.precision = FLOAT16  # Of its weights.
            # For the readers that need FP16, if there are any.
            steps.append(step.helper(nodes.Cast(FLOAT16), step.outputs, FLOAT16))
            steps[-1].outputs = [half]
    return replace(flow, steps=needed_for(flow.outputs.values(), steps))


def _wanted_wide(steps: Sequence[Step]) -> set[Value]:
    makers: dict[Value, Step] = {}  # Of the numbers, wherever they have moved since.
    for step in steps:
        makers[step.output] = makers.get(step.inputs[0], step) if _carries(step) else step
    wanted: set[Value] = set()
    for step in reversed(steps):
        if _computes(step) or (_carries(step) and step.output in wanted):
            wanted.update(step.operands())
        elif isinstance(step.op, _PRODUCTS):
            added = (x for x in (*step.inputs[_MASK_PORT:], step.epilogue.residual) if x in makers)
            wanted.update(x for x in added if isinstance(makers[x].op, _ELEMENTWISE))
            wanted.update(x for x in step.inputs if x in makers and _is_power(makers[x]))
    return wanted


def _carries(step: Step) -> bool:
    """Whether its result is too large just where an operand is."""
    op = step.op
    return isinstance(op, (*_MOVING, nodes.Resample)) or op.kind == "max_pool2d"


def _computes(step: Step) -> bool:
    if isinstance(step.op, nodes.Cast):
        return step.op.to in (FLOAT32, FLOAT64)
    return isinstance(step.op, (*_ELEMENTWISE, *_COMBINING)) and not _carries(step)


def _has_weights_beyond_fp16(step: Step) -> bool:
    if not isinstance(step.op, _PRODUCTS) or step.output.dtype != FLOAT16:
        return False
    weights = (x.constant for x in step.inputs[:_MASK_PORT] if x.constant and x.dtype == FLOAT32)
    return any(np.any(np.abs(each.load()) > np.finfo(FLOAT16).max) for each in weights)


def _is_power(step: Step) -> bool:
    last = step.epilogue.activation or step.op
    squares = last.kind == "multiply" and step.inputs[0] is step.inputs[1]
    return squares or last.kind in ("square", "power", "exp")
