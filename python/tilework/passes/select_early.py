"""Moves a slice or a gather of rows up through the steps that treat each row alone.

So the products before it that nothing else reads make only the rows that are wanted. With
`logits[:, -1]`, a decoder runs its head and its last MLP for one position.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value
from tilework.graph.dims import Dim, Shape, matching_runs
from tilework.passes.emitter import Emitter
from tilework.passes.services import Services

_ELEMENTWISE = nodes.Activation, nodes.Binary, nodes.Cast, nodes.Map
_MOVEMENTS = nodes.Reshape, nodes.Slice, nodes.Transpose
_BY_ROWS = *_ELEMENTWISE, *_MOVEMENTS, nodes.MatMul, nodes.Normalize


def select_early(flow: Dataflow, services: Services) -> Dataflow:
    uses, tail = flow.uses(), _tail(flow)
    makers = {y: step for step in flow.steps for y in step.outputs}
    order = {step: position for position, step in enumerate(flow.steps)}
    moved: set[Step] = set()
    replacements: dict[Step, list[Step]] = {}
    for step in flow.steps:
        if (axis := _selected_axis(step, step in tail)) is not None:
            region = _region(step, axis, makers, uses)
            if any(each.is_matrix for each in region):
                ordered = {each: region[each] for each in sorted(region, key=order.__getitem__)}
                replacements[step] = _selecting_first(step, ordered)
                moved.update(region)
                del makers[step.output]
    steps = [s for step in flow.steps if step not in moved for s in replacements.get(step, [step])]
    return replace(flow, steps=steps)


def _tail(flow: Dataflow) -> set[Step]:
    """The steps after which nothing mixes rows."""
    tail: set[Step] = set()
    mixed: set[Value] = set()
    for step in reversed(flow.steps):
        if mixed.isdisjoint(step.outputs):
            tail.add(step)
        if not (step in tail and isinstance(step.op, _BY_ROWS)):
            mixed.update(step.operands())
    return tail


def _selected_axis(step: Step, is_in_tail: bool) -> int | None:
    """The one axis along which it takes fewer elements than there are."""
    if isinstance(step.op, nodes.Slice):
        spans = enumerate(zip(step.op.spans, step.inputs[0].shape, strict=True))
        cut = [axis for axis, (span, size) in spans if span != nodes.Span(0, size)]
        is_smaller = step.output.shape != step.inputs[0].shape
        return cut[0] if len(cut) == 1 and is_smaller else None
    if not isinstance(step.op, nodes.Gather) or len(step.op.how.indexed) != 1:
        return None
    (data, indices), [axis] = (x.shape for x in step.inputs), step.op.how.indexed
    if len(indices) > 1 or step.op.how != nodes.Indexing.of_slices(data, indices, axis):
        return None
    count, rows = next(iter(indices), 1), data[axis]
    if isinstance(count, int) and isinstance(rows, int):
        return axis if count < rows else None
    # Within a model, a gather often repeats rows. At its end, one picks the results of interest.
    return axis if count == 1 or is_in_tail else None


def _region(
    selection: Step, axis: int, makers: Mapping[Value, Step], uses: Counter[Value]
) -> dict[Step, int]:
    """The steps that serve the selection alone, with the axis of each one's result that it cuts."""
    region: dict[Step, int] = {}
    wanted: defaultdict[Value, list[int]] = defaultdict(list)
    pending = [(selection.inputs[0], axis)]
    for value, own in pending:
        wanted[value].append(own)
        step = makers.get(value)
        if not step or wanted[value] != [own] * uses[value] or step.target != selection.target:
            continue
        if operands := _axes_of_operands(step, own):
            region[step] = own
            pending += operands
    return region


def _axes_of_operands(step: Step, axis: int) -> list[tuple[Value, int]]:
    """The operands that run along the result's axis, and by which of theirs. There are none if the
    step mixes elements along it."""
    if not isinstance(step.op, _BY_ROWS):
        return []
    op, x, shape = step.op, step.inputs[0], step.output.shape
    if isinstance(op, nodes.Transpose):
        return [(x, op.perm[axis])]
    if isinstance(op, nodes.Reshape):
        return [(x, own) for own in _same_axis(x.shape, shape, axis)]
    if isinstance(op, nodes.Slice):
        return [(x, axis)] if op.spans[axis] == nodes.Span(0, x.shape[axis]) else []
    if isinstance(op, nodes.MatMul):
        weights = step.inputs[1]
        is_apart = weights not in (x, step.epilogue.residual)
        by_rows, operands = is_apart and len(weights.shape) == 2 and axis < len(shape) - 1, [x]
    elif isinstance(op, nodes.Normalize):
        by_rows, operands = axis != op.axis, [x]
    else:
        by_rows, operands = True, step.inputs
    operands = [*operands, *filter(None, [step.epilogue.residual])]
    aligned = ((x, axis + len(x.shape) - len(shape)) for x in operands)
    found = [(x, own) for x, own in aligned if own >= 0 and x.shape[own] != 1]
    # An operand of another dynamic size may or may not broadcast.
    agree = all(x.shape[own] == shape[axis] for x, own in found)
    return found if by_rows and agree else []


def _same_axis(old: Shape, new: Shape, axis: int) -> Iterator[int]:
    """The old one, if a reshape leaves the axis as it is."""
    for olds, news in matching_runs(old, new):
        long = [own for own in olds if old[own] != 1]
        if axis in news and len(long) == 1 and old[long[0]] == new[axis]:
            yield long[0]


def _selecting_first(selection: Step, region: Mapping[Step, int]) -> list[Step]:
    steps: list[Step] = []
    emit, op = Emitter(selection, steps), selection.op
    cut: dict[tuple[Value, int], Value] = {}
    last, last_axis = list(region.items())[-1]

    def selected(x: Value, axis: int) -> Value:
        if isinstance(op, nodes.Slice):
            return emit.slice(x, {axis: op.spans[last_axis]})
        indices = emit.reshape(selection.inputs[1], selection.inputs[1].shape or (1,))
        how = nodes.Indexing.of_slices(x.shape, indices.shape, axis)
        return emit(nodes.Gather(how), x, indices, dtype=x.dtype)

    for step, axis in region.items():
        operands = {x: x for x in step.operands()}
        for x, own in _axes_of_operands(step, axis):
            operands[x] = cut[x, own] = cut.get((x, own)) or selected(x, own)
            count: Dim = operands[x].shape[own]
        step.replace_operands(operands.__getitem__)
        y = step.output
        cut[y, axis] = Value((*y.shape[:axis], count, *y.shape[axis + 1 :]), y.dtype)
        step.outputs = [cut[y, axis]]
        if isinstance(step.op, nodes.Reshape):
            step.op = nodes.Reshape(step.output.shape)
        elif isinstance(step.op, nodes.Slice):
            spans = step.op.spans
            step.op = nodes.Slice((*spans[:axis], nodes.Span(0, count), *spans[axis + 1 :]))
        steps.append(step)
    selection.op, selection.inputs = nodes.Reshape(selection.output.shape), [last.output]
    return [*steps, selection]
