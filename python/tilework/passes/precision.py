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

from dataclasses import dataclass, replace

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value
from tilework.graph.dtypes import FLOAT16, FLOAT32, DType, is_float
from tilework.graph.hints import Hints
from tilework.passes.services import Services


@dataclass
class _Rules:
    """What a step's hints and its target allow."""

    services: Services

    def allowed_type(self, step: Step) -> DType | None:
        if step.precision is not None or not step.hints.fast_math:
            return step.precision
        return self.services.backend(step.target).fast_math_storage

    def is_eager(self, step: Step) -> bool:
        backend = self.services.backend(step.target)
        return (step.precision or backend.fast_math_storage) in backend.copies_operands_to

    def is_source(self, step: Step) -> bool:
        """Whether its result may be narrow whatever its operands are."""
        also = isinstance(step.op, (nodes.Attention, nodes.Normalize))
        return step.is_matrix or (also and self.is_eager(step))

    def narrow_type(self, step: Step) -> DType | None:
        return self.allowed_type(step) if self.is_source(step) or step.op.carries_narrow else None


def choose_storage(flow: Dataflow, services: Services) -> Dataflow:
    """Only what comes from a willing matrix step, through willing carriers, is narrowed."""
    rules = _Rules(services)
    accepted = _accepted_types(flow, rules)
    carried: set[Value] = set()
    statistics: set[Value] = set()  # Of carried values. They stay wide.
    halves: dict[Value, Value | None] = {}  # Of those that FP16 could hold, any copy that does.
    steps: list[Step] = []
    for step in flow.steps:
        output, dtype, is_eager = step.outputs[0], rules.narrow_type(step), rules.is_eager(step)
        if dtype is FLOAT16 and is_eager and _is_gemm(step) and (x := step.inputs[0]) in halves:
            step.inputs[0] = halves[x] = halves[x] or _copy_in_fp16(x, step.target, steps)
        steps.append(step)

        variables = {x for x in step.inputs if not x.constant and is_float(x.dtype)}
        read_statistics = variables & statistics
        is_derived = variables - read_statistics <= carried
        reads_only_statistics = bool(variables) and variables == read_statistics
        if not rules.is_source(step) and (reads_only_statistics or not is_derived):
            dtype = None
        summarises = is_derived and (read_statistics or step.op.role is nodes.Role.REDUCTION)
        if summarises and dtype is None and is_eager and rules.allowed_type(step) is not None:
            statistics.update(step.outputs)

        if step.is_view:
            output.storage = step.inputs[0].storage
        elif dtype is not None and output.storage == FLOAT32 and accepted.get(output) is dtype:
            output.storage = dtype
        if output.storage != output.dtype or (dtype is not None and is_eager):
            carried.add(output)
            if dtype is FLOAT16 and output.storage == FLOAT32:
                halves[output] = None
    return replace(flow, steps=steps)


def _accepted_types(flow: Dataflow, rules: _Rules) -> dict[Value, DType | None]:
    """For each value, the narrow type that all its readers accept."""
    accepted: dict[Value, DType | None] = dict.fromkeys(flow.outputs.values())

    def offer(value: Value, dtype: DType | None) -> None:
        accepted[value] = dtype if accepted.get(value, dtype) is dtype else None

    for step in reversed(flow.steps):
        dtype, residual = rules.narrow_type(step), step.epilogue.residual
        onward = dtype if accepted.get(step.outputs[0]) is dtype else None
        for port, value in enumerate(step.inputs):
            if step.op.carries_narrow:
                offer(value, onward)
            else:
                offer(value, dtype if port in step.op.factor_ports else None)
        indifferent = step.is_matrix and dtype is not None and rules.is_eager(step)
        if residual and (onward is not None or not indifferent):
            offer(residual, onward)
        for name, term in step.epilogue.operands().items():
            if name != "residual":
                offer(term, None)
    return accepted


def _is_gemm(step: Step) -> bool:
    is_depthwise = isinstance(step.op, nodes.Conv) and step.inputs[1].shape[1] == 1
    return step.is_matrix and not is_depthwise


def _copy_in_fp16(x: Value, target: str, steps: list[Step]) -> Value:
    copy = x.twin(None)
    copy.storage = FLOAT16
    steps.append(Step(nodes.Cast(x.dtype), [x], [copy], (), Hints(target), Hints()))
    return copy
