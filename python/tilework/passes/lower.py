"""Spells out the builder's composite nodes in the few operations that back ends implement.

Weights are never rewritten here. Batch norm, for one, becomes a scale and a shift whose factors
are steps themselves: folded if they are constant, and run each time if they are not.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Epilogue, Step, Value, needed_for
from tilework.graph.dims import Dim, product
from tilework.graph.dtypes import FLOAT32, FLOATS
from tilework.passes.emitter import Emitter
from tilework.passes.lower_conv_transpose import lower_conv_transpose
from tilework.passes.lower_reduce import lower_reduce
from tilework.passes.lower_resample import lower_resample
from tilework.passes.services import Services


def lower(flow: Dataflow, services: Services) -> Dataflow:
    steps: list[Step] = []
    replaced: dict[Value, Value] = {}
    for step in flow.steps:
        step.inputs = [replaced.get(value, value) for value in step.inputs]
        if isinstance(step.op, nodes.Concat):
            step.inputs = [x for x in step.inputs if x.shape[step.op.axis] != 0] or step.inputs
        if _changes_nothing(step):
            replaced[step.output] = step.inputs[0]
        elif rule := _RULES.get(type(step.op)):
            results = rule(Emitter(step, steps), step.op, *step.inputs)
            replaced.update(zip(step.outputs, results, strict=True))
        else:
            steps.append(step)
    outputs = {name: replaced.get(value, value) for name, value in flow.outputs.items()}
    return replace(flow, outputs=outputs, steps=needed_for(outputs.values(), steps))


def _changes_nothing(step: Step) -> bool:
    op = step.op
    if isinstance(op, nodes.Slice):
        return op.spans == tuple(nodes.Span(0, size) for size in step.inputs[0].shape)
    if isinstance(op, nodes.Pad):
        return all(pair == (0, 0) for pair in op.widths)
    if not isinstance(op, (nodes.Cast, nodes.Concat, nodes.Expand, nodes.Reshape)):
        return False
    return (step.inputs[0].shape, step.inputs[0].dtype) == (step.output.shape, step.output.dtype)


def _conv(emit: Emitter, op: nodes.Conv, x: Value, w: Value, *bias: Value) -> list[Value]:
    return [emit(op, x, w, epilogue=emit.bias(*bias))]


def _matmul(emit: Emitter, op: nodes.Op, a: Value, b: Value, *zero_points: Value) -> list[Value]:
    if len(a.shape) == 1:
        a = emit.reshape(a, (1, *a.shape))
    if len(b.shape) == 1:
        b = emit.reshape(b, (*b.shape, 1))
    return [emit.reshape(emit(op, a, b, *zero_points), emit.source.output.shape)]


def _fully_connected(
    emit: Emitter, op: nodes.FullyConnected, x: Value, w: Value, *bias: Value
) -> list[Value]:
    if op.flattens(x.shape, w.shape):
        if op.layout == "NHWC":
            x = emit.transpose(x, (0, 2, 3, 1))
        x = emit.reshape(x, (x.shape[0], product(x.shape[1:])))
    elif len(x.shape) == 1:
        x = emit.reshape(x, (1, *x.shape))
    epilogue = replace(emit.bias(*bias), activation=op.activation)
    y = emit(nodes.MatMul(transpose_b=not op.transposed), x, w, epilogue=epilogue)
    return [emit.reshape(y, emit.source.output.shape)]


def _gemm(emit: Emitter, op: nodes.Gemm, a: Value, b: Value, *c: Value) -> list[Value]:
    if len(a.shape) == 1:
        a = emit.reshape(a, (1, *a.shape))
    elif op.transpose_a:
        rank = len(a.shape)
        a = emit.transpose(a, (*range(rank - 2), rank - 1, rank - 2))
    epilogue = Epilogue()
    if c and op.beta == 1 and c[0].shape == emit.source.output.shape[-1:]:
        epilogue = emit.bias(*c)
    elif c and op.beta != 0:
        epilogue = Epilogue(beta=op.beta, residual=c[0])
    epilogue = replace(epilogue, alpha=op.alpha, activation=op.activation)
    y = emit(nodes.MatMul(op.transpose_b), a, b, epilogue=epilogue)
    return [emit.reshape(y, emit.source.output.shape)]


def _batch_norm(emit: Emitter, op: nodes.BatchNorm, x: Value, *parameters: Value) -> list[Value]:
    mean, var, scale, bias = parameters

    def exactly(function: str, a: Value, b: Value) -> Value:
        return emit(nodes.Binary(function), a, b, dtype=FLOAT32)

    deviation = emit(
        nodes.Activation("sqrt"), exactly("add", var, emit.scalar(op.eps)), dtype=FLOAT32
    )
    factor = exactly("divide", scale, deviation)
    shift = exactly("subtract", bias, exactly("multiply", mean, factor))
    along_channels = (*factor.shape, *[1] * (len(x.shape) - 2))
    scaled = emit(nodes.Binary("multiply"), x, emit.reshape(factor, along_channels))
    return [emit(nodes.Binary("add"), scaled, emit.reshape(shift, along_channels))]


def _binary(emit: Emitter, op: nodes.Binary, a: Value, b: Value) -> list[Value]:
    return [emit(op if emit.source.output.dtype in FLOATS else nodes.Map(op.function), a, b)]


def _scatter(
    emit: Emitter, op: nodes.Scatter, x: Value, indices: Value, updates: Value
) -> list[Value]:
    dtype = emit.source.output.dtype
    return [
        emit(
            op, x, indices, updates if updates.dtype == dtype else emit(nodes.Cast(dtype), updates)
        )
    ]


def _split(emit: Emitter, op: nodes.Split, x: Value) -> list[Value]:
    parts = []
    start: Dim = 0
    for size in op.sizes:
        parts.append(emit.slice(x, {op.axis: nodes.Span(start, size)}))
        start += size
    return parts


_RULES: dict[type[nodes.Op], Callable[..., list[Value]]] = {
    nodes.Conv: _conv,
    nodes.ConvTranspose: lower_conv_transpose,
    nodes.MatMul: _matmul,
    nodes.IntegerProduct: _matmul,
    nodes.FullyConnected: _fully_connected,
    nodes.Gemm: _gemm,
    nodes.BatchNorm: _batch_norm,
    nodes.Binary: _binary,
    nodes.Reduce: lower_reduce,
    nodes.Resample: lower_resample,
    nodes.Scatter: _scatter,
    nodes.Split: _split,
}
