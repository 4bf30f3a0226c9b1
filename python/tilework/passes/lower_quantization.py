"""Spells out as arithmetic each conversion that a back end has no better way to do."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value
from tilework.graph.dtypes import BOOL, BYTES, FLOAT32
from tilework.graph.quantization import GREATEST_SCALE, LEAST_SCALE, Quantization
from tilework.passes.emitter import Emitter
from tilework.passes.services import Services


def lower_quantization(flow: Dataflow, services: Services) -> Dataflow:
    steps: list[Step] = []
    varying = flow.varying()  # All else is about to be folded.
    for step in flow.steps:
        if isinstance(step.op, (nodes.Quantize, nodes.Dequantize)):
            native = step.output in varying and services.backend(step.target).multiplies_integers
            emit, (x, scale, zero_point) = Emitter(step, steps), step.inputs
            if isinstance(step.op, nodes.Quantize):
                if not native or step.op.to not in BYTES or scale.shape or zero_point.shape:
                    step.inputs = [_rounded(emit, x, scale, zero_point)]
                    step.op = nodes.Cast(step.op.to)
            elif not native or fixed_quantization(step) is None:
                centred = emit(nodes.Binary("subtract"), emit(nodes.Cast(FLOAT32), x), zero_point)
                step.op, step.inputs = nodes.Binary("multiply"), [centred, scale]
        steps.append(step)
    return replace(flow, steps=steps)


def fixed_quantization(step: Step) -> Quantization | None:
    """That of a conversion, if it is one by which bytes can be held."""
    x, scale, zero_point = step.inputs
    dtype = step.output.dtype if isinstance(step.op, nodes.Quantize) else x.dtype
    if (
        dtype not in BYTES
        or scale.shape
        or zero_point.shape
        or not (scale.constant and zero_point.constant)
    ):
        return None
    unit, zero, limits = (
        float(scale.constant.load()),
        float(zero_point.constant.load()),
        np.iinfo(dtype),
    )
    valid = (
        LEAST_SCALE <= unit <= GREATEST_SCALE
        and zero.is_integer()
        and limits.min <= zero <= limits.max
    )
    return Quantization(unit, int(zero)) if valid else None


def _rounded(emit: Emitter, x: Value, scale: Value, zero_point: Value) -> Value:
    limits = np.iinfo(emit.source.output.dtype)
    x = emit(
        nodes.Map("round"), emit(nodes.Binary("divide"), x, scale, dtype=FLOAT32), dtype=FLOAT32
    )
    # NaN becomes the zero point, as in the kernels that quantise.
    is_number = emit(nodes.Map("equal"), x, x, dtype=BOOL)
    x = emit(nodes.Map("where"), is_number, x, emit.scalar(0), dtype=FLOAT32)
    x = emit(nodes.Binary("add"), x, zero_point, dtype=FLOAT32)
    return emit(nodes.Activation("lu_bounded_relu", limits.max, limits.min), x, dtype=FLOAT32)
