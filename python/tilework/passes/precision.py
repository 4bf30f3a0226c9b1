"""Stores tensors in 16 bits where they only pass from one willing matrix step to the next.

Everything else keeps its type: inputs and outputs, whatever reaches a softmax or a reduction,
arithmetic that no matrix step feeds (masks), and all that follows the last one (coordinates).
"""

from __future__ import annotations

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value
from tilework.graph.dtypes import FLOAT32, DType
from tilework.passes.context import Context

# Steps that may carry a narrow tensor between matrix steps.
_CARRIERS = (
    nodes.Activation,
    nodes.Binary,
    nodes.Concat,
    nodes.Pool,
    nodes.Resample,
    nodes.Reshape,
    nodes.Slice,
    nodes.Transpose,
)


def choose_storage(flow: Dataflow, context: Context) -> Dataflow:
    def narrow_type(step: Step) -> DType | None:
        if not step.is_matrix and not isinstance(step.op, _CARRIERS):
            return None
        if step.precision is not None or not step.hints.fast_math:
            return step.precision
        return context.backend(step.target).fast_math_storage

    # Backwards: the type that every reader of a value accepts, or None.
    accepted: dict[Value, DType | None] = dict.fromkeys(flow.outputs.values())

    def offer(value: Value, dtype: DType | None) -> None:
        accepted[value] = dtype if accepted.get(value, dtype) is dtype else None

    for step in reversed(flow.steps):
        dtype = narrow_type(step)
        onward = dtype if accepted.get(step.output) is dtype else None
        for value in step.operands():
            multiplied = step.is_matrix and value in step.inputs
            offer(value, dtype if multiplied else onward)
        for term in (step.epilogue.scale, step.epilogue.bias, step.epilogue.zero_point):
            if term is not None:
                offer(term, None)

    # Forwards: only what comes from a matrix step is narrowed.
    narrowed: set[Value] = set()
    for step in flow.steps:
        output, dtype = step.output, narrow_type(step)
        if step.is_view:
            output.storage = step.inputs[0].storage
        elif (
            dtype is not None
            and output.storage == FLOAT32
            and accepted.get(output) is dtype
            and (step.is_matrix or narrowed.issuperset(x for x in step.inputs if not x.constant))
        ):
            output.storage = dtype
        if output.storage != output.dtype:
            narrowed.add(output)
    return flow
