"""Makes one product of neighbours that multiply one input by constant weights.

That saves launches and barriers, and the input is read and converted once. The results become
slices of the whole, so products merge only where those cost no copy: queries, keys and values,
which attention reads where they lie, and the two factors of a gate (see `fuse_gates.py`).
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from tilework.graph import nodes
from tilework.graph.dataflow import Constant, Dataflow, Epilogue, Step, Value
from tilework.graph.derivations import can_join
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import FLOAT32
from tilework.passes.derive import accessor_of, joined, rows_of
from tilework.passes.emitter import Emitter
from tilework.passes.fuse_gates import can_gate
from tilework.passes.services import Services
from tilework.passes.strided_views import strided_views, strides_of

_Readers = Mapping[Value, Sequence[Step]]


def merge_products(flow: Dataflow, services: Services) -> Dataflow:
    readers, outputs = flow.readers(), set(flow.outputs.values())
    # With no other product between them, no result is made long before it is wanted.
    products = (step for step in flow.steps if step.op.role is nodes.Role.PRODUCT)
    groups = [
        group
        for _, neighbours in itertools.groupby(products, lambda step: step.inputs[0])
        for group in _groups(
            [s for s in neighbours if _can_merge(s) and s.output not in outputs], readers, services
        )
    ]
    merged = {step: group for group in _holding_weights_once(groups, flow) for step in group}
    steps: list[Step] = []
    for step in flow.steps:
        if step not in merged:
            steps.append(step)
        elif step is merged[step][0]:
            steps += _merged(merged[step])
    return replace(flow, steps=steps)


def _can_merge(step: Step) -> bool:
    if not isinstance(step.op, nodes.MatMul):
        return False
    weights, terms = step.inputs[1], step.epilogue
    return (
        len(weights.shape) == 2
        and 0 not in weights.shape
        and all(x.constant for x in step.operands() if x is not step.inputs[0])
        and not (step.inputs[0].constant or terms.residual or terms.zero_point or terms.numbers)
    )


def _groups(steps: Sequence[Step], readers: _Readers, services: Services) -> Iterator[list[Step]]:
    groups: list[tuple[Hashable, list[Step]]] = []
    for step in steps if len(steps) > 1 else ():
        gate = _gate_of(step, readers, services)
        if not (gate or _is_read_in_place(step, readers, services)):
            continue
        key = gate, step.hints, step.precision, step.output.dtype, step.epilogue.alpha
        fitting = (g for own, g in groups if own == key and _have_like_weights(g[0], step))
        if group := next(fitting, None):
            group.append(step)
        else:
            groups.append((key, [step]))
    for _, group in groups:
        activations = sum(step.epilogue.activation is not None for step in group)
        is_gate = _gate_of(group[0], readers, services) is not None
        if len(group) > 1 and activations == is_gate:
            yield group


def _gate_of(step: Step, readers: _Readers, services: Services) -> Step | None:
    match readers.get(step.output):
        case [reader] if reader.target == step.target and can_gate(reader, services):
            return reader
    return None


def _is_read_in_place(step: Step, readers: _Readers, services: Services) -> bool:
    *rows, column = strides_of(step.output)
    with_gaps = (*(2 * stride for stride in rows), column)
    return not step.epilogue.activation and bool(
        strided_views(step.output, with_gaps, readers, services)
    )


def _have_like_weights(*steps: Step) -> bool:
    return can_join([accessor_of(_rows(step)) for step in steps])


def _holding_weights_once(groups: Sequence[list[Step]], flow: Dataflow) -> list[list[Step]]:
    """Weights that several steps share must have the same company in all of them."""
    company = {s: tuple(each.inputs[1].constant for each in g) for g in groups for s in g}
    found: defaultdict[Constant | None, set[Hashable]] = defaultdict(set)
    for step in flow.steps:
        for x in step.inputs:
            found[x.constant].add(company.get(step))
    return [g for g in groups if all(len(found[weights]) == 1 for weights in company[g[0]])]


def _merged(group: Sequence[Step]) -> list[Step]:
    first, weights = group[0], joined([_rows(step) for step in group])
    assert weights is not None
    widths = Sizes({}).shape(step.output.shape[-1] for step in group)
    op = nodes.MatMul(transpose_b=True)
    whole = first.helper(op, [first.inputs[0], weights], first.output.dtype)
    whole.origins = tuple(dict.fromkeys(name for step in group for name in step.origins))
    whole.notes = list(dict.fromkeys(note for step in group for note in step.notes))
    whole.epilogue = Epilogue(
        first.epilogue.alpha,
        _side_by_side([step.epilogue.scale for step in group], widths, 1.0),
        _side_by_side([step.epilogue.bias for step in group], widths, -0.0),
    )
    steps, last = [whole], len(whole.output.shape) - 1
    for step, start, width in zip(group, itertools.accumulate((0, *widths)), widths, strict=False):
        emit = Emitter(step, steps)
        part = emit.slice(whole.output, {last: nodes.Span(start, width)})
        if step.epilogue.activation:
            emit(step.epilogue.activation, part)
        steps[-1].outputs = step.outputs
    return steps


def _rows(step: Step) -> Value:
    rows = rows_of(step)
    assert rows is not None
    return rows


def _side_by_side(
    vectors: Sequence[Value | None], widths: Sequence[int], neutral: float
) -> Value | None:
    if not any(vectors):
        return None
    parts = zip((x.constant if x else None for x in vectors), widths, strict=True)
    numbers = np.concatenate([x.load().copy() if x else np.full(n, neutral) for x, n in parts])
    return Value(numbers.shape, FLOAT32, Constant(numbers.astype(FLOAT32).view))
