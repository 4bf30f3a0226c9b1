"""Settles each step's target. One that its target lacks runs on the CPU, with a note."""

from __future__ import annotations

from dataclasses import replace

from tilework.errors import UnsupportedError, concerning
from tilework.graph.dataflow import Dataflow, Step
from tilework.passes.services import Services


def place(flow: Dataflow, services: Services) -> Dataflow:
    for step in flow.steps:
        with concerning(step.label):
            settle(step, services)
    return flow


def settle(step: Step, services: Services) -> None:
    if reason := services.backend(step.target).refusal(step):
        if services.backend("cpu").refusal(step):
            raise UnsupportedError(reason)
        step.notes.append(f"not on {step.target}: {reason}")
        step.hints = replace(step.hints, target="cpu")
