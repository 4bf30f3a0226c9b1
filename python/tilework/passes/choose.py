"""Asks each step's back end for its choice of method, kernel and weight format."""

from __future__ import annotations

from tilework.errors import concerning
from tilework.graph.dataflow import Dataflow
from tilework.passes.services import Services


def choose_kernels(flow: Dataflow, services: Services) -> Dataflow:
    nominal = flow.nominal_sizes()
    for step in flow.steps:
        if not step.is_view:
            with concerning(step.label):
                step.choice = services.backend(step.target).choose(step, nominal)
    return flow
