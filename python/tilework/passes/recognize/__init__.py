"""Finds the operators that exporters spell out, and puts each back as one step."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from tilework.graph.checks import Checks
from tilework.graph.dataflow import Dataflow, Step, needed_for
from tilework.passes.recognize.activations import gated_activation, mish
from tilework.passes.recognize.attention import attention
from tilework.passes.recognize.groups import repeated_heads
from tilework.passes.recognize.log_softmax import log_of_exponentials
from tilework.passes.recognize.normalization import normalization, upcast_normalization
from tilework.passes.recognize.positions import always_true
from tilework.passes.recognize.rotary import partial_rotary, rotary
from tilework.passes.recognize.search import Found, Missed, Search
from tilework.passes.services import Services

# It may append helper steps.
_Pattern = Callable[[Step, Search, list[Step]], Found | Missed | None]


def simplify(flow: Dataflow, services: Services) -> Dataflow:
    """For patterns of any dtype. It runs before lowering, while all types look alike."""
    return _rewritten(flow, log_of_exponentials, always_true)


def recognize(flow: Dataflow, services: Services) -> Dataflow:
    patterns = (
        gated_activation,
        mish,
        normalization,
        upcast_normalization,
        rotary,
        partial_rotary,
        attention,
    )
    return _rewritten(_rewritten(flow, *patterns), repeated_heads)


def _rewritten(flow: Dataflow, *patterns: _Pattern) -> Dataflow:
    """The last step of a pattern takes its place. Those that nothing else reads then drop out."""
    search, conditions = Search(flow), dict(flow.conditions)
    steps: list[Step] = []
    for step in flow.steps:
        for pattern in patterns:
            helpers: list[Step] = []
            found = pattern(step, search, helpers)
            if isinstance(found, Found):
                read = [*found.inputs, *(x for helper in helpers for x in helper.inputs)]
                parts = search.between(step, read)
                if all(part.target == step.target for part in parts):
                    check = Checks()
                    found.op.shapes([x.shape for x in found.inputs], check)
                    conditions.update(dict.fromkeys(check.deferred, step.label))
                    step.op, step.inputs = found.op, found.inputs
                    step.origins = tuple(dict.fromkeys(n for p in parts for n in p.origins))
                    steps += helpers
                    break
                found = Missed(step, f"{found.op.kind} not fused: its nodes differ in target")
            if found and found.note not in found.step.notes:
                found.step.notes.append(found.note)
        search.add(step)
        steps.append(step)
    return replace(flow, steps=needed_for(flow.outputs.values(), steps), conditions=conditions)
