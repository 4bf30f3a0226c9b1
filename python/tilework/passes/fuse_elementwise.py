"""Joins element-wise steps into formulas, whose inner results never reach memory.

A step joins a formula if nothing else reads its result, and that lies as the formula's does. The
bits are those of the separate steps, but that no inner result is narrowed.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Epilogue, Step, Value
from tilework.graph.dtypes import FLOAT16, FLOAT32
from tilework.graph.formulas import as_formula, is_arithmetic
from tilework.passes.services import Services

_MAPS = (nodes.Map("sin"), nodes.Map("cos"), nodes.Map("atan"))  # Only formulas vectorise these.


def fuse_elementwise(flow: Dataflow, services: Services) -> Dataflow:
    groups: dict[Step, list[Step]] = {}  # By the last step of each.
    # For each value, the last steps of its readers' groups. None stands for any other use.
    readers: defaultdict[Value, set[Step | None]] = defaultdict(set)
    readers.update({y: {None} for y in flow.outputs.values()})
    for step in reversed(flow.steps):
        last = None
        if _is_term(step) and services.backend(step.target).has_formulas:
            last = next(iter(readers[step.output])) if len(readers[step.output]) == 1 else None
            if last is None or not _may_stay_wide(step.output) or not _fits([step, *groups[last]]):
                last = step
            groups.setdefault(last, []).insert(0, step)
        for x in step.operands():
            readers[x].add(last)

    inner, nominal = (
        {step for group in groups.values() for step in group[:-1]},
        flow.nominal_sizes(),
    )
    for last, group in groups.items():
        if len(group) > 1 or last.op in _MAPS:
            last.op, last.inputs = as_formula(group)
            last.epilogue, last.notes = Epilogue(), [note for s in group for note in s.notes]
            last.origins = tuple(dict.fromkeys(name for s in group for name in s.origins))
            last.choice = services.backend(last.target).choose(last, nominal)
    return replace(flow, steps=[step for step in flow.steps if step not in inner])


def _is_term(step: Step) -> bool:
    has_form = (
        step.inputs[0].lies_in(step.output.order) if step.op in _MAPS else is_arithmetic(step)
    )
    return has_form and all(_holds_floats(x) for x in (*step.operands(), step.output))


def _holds_floats(x: Value) -> bool:
    return x.dtype in (FLOAT32, FLOAT16) and not x.quantization


def _may_stay_wide(x: Value) -> bool:
    """A float16 tensor must be rounded, while one that was narrowed need not be."""
    return FLOAT32 in (x.dtype, x.storage)


def _fits(group: Sequence[Step]) -> bool:
    y, result = group[0].output, group[-1].output
    if y.shape != result.shape or not y.lies_in(result.order):
        return False
    formula, inputs = as_formula(group)
    layouts = {_layout(x, len(y.shape)) for x in (*inputs, result)}
    return (
        len(inputs) + len(formula.terms) <= nodes.Formula.most_values
        and len(layouts) <= nodes.Formula.most_layouts
    )


def _layout(x: Value, rank: int) -> tuple[object, ...]:
    """What decides its strides once it is broadcast."""
    return tuple(
        (axis + rank - len(x.shape), x.shape[axis]) for axis in x.order if x.shape[axis] != 1
    )
