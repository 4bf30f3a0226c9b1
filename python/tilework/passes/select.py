"""Asks each step's factory for a function, which fixes its method, kernel and packing."""

from __future__ import annotations

from tilework.errors import concerning
from tilework.graph.dataflow import Dataflow
from tilework.passes.context import Context


def select_functions(flow: Dataflow, context: Context) -> Dataflow:
    nominal = flow.nominal_sizes()
    for step in flow.steps:
        if not step.is_view:
            with concerning(step.label):
                step.function = context.backend(step.target).function(step, nominal)
    return flow
