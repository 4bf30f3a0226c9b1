"""Turns steps that depend on no input into constants."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.dataflow import Constant, Dataflow, Epilogue, Step, Value
from tilework.graph.dims import Sizes, product
from tilework.graph.dtypes import Array
from tilework.graph.extract import SMALL_CONSTANT
from tilework.passes.context import Context

# More steps than this are evaluated at once, which bounds recursion and repeated loading.
_MOST_PENDING = 8
_LOWERED_LATER = (nodes.Dequantize, nodes.IntegerProduct, nodes.Quantize)


def fold(flow: Dataflow, context: Context) -> Dataflow:
    steps: list[Step] = []
    made: dict[Hashable, Constant] = {}  # Equal steps share a result, and so its packed form.
    for step in flow.steps:
        sources = [value.constant for value in step.operands() if value.constant]
        if (
            not step.output.is_static
            or step.op.size_names()
            or isinstance(step.op, _LOWERED_LATER)
            or len(sources) < len(list(step.operands()))
        ):
            steps.append(step)
            continue
        key = (step.op, step.output.dtype, *sources) if step.epilogue == Epilogue() else step
        if key not in made:
            made[key] = _folded(step, sources, context)
        step.output.constant = made[key]
    return replace(flow, steps=steps)


def _folded(step: Step, sources: list[Constant], context: Context) -> Constant:
    """Large results wait until they are packed, so that only one exists at a time."""

    # With an output of its own, the step forms no cycle with this constant.
    step = replace(step, outputs=[Value(step.output.shape, step.output.dtype)])

    def load() -> Array:
        # Each is copied because an accessor may refill one buffer for all of them.
        arrays = {source: source.load().copy() for source in dict.fromkeys(sources)}
        return context.evaluate(step, [arrays[source] for source in sources])

    pending = 1 + sum(source.pending for source in set(sources))
    if Sizes({})[product(step.output.shape)] <= SMALL_CONSTANT or pending > _MOST_PENDING:
        return Constant(load().view)
    return Constant(load, pending=pending)
