"""Turns steps that depend on no input into constants."""

from __future__ import annotations

from dataclasses import replace

from tilework.graph.dataflow import Constant, Dataflow, Step, Value
from tilework.graph.dims import Sizes, product
from tilework.graph.dtypes import Array
from tilework.graph.extract import SMALL_CONSTANT
from tilework.passes.context import Context

# A longer chain is evaluated at once, which bounds recursion and repeated work.
_DEEPEST = 8


def fold(flow: Dataflow, context: Context) -> Dataflow:
    steps: list[Step] = []
    for step in flow.steps:
        sources = [value.constant for value in step.operands()]
        if step.output.is_static and all(sources):
            step.output.constant = _folded(step, [c for c in sources if c], context)
        else:
            steps.append(step)
    return replace(flow, steps=steps)


def _folded(step: Step, sources: list[Constant], context: Context) -> Constant:
    """Large results wait until they are packed, so that only one exists at a time."""

    # With an output of its own, the step forms no cycle with this constant.
    step = replace(step, outputs=[Value(step.output.shape, step.output.dtype)])

    def load() -> Array:
        # Each is copied because an accessor may refill one buffer for all of them.
        return context.evaluate(step, [source.load().copy() for source in sources])

    depth = 1 + max(source.depth for source in sources)
    if Sizes({})[product(step.output.shape)] <= SMALL_CONSTANT or depth > _DEEPEST:
        return Constant(load().view)
    return Constant(load, depth=depth)
