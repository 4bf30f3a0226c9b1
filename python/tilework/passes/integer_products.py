"""A product of two dequantised tensors becomes one of their integers, scaled in the epilogue."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tilework.graph import nodes
from tilework.graph.dataflow import Constant, Dataflow, Step, Value, needed_for
from tilework.graph.dims import Sizes, product
from tilework.graph.dtypes import BYTES, FLOAT32, INT8
from tilework.passes.emitter import Emitter
from tilework.passes.services import Services

# No sum of this many products of centred bytes overflows 32 bits.
_DEEPEST = 2**31 // 255**2
_COPIES = nodes.Pad, nodes.Slice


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
            a, b = (_behind(x, makers, emit, services) for x in step.inputs)
            if a and b and _suits(step, a, b):
                scales = emit(nodes.Binary("multiply"), a.scale, b.scale, dtype=FLOAT32)
                channels = (step.output.shape[1 if isinstance(step.op, nodes.Conv) else -1],)
                scales = emit.reshape(scales, (product(scales.shape),))
                step.epilogue.scale = emit(nodes.Expand(channels), scales, dtype=FLOAT32)
                _use_integers(emit, a.integers, b.integers, a.zero_point, b.zero_point)
        makers.update(dict.fromkeys(step.outputs, step))
        steps.append(step)
    return replace(flow, steps=needed_for(flow.outputs.values(), steps))


def _behind(
    value: Value, makers: Mapping[Value, Step], emit: Emitter, services: Services
) -> _Quantized | None:
    """What the value was dequantised from, moved in the same ways."""
    moves: list[Step] = []
    while (step := makers.get(value)) and (step.is_view or isinstance(step.op, _COPIES)):
        moves.insert(0, step)
        value = step.inputs[0]
    if not step or not isinstance(step.op, nodes.Dequantize) or step.inputs[0].dtype not in BYTES:
        return None
    integers, *terms = step.inputs
    are_scalars = not any(term.shape for term in terms)
    if all(isinstance(m.op, nodes.Transpose) or (m.is_view and are_scalars) for m in moves):
        terms = [_transposed(term, moves, emit) for term in terms]
    elif not (terms := _terms_after(moves, step, services)):
        return None
    for move in moves:
        fills = (emit.scalar(0, integers.dtype) for _ in move.inputs[1:])
        integers = emit(move.op, integers, *fills, dtype=integers.dtype)
    return _Quantized(integers, *terms)


def _transposed(term: Value, moves: Sequence[Step], emit: Emitter) -> Value:
    for move in moves if term.shape else ():
        rank = len(move.output.shape)
        ranked = emit.reshape(term, (1,) * (rank - len(term.shape)) + term.shape)
        term = emit(move.op, ranked, dtype=FLOAT32)
    return term


def _terms_after(moves: Sequence[Step], conversion: Step, services: Services) -> list[Value]:
    """The scale and the zero point of constant weights, such as a transposed convolution's, are
    moved as the weights are. There are none if any padding remains."""
    integers, *terms = conversion.inputs
    if not integers.constant or any(m.op.size_names() for m in moves):
        return []
    moved: list[Value] = []
    for term in terms:
        if not term.constant:
            return []
        numbers = np.broadcast_to(term.constant.load(), Sizes({}).shape(integers.shape)).copy()
        for move in moves:
            fills = (np.array(np.nan, FLOAT32) for _ in move.inputs[1:])
            [numbers] = services.evaluate(move, [numbers, *fills])
        if np.isnan(numbers).any() or not numbers.size:
            return []
        for axis in range(numbers.ndim):
            if (numbers == (first := numbers.take([0], axis))).all():
                numbers = first
        moved.append(Value(numbers.shape, FLOAT32, Constant(numbers.view)))
    return moved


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
