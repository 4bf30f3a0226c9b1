"""Stores tensors in 16 bits where they only pass from one willing matrix step to the next.

Everything else keeps its type: inputs and outputs, whatever reaches a softmax, a norm or a
reduction, arithmetic that no matrix step feeds (masks), and all that follows the last one
(coordinates).

A target that has to copy each FP32 operand of a product is more eager. There, attention counts as
a matrix step, as does a norm for its result, and neither a shortcut nor an FP32 tensor on the way
keeps an operand wide, nor do statistics that scale it. If another reader does, a product in FP16
reads a copy: its kernel cannot tell whether the operand may be rounded.
"""

from __future__ import annotations

from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value
from tilework.graph.dtypes import FLOAT16, FLOAT32, DType, is_float
from tilework.graph.hints import Hints
from tilework.passes.services import Services


def choose_storage(flow: Dataflow, services: Services) -> Dataflow:
    def is_eager(step: Step) -> bool:
        backend = services.backend(step.target)
        return (step.precision or backend.fast_math_storage) in backend.copies_operands_to

    def is_source(step: Step) -> bool:
        """Whether its result may be narrow whatever its operands are."""
        also = isinstance(step.op, (nodes.Attention, nodes.Normalize))
        return step.is_matrix or (also and is_eager(step))

    def narrow_type(step: Step) -> DType | None:
        return allowed_type(step) if is_source(step) or step.op.carries_narrow else None

    def allowed_type(step: Step) -> DType | None:
        if step.precision is not None or not step.hints.fast_math:
            return step.precision
        return services.backend(step.target).fast_math_storage

    # Backwards: the type that every reader of a value accepts, or None.
    accepted: dict[Value, DType | None] = dict.fromkeys(flow.outputs.values())

    def offer(value: Value, dtype: DType | None) -> None:
        accepted[value] = dtype if accepted.get(value, dtype) is dtype else None

    for step in reversed(flow.steps):
        dtype, residual = narrow_type(step), step.epilogue.residual
        onward = dtype if accepted.get(step.outputs[0]) is dtype else None
        for port, value in enumerate(step.inputs):
            if step.op.carries_narrow:
                offer(value, onward)
            else:
                offer(value, dtype if port in step.op.factor_ports else None)
        indifferent = step.is_matrix and dtype is not None and is_eager(step)
        if residual and (onward is not None or not indifferent):
            offer(residual, onward)
        for term in (step.epilogue.scale, step.epilogue.bias, step.epilogue.zero_point):
            if term is not None:
                offer(term, None)

    # Forwards: only what comes from a willing matrix step, through willing carriers, is narrowed.
    carried: set[Value] = set()
    statistics: set[Value] = set()  # Of carried values. They stay wide.
    halves: dict[Value, Value | None] = {}  # Of those that FP16 could hold, any copy that does.
    steps: list[Step] = []
    for step in flow.steps:
        output, dtype = step.outputs[0], narrow_type(step)
        if (
            dtype is FLOAT16
            and _is_gemm(step)
            and is_eager(step)
            and (x := step.inputs[0]) in halves
        ):
            step.inputs[0] = halves[x] = halves[x] or _copy_in_fp16(x, step.target, steps)
        steps.append(step)
        variables = {x for x in step.inputs if not x.constant and is_float(x.dtype)}
        is_derived = all(x in carried or x in statistics for x in variables)
        if not (is_source(step) or (is_derived and not (variables and variables <= statistics))):
            dtype = None
        reduces = step.op.role is nodes.Role.REDUCTION or not statistics.isdisjoint(variables)
        if (
            dtype is None
            and is_derived
            and reduces
            and allowed_type(step) is not None
            and is_eager(step)
        ):
            statistics.update(step.outputs)
        if step.is_view:
            output.storage = step.inputs[0].storage
        elif dtype is not None and output.storage == FLOAT32 and accepted.get(output) is dtype:
            output.storage = dtype
        if output.storage != output.dtype or (dtype is not None and is_eager(step)):
            carried.add(output)
            if dtype is FLOAT16 and output.storage == FLOAT32:
                halves[output] = None
    return replace(flow, steps=steps)


def _is_gemm(step: Step) -> bool:
    is_depthwise = isinstance(step.op, nodes.Conv) and step.inputs[1].shape[1] == 1
    return step.is_matrix and not is_depthwise


def _copy_in_fp16(x: Value, target: str, steps: list[Step]) -> Value:
    copy = x.twin(None)
    copy.storage = FLOAT16
    steps.append(Step(nodes.Cast(x.dtype), [x], [copy], (), Hints(target), Hints()))
    return copy
