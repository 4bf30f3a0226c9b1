"""Holds an inner quantised tensor in the bytes that its target multiplies, signed or not.

Its zero point moves by 128 with it, so it stands for the same numbers. Each product would otherwise
convert its rows.
"""

from __future__ import annotations

import numpy as np

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value
from tilework.graph.dtypes import BYTES
from tilework.passes.emitter import Emitter
from tilework.passes.lower_quantization import fixed_quantization
from tilework.passes.services import Services


def match_signedness(flow: Dataflow, services: Services) -> Dataflow:
    uses = flow.uses()
    for conversions in _runs_of_conversions(flow):
        first = conversions[0]
        wanted, own = services.backend(first.target).multiplied_bytes, first.output.dtype
        if wanted is None or wanted == own or not isinstance(first.op, nodes.Quantize):
            continue
        makers = [step for step in conversions if isinstance(step.op, nodes.Quantize)]
        is_inner = sum(uses[step.output] for step in makers) == len(conversions) - len(makers)
        is_alike = all(step.output.dtype == own for step in makers)
        if is_inner and is_alike and all(map(fixed_quantization, conversions)):
            for step in conversions:
                _move_zero_point(step, np.iinfo(wanted).min - np.iinfo(own).min)
            for step in makers:
                step.op, step.output.dtype = nodes.Quantize(wanted), wanted
                step.output.storage = wanted
    return flow


def _runs_of_conversions(flow: Dataflow) -> list[list[Step]]:
    """Only views part a run's steps. They change together, or a copy would come between them."""
    runs: list[list[Step]] = []
    run_of: dict[Value, list[Step]] = {}
    for step in flow.steps:
        if isinstance(step.op, (nodes.Quantize, nodes.Dequantize)):
            if (run := run_of.get(step.inputs[0])) is None:
                runs.append(run := [])
            run.append(step)
            run_of[step.output] = run
        elif step.is_view and step.inputs[0] in run_of and step.output.dtype not in BYTES:
            run_of[step.output] = run_of[step.inputs[0]]
    return runs


def _move_zero_point(step: Step, by: int) -> None:
    zero_point = step.inputs[2].constant
    assert zero_point is not None
    step.inputs[2] = Emitter(step, []).scalar(float(zero_point.load()) + by)
