"""Settles each step's target. One that its target lacks runs on the CPU, with a note."""

from __future__ import annotations

from dataclasses import replace

from tilework.errors import UnsupportedError, concerning, printable
from tilework.graph.dataflow import Dataflow, Step
from tilework.notices import LOG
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
        LOG.info(
            "%s runs on the CPU, and not on %s: %s", printable(step.label), step.target, reason
        )
        step.hints = replace(step.hints, target="cpu")
