"""Reads slices where they lie, if all their readers take the gaps.

That is for the slices of a product, and for those that are only joined again, as in a roll.
"""

from __future__ import annotations

from collections.abc import Sequence

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Value, memory_owners
from tilework.passes.services import Services
from tilework.passes.strided_views import strided_views, strides_of


def view_slices(flow: Dataflow, services: Services) -> Dataflow:
    readers, owners, outputs = flow.readers(), memory_owners(flow.steps), set(flow.outputs.values())
    products = (step.output for step in flow.steps if step.is_matrix)
    sums = {owners.get(y, y) for y in products}
    made = {y for step in flow.steps for y in step.outputs}
    for step in flow.steps:
        if not isinstance(step.op, nodes.Slice) or step.output.strides:
            continue
        [x], spans = step.inputs, step.op.spans
        is_joined = all(
            isinstance(reader.op, nodes.Concat) for reader in readers.get(step.output, ())
        )
        gains = owners.get(x, x) in (made if is_joined else sums)
        if not gains or not _copies_dense_rows(x, spans, step.output):
            continue
        strides = strides_of(x)
        views = strided_views(step.output, strides, readers, services)
        if views and outputs.isdisjoint(views):
            start = sum(span.start * stride for span, stride in zip(spans, strides, strict=True))
            for view, own in views.items():
                view.offset, view.strides = x.offset + start, own
            step.op, step.choice = nodes.SliceView(spans), None
    return flow


def _copies_dense_rows(x: Value, spans: Sequence[nodes.Span], y: Value) -> bool:
    """Kernels take the innermost axis that is longer than 1 to be dense."""
    row = y.shape[x.order[-1]]
    held_alike = (x.storage, x.quantization, x.order) == (y.storage, y.quantization, y.order)
    return held_alike and all(span.step == 1 for span in spans) and isinstance(row, int) and row > 1
