"""Gives each resizing step its table of taps, which is folded if the sizes are fixed."""

from __future__ import annotations

from tilework.graph import nodes
from tilework.graph.dataflow import Value
from tilework.graph.dtypes import BOOL, FLOATS, INT32, INT64
from tilework.passes.emitter import Emitter


def lower_resample(emit: Emitter, op: nodes.Resample, x: Value) -> list[Value]:
    taps = nodes.ResizeTaps(x.shape[op.axis], op.length, op.scale, op.how, op.crop)
    table = emit(taps, dtype=INT32)
    if x.dtype in FLOATS:
        return [emit(op, x, table)]

    # Other types come here only for the nearest element, which floats might not hold.
    positions = emit.reshape(emit.slice(table, {2: nodes.Span(0, 1)}), (op.length,))
    positions = emit(nodes.Cast(INT64), positions, dtype=INT64)
    y = emit(nodes.Gather(nodes.Indexing.of_slices(x.shape, (op.length,), op.axis)), x, positions)
    if op.how.coordinates != "tf_crop_and_resize":
        return [y]
    along = emit.reshape(positions, (op.length, *[1] * (len(x.shape) - 1 - op.axis)))
    outside = emit(nodes.Map("less"), along, emit.scalar(0, INT64), dtype=BOOL)
    fill = emit(nodes.Cast(x.dtype), emit.scalar(op.how.fill))
    return [emit(nodes.Map("where"), outside, fill, y)]
