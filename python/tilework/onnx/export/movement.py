"""Movement and indexing as ONNX's operators."""

from __future__ import annotations

import numpy as np

from tilework.errors import UnsupportedError
from tilework.graph import nodes
from tilework.graph.dims import Dim
from tilework.graph.dtypes import FLOAT64, INT64
from tilework.onnx.export.elementwise import widely_supported
from tilework.onnx.export.writer import Operand, Table, Writer


def _slice(w: Writer, op: nodes.Slice, x: Operand) -> str:
    def end(span: nodes.Span, size: Dim) -> Dim:
        """Backwards it counts from the far end, or -1 would be the last element."""
        return span.start + span.length * span.step - (size if span.step < 0 else 0)

    cuts = [
        (span.start, end(span, size), axis, span.step)
        for axis, (span, size) in enumerate(zip(op.spans, x.shape, strict=True))
        if span != (0, size, 1)
    ]
    return w("Slice", x, *map(w.sizes, zip(*cuts, strict=True))) if cuts else x.name


def _pad(w: Writer, op: nodes.Pad, x: Operand, value: Operand) -> str:
    widths, wide = w.sizes([p[end] for end in (0, 1) for p in op.widths]), widely_supported(x.dtype)
    y = w("Pad", w.cast(x, wide), widths, w.cast(value, wide), mode=op.mode)
    return y if wide == x.dtype else w.cast(y, x.dtype)


def _pairing(how: nodes.Indexing, x: Operand, indices: Operand) -> tuple[str, dict[str, int]]:
    """The ending of the operator's name, and its attributes."""
    if how.tuples:
        pairs = zip(how.data_axes, how.index_axes, strict=True)
        return "ND", {"batch_dims": sum(min(pair) >= 0 for pair in pairs)}
    [axis] = how.indexed
    takes_slices = how == nodes.Indexing.of_slices(x.shape, indices.shape, axis)
    return "" if takes_slices else "Elements", {"axis": axis}


def _gather(w: Writer, op: nodes.Gather, x: Operand, indices: Operand) -> str:
    ending, attributes = _pairing(op.how, x, indices)
    return w(f"Gather{ending}", x, indices, **attributes)


def _top_k(w: Writer, op: nodes.TopK, x: Operand) -> list[str]:
    wide = w.cast(x, widely_supported(x.dtype))
    if op.nan_wins:
        name = "ArgMax" if op.largest else "ArgMin"
        return [w(name, wide, axis=op.axis, select_last_index=int(op.last_wins))]
    values, places = w.several(2, "TopK", wide, w.sizes([op.k]), axis=op.axis, largest=op.largest)
    values = values if wide == x.name else w.cast(values, x.dtype)
    return [places, values] if op.with_values else [places]


def _range(w: Writer, op: nodes.Range) -> str:
    return w("Add", w("Mul", w.positions(op.length), w.scalar(op.step)), w.scalar(op.start))


def _read_sizes(w: Writer, op: nodes.ReadSizes, x: Operand) -> list[str]:
    if x.dtype == FLOAT64:
        raise UnsupportedError("only the builder's layers can be written")
    flat = w.reshape(x, [len(op.sizes)])
    for place, size in enumerate(op.sizes):
        w.name_size(size, w("Gather", flat, np.array([place], INT64)))
    return []


def _split(w: Writer, op: nodes.Split, x: Operand) -> list[str]:
    return w.several(len(op.sizes), "Split", x, w.sizes(op.sizes), axis=op.axis)


def _reshape(w: Writer, op: nodes.Reshape, x: Operand) -> str:
    return w("Reshape", x, w.sizes(op.shape), allowzero=int(-1 not in op.shape))


EXPORTERS: Table = {
    nodes.CheckShape: _reshape,
    nodes.Concat: lambda w, op, *parts: w("Concat", *parts, axis=op.axis),
    nodes.Expand: lambda w, op, x: w("Expand", x, w.sizes(op.shape)),
    nodes.Gather: _gather,
    nodes.NonZero: lambda w, op, x: w("NonZero", x),
    nodes.Pad: _pad,
    nodes.Range: _range,
    nodes.ReadSizes: _read_sizes,
    nodes.Reshape: _reshape,
    nodes.Slice: _slice,
    nodes.Split: _split,
    nodes.TopK: _top_k,
    nodes.Transpose: lambda w, op, x: w("Transpose", x, perm=op.perm) if op.perm else x.name,
}
