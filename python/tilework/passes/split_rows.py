"""Keeps apart the leading axes that a model joins into rows for one product, as Gemm needs.

The two reshapes round such a product would hide from it the residual, the activation or the slice
that follows.
"""

from __future__ import annotations

from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, needed_for
from tilework.passes.recognize.search import Search
from tilework.passes.services import Services


def split_rows(flow: Dataflow, services: Services) -> Dataflow:
    search, steps = Search(flow), []
    for step in flow.steps:
        search.add(step)
        steps.append(step)
        product = search.source(step.inputs[0]) if isinstance(step.op, nodes.Reshape) else None
        if not product or not isinstance(product.op, nodes.MatMul) or product.epilogue.residual:
            continue
        rows, weights = product.inputs
        if (len(rows.shape), len(weights.shape), search.uses[product.output]) != (2, 2, 1):
            continue
        for x in search.operands(rows, "reshape"):
            keeps_features = len(x.shape) > 2 and x.shape[-1] == rows.shape[-1]
            if keeps_features and step.output.shape == (*x.shape[:-1], product.output.shape[-1]):
                origins = product.origins + step.origins
                steps[-1] = replace(
                    product, inputs=[x, weights], outputs=step.outputs, origins=origins
                )
    return replace(flow, steps=needed_for(flow.outputs.values(), steps))
