"""A product of two dequantised tensors becomes one of their integers, scaled in the epilogue."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value, needed_for
from tilework.graph.dims import product
from tilework.graph.dtypes import BYTES, FLOAT32, INT8
from tilework.passes.emitter import Emitter
from tilework.passes.services import Services

# No sum of this many products of centred bytes overflows 32 bits.
_DEEPEST = 2**31 // 255**2


class _Quantized(NamedTuple):
    integers: Value
    scale: Value
    zero_point: Value


def integer_products(flow: Dataflow, services: Services) -> Dataflow:
    steps: list[Step] = []
    makers: dict[Value, Step] = {}
    for step in flow.steps:
        emit = Emitter(step, steps)
        if isinstance(step.op, nodes.IntegerProduct):
            step.op = step.op.product
            _use_integers(emit, *step.inputs)
        elif step.is_matrix and services.backend(step.target).multiplies_integers:
            a, b = (_behind(x, makers, emit) for x in step.inputs)
            if a and b and _suits(step, a, b):
                scales = emit(nodes.Binary("multiply"), a.scale, b.scale, dtype=FLOAT32)
                channels = (step.output.shape[1 if isinstance(step.op, nodes.Conv) else -1],)
                scales = emit.reshape(scales, (product(scales.shape),))
                step.epilogue.scale = emit(nodes.Expand(channels), scales, dtype=FLOAT32)
                _use_integers(emit, a.integers, b.integers, a.zero_point, b.zero_point)
        makers.update(dict.fromkeys(step.outputs, step))
        steps.append(step)
    return replace(flow, steps=needed_for(flow.outputs.values(), steps))


def _behind(value: Value, makers: Mapping[Value, Step], emit: Emitter) -> _Quantized | None:
    """What the value was dequantised from, seen through the same views."""
    views: list[Step] = []
    while (step := makers.get(value)) and step.is_view:
        views.append(step)
        value = step.inputs[0]
    if not step or not isinstance(step.op, nodes.Dequantize) or step.inputs[0].dtype not in BYTES:
        return None
    integers, *terms = step.inputs
    for view in reversed(views):
        for i, term in enumerate(terms):
            if term.shape and not isinstance(view.op, nodes.Transpose):
                return None
            if term.shape:
                ranked = emit.reshape(
                    term, (1,) * (len(integers.shape) - len(term.shape)) + term.shape
                )
                terms[i] = emit(view.op, ranked, dtype=FLOAT32)
        integers = emit(view.op, integers, dtype=integers.dtype)
    return _Quantized(integers, *terms)


def _suits(step: Step, a: _Quantized, b: _Quantized) -> bool:
    """Only the weights may have several scales: one for each channel of the result."""
    if isinstance(step.op, nodes.MatMul):
        axis, depth = -2 if step.op.transpose_b else -1, a.integers.shape[-1]
    else:
        axis, depth = -len(b.integers.shape), product(b.integers.shape[1:])
    others = (size for i, size in enumerate(b.scale.shape, -len(b.scale.shape)) if i != axis)
    return (
        not (a.scale.shape or a.zero_point.shape)
        and all(size == 1 for size in others)
        and isinstance(depth, int)
        and depth <= _DEEPEST
    )


def _use_integers(emit: Emitter, a: Value, b: Value, a_zero: Value, b_zero: Value) -> None:
    """The weights are centred. They still fit int8 if their zero point was their type's middle."""
    middle = 0 if b.dtype == INT8 else 128
    symmetric = b_zero.constant is not None and bool((b_zero.constant.load() == middle).all())
    if b.dtype != INT8 or not symmetric:
        wide = emit(nodes.Cast(FLOAT32), b, dtype=FLOAT32)
        b = emit(nodes.Binary("subtract"), wide, b_zero, dtype=FLOAT32)
        b = emit(nodes.Cast(INT8), b, dtype=INT8) if symmetric else b
    emit.source.inputs, emit.source.epilogue.zero_point = [a, b], a_zero
