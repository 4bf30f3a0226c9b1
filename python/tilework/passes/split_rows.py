"""Keeps apart the leading axes that a model joins into rows for one product, as Gemm needs.

The two reshapes round such a product would hide from it the residual, the activation or the slice
that follows.
"""

from __future__ import annotations

from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, needed_for
from tilework.passes.emitter import Emitter
from tilework.passes.recognize.search import Search
from tilework.passes.services import Services


def split_rows(flow: Dataflow, services: Services) -> Dataflow:
    search = Search(flow)
    steps: list[Step] = []
    for step in flow.steps:
        search.add(step)
        product = _product_split_by(step, search)
        joined = product and search.maker(product.inputs[0], "reshape")
        if product and joined:
            rows, weights = product.inputs
            shape = (*step.output.shape[:-1], rows.shape[-1])
            inputs = [Emitter(joined, steps).reshape(joined.inputs[0], shape), weights]
            origins = product.origins + step.origins
            steps.append(replace(product, inputs=inputs, outputs=step.outputs, origins=origins))
        else:
            steps.append(step)
    return replace(flow, steps=needed_for(flow.outputs.values(), steps))


def _product_split_by(step: Step, search: Search) -> Step | None:
    """A product of two matrices, if the step makes several axes of its rows and nothing else."""
    product = search.source(step.inputs[0]) if isinstance(step.op, nodes.Reshape) else None
    if not product or not isinstance(product.op, nodes.MatMul) or product.epilogue.residual:
        return None
    sums, shape = product.output, step.output.shape
    splits = len(sums.shape) == 2 < len(shape) and shape[-1] == sums.shape[-1] != 0
    return product if splits and search.uses[sums] == 1 else None
