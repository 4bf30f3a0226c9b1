"""Reads slices of a product where they lie, if all their readers take any strides."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value, memory_owners
from tilework.graph.dims import Dim, Shape, matching_runs, product
from tilework.passes.services import Services


def view_slices(flow: Dataflow, services: Services) -> Dataflow:
    readers, owners, outputs = flow.readers(), memory_owners(flow.steps), set(flow.outputs.values())
    sums = {step.output for step in flow.steps if isinstance(step.op, nodes.MatMul)}
    for step in flow.steps:
        if not isinstance(step.op, nodes.Slice):
            continue
        [x], spans = step.inputs, step.op.spans
        if owners.get(x, x) not in sums or not _copies_dense_rows(x, spans, step.output):
            continue
        strides = dense_strides(x)
        views = strided_views(step.output, strides, readers, services)
        if views and outputs.isdisjoint(views):
            start = sum(span.start * stride for span, stride in zip(spans, strides, strict=True))
            for view, own in views.items():
                view.offset, view.strides = start, own
            step.op, step.choice = nodes.SliceView(spans), None
    return flow


def _copies_dense_rows(x: Value, spans: Sequence[nodes.Span], y: Value) -> bool:
    """Kernels take the innermost axis that is longer than 1 to be dense."""
    row = y.shape[x.order[-1]]
    held_alike = (x.storage, x.quantization, x.order) == (y.storage, y.quantization, y.order)
    return held_alike and all(span.step == 1 for span in spans) and isinstance(row, int) and row > 1


def dense_strides(x: Value) -> Shape:
    inner = (x.order[x.order.index(axis) + 1 :] for axis in range(len(x.shape)))
    return tuple(product([x.shape[axis] for axis in axes]) for axes in inner)


def strided_views(
    x: Value, strides: Shape, readers: Mapping[Value, Sequence[Step]], services: Services
) -> dict[Value, Shape]:
    """x and its views, with their strides if x had those. Empty if a step could not read one."""
    views, pending = {x: strides}, [x]
    for value in pending:
        for step in readers.get(value, ()):
            if not step.is_view:
                ports = {port for port, operand in enumerate(step.operands()) if operand is value}
                if not ports.issubset(services.backend(step.target).strided_ports(step)):
                    return {}
            elif (own := _strides_after(step, views[value])) is None:
                return {}
            else:
                views[step.output] = own
                pending.append(step.output)
    return views


def _strides_after(view: Step, strides: Shape) -> Shape | None:
    """None for a reshape that joins axes with gaps between them."""
    if isinstance(view.op, nodes.Transpose):
        return tuple(strides[axis] for axis in view.op.perm)
    old, new = view.inputs[0].shape, view.output.shape
    result: list[Dim] = []
    for joined, parts in matching_runs(old, new):
        long = [axis for axis in joined if old[axis] != 1]
        unit = strides[long[-1]] if long else 0
        if any(strides[axis] != unit * product(old[axis + 1 : joined.stop]) for axis in long):
            return None
        result += (unit * product(new[axis + 1 : parts.stop]) for axis in parts)
    return tuple(result)
