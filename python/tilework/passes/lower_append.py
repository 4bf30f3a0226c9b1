"""An `Append` that has not become a cache is a gather from the new rows, a zero and the past."""

from __future__ import annotations

from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value
from tilework.graph.dims import Dim
from tilework.graph.dtypes import BOOL, INT64
from tilework.passes.emitter import Emitter
from tilework.passes.merge_equal import merge_equal
from tilework.passes.services import Services


def lower_append(flow: Dataflow, services: Services) -> Dataflow:
    if not any(isinstance(step.op, nodes.Append) for step in flow.steps):
        return flow
    steps: list[Step] = []
    for step in flow.steps:
        if isinstance(step.op, nodes.Append):
            _gather(Emitter(step, steps), step.op.size, *step.inputs)
            steps[-1].outputs = step.outputs
        else:
            steps.append(step)
    return merge_equal(replace(flow, steps=steps), services)


def _gather(emit: Emitter, size: Dim, past: Value, new: Value, starts: Value) -> None:
    """The past comes last, so that a start which overstates it is an index out of range."""

    def apply(function: str, *operands: Value) -> Value:
        return emit(nodes.Map(function), *operands, dtype=BOOL if function == "less" else INT64)

    batch, heads, length, features = new.shape
    slots, count, in_past = (
        emit(nodes.Range(start, 1, n), dtype=INT64)
        for start, n in ((0, size), (length, 1), (length + 1, size))
    )
    in_new = apply("minimum", apply("subtract", slots, starts), count)
    rows = emit.reshape(
        apply("where", apply("less", slots, starts), in_past, in_new), (batch, 1, size, 1)
    )
    rows = emit(nodes.Expand((batch, heads, size, 1)), rows, dtype=INT64)
    zero = emit(nodes.Expand((batch, heads, 1, features)), emit.scalar(0, new.dtype))
    source = emit.concat([new, zero, past], 2)
    emit(nodes.Gather(nodes.Indexing.of_tuples(source.shape, rows.shape, 2)), source, rows)
