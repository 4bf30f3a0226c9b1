"""Makes a graph its own reference: FP32 throughout, on the CPU, whatever its types and hints."""

from __future__ import annotations

from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.dataflow import Constant, Dataflow
from tilework.graph.dtypes import FLOAT16, FLOAT32
from tilework.graph.hints import Hints
from tilework.passes.services import Services


def widen(flow: Dataflow, services: Services) -> Dataflow:
    values = [*flow.inputs.values(), *flow.outputs.values()]
    for step in flow.steps:
        step.hints, step.explicit = Hints("cpu", "auto", False), Hints()
        step.precision = None
        if isinstance(step.op, nodes.Cast) and step.op.to == FLOAT16:
            step.op = replace(step.op, to=FLOAT32)
        values += step.inputs + step.outputs
    for value in values:
        if value.blocks:  # Without them, no product rounds its other operand.
            value.constant = value.constant and Constant(value.constant.load)
        if value.dtype == FLOAT16:
            value.dtype = value.storage = FLOAT32
            value.constant = value.constant and _widened(value.constant)
    return flow


def _widened(constant: Constant) -> Constant:
    return Constant(lambda: constant.load().astype(FLOAT32))
