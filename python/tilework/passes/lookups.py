"""Gathers of whole rows from a matrix, such as embeddings, and the products that are tied to them.

A tie may span stages and bodies, so it is found among all the flows of a model.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.block_derivations import Rounding
from tilework.graph.dataflow import Choice, Dataflow, Step, Value
from tilework.graph.derivations import derived
from tilework.graph.dtypes import BFLOAT16, FLOAT16, FLOATS
from tilework.graph.weights import Lazy, stored_type
from tilework.passes.derive import accessor_of


def lookup_axis(step: Step) -> int | None:
    """The axis of a matrix of floats that the step picks along, if the other ends its result."""
    if not (isinstance(step.op, nodes.Gather) and step.inputs[0].dtype in FLOATS):
        return None
    return step.op.how.lookup_axis(*(x.shape for x in step.inputs))


def lookup_of(step: Step, axis: int) -> nodes.Gather:
    return nodes.Gather(nodes.Indexing.of_lookup(step.inputs[1].shape, axis))


def tie_blocks(flows: Iterable[Dataflow]) -> None:
    """A lookup takes a product's blocks if they differ from its own only in what they permit."""
    steps = _steps(flows)
    factors = (step.inputs[1] for step in steps if isinstance(step.op, nodes.MatMul))
    multiplied: dict[Lazy, Value] = {x.blocks: x for x in factors if x.blocks}
    reasons = {x.blocks.scheme.rounds_by for x in multiplied.values() if x.blocks}
    for step in steps:
        if lookup_axis(step) is not None and (table := step.inputs[0].blocks):
            twins = (multiplied.get(derived(Rounding(reason), table)) for reason in reasons)
            if tied := next(filter(None, twins), None):
                step.inputs[0] = Value(tied.shape, tied.dtype, tied.constant)


def tie_packed(flows: Iterable[Dataflow]) -> None:
    """A lookup on the CPU reads the floats that a product there has packed, if they are as exact
    as its own hints ask. This follows the choice of kernels."""
    on_cpu = [step for step in _steps(flows) if step.target == "cpu"]
    products: dict[Hashable, Choice] = {
        (part.inputs[1].constant, 0 if part.op.transpose_b else 1): part.chosen
        for step in on_cpu
        for part in step.parts
        if isinstance(part.op, nodes.MatMul) and part.inputs[1].constant and not part.on_integers
    }
    for step in on_cpu:
        if (axis := lookup_axis(step)) is None or step.inputs[0].blocks:
            continue
        table, indices = step.inputs
        product = products.get((table.constant, axis))
        if not (product and indices.lies_in(tuple(range(len(indices.shape))))):
            continue
        permitted = [table.dtype, stored_type(accessor_of(table))]
        permitted += [FLOAT16] * (step.precision is not None) + [BFLOAT16] * bool(
            step.hints.fast_math
        )
        if product.precision in permitted:
            step.choice = replace(product, kernel="gather from packed", method="packed", cost=0)
            step.notes.append("reads the weights that a product has packed")


def _steps(flows: Iterable[Dataflow]) -> list[Step]:
    return [step for flow in flows for inner in flow.with_bodies() for step in inner.steps]
