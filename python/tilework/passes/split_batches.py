"""Keeps apart the batch axes that a model joins for its products, as PyTorch's `bmm` needs.

Joining sequences and heads costs a copy of each operand, spreads over both whatever only one of
them has, and hides attention behind reshapes. So the steps round such a product, which treat each
batch alone, run on the separate axes instead.
"""

from __future__ import annotations

import itertools
import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.arguments import MAX_RANK
from tilework.graph.dataflow import Dataflow, Epilogue, Step, Value, needed_for
from tilework.graph.dims import Shape
from tilework.passes.emitter import Emitter
from tilework.passes.services import Services

_ELEMENTWISE = (nodes.Activation, nodes.Binary, nodes.Cast, nodes.Map)


def split_batches(flow: Dataflow, services: Services) -> Dataflow:
    splits = dict(_splits(flow.steps))
    if not splits:
        return flow
    steps: list[Step] = []
    sources: dict[Value, Value] = {}  # Of reshapes, so that no tensor is joined to be split again.
    apart: dict[Value, Value] = {}  # The results of the steps that have been split.
    replaced: dict[Value, Value] = {}
    for step in flow.steps:
        step.replace_operands(lambda x: replaced.get(x, x))
        if batches := splits.get(step):
            emit, rank = Emitter(step, steps), len(step.output.shape)
            operands = [
                emit.reshape(sources.get(x, x), _split(x.shape, batches))
                if len(x.shape) == rank
                else x
                for x in step.inputs
            ]
            apart[step.output] = emit(_with_more_axes(step.op, len(batches) - 1), *operands)
            step.op, step.inputs = nodes.Reshape(step.output.shape), [step.output]
        if isinstance(step.op, nodes.Reshape):
            [x] = step.inputs = [apart.get(x, x) for x in step.inputs]
            sources[step.output] = sources.get(x, x)
            if x.shape == step.output.shape:
                replaced[step.output] = x
        steps.append(step)
    outputs = {name: replaced.get(value, value) for name, value in flow.outputs.items()}
    return replace(flow, outputs=outputs, steps=needed_for(outputs.values(), steps))


def _split(shape: Shape, batches: Shape) -> Shape:
    return (*((1,) * len(batches) if shape[0] == 1 else batches), *shape[1:])


def _splits(steps: Sequence[Step]) -> Iterator[tuple[Step, Shape]]:
    """The steps to split, each with the sizes that its first axis stands for."""
    reshaped: defaultdict[Value, list[Shape]] = defaultdict(list)  # From these shapes, or to them.
    for step in steps:
        if isinstance(step.op, nodes.Reshape):
            reshaped[step.output].append(step.inputs[0].shape)
            reshaped[step.inputs[0]].append(step.output.shape)
    for region in _regions(steps):
        joined, *rest = region[0].output.shape
        values = (x for step in region for x in (*_batched_inputs(step), step.output))
        prefixes = (_prefix(shape, joined) for x in values for shape in reshaped[x])
        batches = next((p for p in prefixes if 1 < len(p) <= MAX_RANK - len(rest)), None)
        if batches and any(isinstance(step.op, (nodes.MatMul, nodes.Softmax)) for step in region):
            yield from ((step, batches) for step in region)


def _prefix(shape: Shape, elements: object) -> Shape:
    """The first axes that have that many elements together, if any do."""
    counts = list(itertools.accumulate(shape, operator.mul))
    return shape[: counts.index(elements) + 1] if elements in counts else ()


def _regions(steps: Sequence[Step]) -> Iterator[list[Step]]:
    """The steps that treat each batch alone, in groups that pass their batches to one another."""
    makers = {step.output: step for step in steps if _treats_batches_alone(step)}
    neighbours: dict[Step, list[Step]] = {step: [] for step in makers.values()}
    for step in makers.values():
        for maker in (makers[x] for x in _batched_inputs(step) if x in makers):
            neighbours[step].append(maker)
            neighbours[maker].append(step)
    seen: set[Step] = set()
    for first in (step for step in neighbours if step not in seen):
        region = [first]
        seen.add(first)
        for step in region:  # It grows on the way.
            found = [other for other in dict.fromkeys(neighbours[step]) if other not in seen]
            seen.update(found)
            region.extend(found)
        yield region


def _batched_inputs(step: Step) -> list[Value]:
    shape = step.output.shape
    return [x for x in step.inputs if len(x.shape) == len(shape) and x.shape[0] == shape[0]]


def _treats_batches_alone(step: Step) -> bool:
    op, shape = step.op, step.outputs[0].shape
    if len(step.outputs) > 1 or len(shape) < 3 or shape[0] in (0, 1) or step.epilogue != Epilogue():
        return False
    if isinstance(op, _ELEMENTWISE):
        return all(len(x.shape) < len(shape) or x.shape[0] in (1, shape[0]) for x in step.inputs)
    if _batched_inputs(step) != step.inputs:
        return False
    if isinstance(op, nodes.Gather):
        return op.how.data_axes[0] == op.how.index_axes[0] == 0
    if isinstance(op, nodes.Transpose):
        return op.perm[0] == 0
    return isinstance(op, nodes.MatMul) or (isinstance(op, nodes.Softmax) and op.axis > 0)


def _with_more_axes(op: nodes.Op, count: int) -> nodes.Op:
    """For operands with that many more batch axes in front."""

    def shifted(axes: Sequence[int]) -> tuple[int, ...]:
        return tuple(axis + count if axis >= 0 else axis for axis in axes)

    if isinstance(op, nodes.Gather):
        data, indices = (
            (*range(count), *shifted(x)) for x in (op.how.data_axes, op.how.index_axes)
        )
        return nodes.Gather(nodes.Indexing(data, indices, shifted(op.how.indexed), op.how.tuples))
    if isinstance(op, nodes.Transpose):
        return nodes.Transpose((*range(count), *shifted(op.perm)))
    return replace(op, axis=op.axis + count) if isinstance(op, nodes.Softmax) else op
