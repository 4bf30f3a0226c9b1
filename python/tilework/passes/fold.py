"""Turns steps that depend on no input into constants."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace

from tilework.graph.dataflow import Constant, Dataflow, Epilogue, Step, Value
from tilework.graph.dims import Sizes, product
from tilework.graph.dtypes import Array
from tilework.graph.weights import SMALL_CONSTANT
from tilework.passes.services import Services

# More steps than this are evaluated at once, which bounds recursion and repeated loading.
_MOST_PENDING = 8


def fold(flow: Dataflow, services: Services) -> Dataflow:
    steps: list[Step] = []
    made: dict[Hashable, list[Constant]] = {}  # Equal steps share results, and so their packing.
    for step in flow.steps:
        sources = [value.constant for value in step.operands() if value.constant]
        if (
            len(sources) < len(list(step.operands()))
            or not step.op.folds
            or not all(y.is_static for y in step.outputs)
            or step.op.size_names()
        ):
            steps.append(step)
            continue
        key = (step.op, step.outputs[0].dtype, *sources) if step.epilogue == Epilogue() else step
        if key not in made:
            made[key] = _folded(step, sources, services)
        for result, constant in zip(step.outputs, made[key], strict=True):
            result.constant = constant
    return replace(flow, steps=steps)


def _folded(step: Step, sources: list[Constant], services: Services) -> list[Constant]:
    """A large result waits until it is packed, so that only one exists at a time."""

    # With outputs of its own, the step forms no cycle with these constants.
    step = replace(step, outputs=[Value(y.shape, y.dtype) for y in step.outputs])

    def results() -> Sequence[Array]:
        # Each is copied because an accessor may refill one buffer for all of them.
        arrays = {source: source.load().copy() for source in dict.fromkeys(sources)}
        return services.evaluate(step, [arrays[source] for source in sources])

    pending = 1 + sum(source.pending for source in set(sources))
    large = len(step.outputs) == 1 and Sizes({})[product(step.output.shape)] > SMALL_CONSTANT
    if large and pending <= _MOST_PENDING:
        return [Constant(lambda: results()[0], pending=pending)]
    return [Constant(result.view) for result in results()]
