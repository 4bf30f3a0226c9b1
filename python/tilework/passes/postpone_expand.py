"""Moves broadcasts past the steps that read them and broadcast for free.

Exporters expand a mask to the square of the sequence and then compute on that. Afterwards the
arithmetic is on the small mask, and the square is never made. Nor are copies of a product's
matrices for each batch, or of a gather's indices for each channel.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.checks import Checks
from tilework.graph.dataflow import Dataflow, Step, Value, needed_for
from tilework.graph.dims import Dim, Shape, matching_runs
from tilework.passes.emitter import Emitter
from tilework.passes.services import Services


def postpone_expand(flow: Dataflow, services: Services) -> Dataflow:
    steps: list[Step] = []
    sources: dict[Value, Value] = {}  # Each broadcasts to the value that it stands for.
    for step in flow.steps:
        if not sources.keys().isdisjoint(step.inputs):
            emit = Emitter(step, steps)
            if step.is_view:
                if small := _small_view(step, sources[step.inputs[0]], emit):
                    sources[step.output] = small
            else:
                _read_sources(step, sources, emit)
        if isinstance(step.op, nodes.Expand):
            sources[step.output] = sources.get(step.inputs[0], step.inputs[0])
        steps.append(step)
    return replace(flow, steps=needed_for(flow.outputs.values(), steps))


def _read_sources(step: Step, sources: Mapping[Value, Value], emit: Emitter) -> None:
    op = step.op
    if isinstance(op, nodes.Attention):
        step.inputs[3:] = [sources.get(mask, mask) for mask in step.inputs[3:]]
    elif op.role is nodes.Role.ELEMENTWISE:
        small = step.helper(op, [sources.get(x, x) for x in step.inputs], step.output.dtype)
        if small.output.shape == step.output.shape:
            step.inputs = small.inputs
        else:
            emit.steps.append(small)
            step.op, step.inputs = nodes.Expand(step.output.shape), [small.output]
    elif isinstance(op, nodes.MatMul):
        for port in (1, 0):
            x = step.inputs[port]
            inputs = list(step.inputs)
            inputs[port] = sources.get(x, x)
            if inputs[port].shape[-2:] == x.shape[-2:] and op.shapes(
                [each.shape for each in inputs], Checks()
            ) == [step.output.shape]:
                step.inputs = inputs
    elif isinstance(op, (nodes.Gather, nodes.Scatter)) and step.inputs[1] in sources:
        data, indices = step.inputs[:2]
        shape = _padded(sources[indices].shape, indices.shape)
        if how := _with_shared_indices(op.how, data.shape, indices.shape, shape):
            step.op, step.inputs[1] = replace(op, how=how), emit.reshape(sources[indices], shape)


def _with_shared_indices(
    how: nodes.Indexing, data: Shape, indices: Shape, small: Shape
) -> nodes.Indexing | None:
    """Along an axis that spans the data, the indices need not move."""
    spanning = {
        i
        for d, i in zip(how.data_axes, how.index_axes, strict=True)
        if min(d, i) >= 0 and indices[i] == data[d] and small[i] == 1
    }
    if any(small[i] != size and i not in spanning for i, size in enumerate(indices)):
        return None
    return how._replace(index_axes=tuple(-1 if i in spanning else i for i in how.index_axes))


def _small_view(step: Step, source: Value, emit: Emitter) -> Value | None:
    """The same view of the source, unless it joins repeated axes with others."""
    old, new = step.inputs[0].shape, step.output.shape
    small = _padded(source.shape, old)
    if isinstance(step.op, nodes.Transpose):
        return emit.transpose(emit.reshape(source, small), step.op.perm)
    if not isinstance(step.op, nodes.Reshape) or 0 in old:
        return None
    shape: list[Dim] = []
    for before, after in matching_runs(old, new):
        if all(small[axis] == old[axis] for axis in before):
            shape += (new[axis] for axis in after)
        elif all(small[axis] == 1 for axis in before):
            shape += [1] * len(after)
        else:
            return None
    return emit.reshape(source, tuple(shape))


def _padded(shape: Shape, like: Shape) -> Shape:
    return (1,) * (len(like) - len(shape)) + shape
