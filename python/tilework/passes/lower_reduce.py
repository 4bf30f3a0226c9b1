"""The reductions that the vector kernels lack, as a scan along all the reduced axes, joined."""

from __future__ import annotations

import numpy as np

from tilework.graph import nodes
from tilework.graph.dataflow import Value
from tilework.graph.dims import product
from tilework.graph.dtypes import FLOATS, INT64, DType
from tilework.passes.emitter import Emitter

_UINT64: DType = np.dtype(np.uint64)
_ACCUMULATIONS = {"sum": "add", "count": "add", "product": "multiply"}


def lower_reduce(emit: Emitter, op: nodes.Reduce, x: Value) -> list[Value]:
    if x.dtype in FLOATS and op.function != "product":
        return [emit(op, x)]
    kept = [axis for axis in range(len(x.shape)) if axis not in op.axes]
    terms = product(x.shape[axis] for axis in op.axes)
    rows = emit.reshape(emit.transpose(x, (*kept, *op.axes)), (*(x.shape[a] for a in kept), terms))
    if op.function == "mean":
        y = _mean(emit, rows)
    else:
        y = emit(
            nodes.Accumulate(_ACCUMULATIONS.get(op.function, op.function), len(kept), "total"), rows
        )
    return [emit.reshape(y, emit.source.output.shape)]


def _mean(emit: Emitter, rows: Value) -> Value:
    """Of float64 or integers. The latter's is exact and rounds towards zero: no sum wraps."""
    wide: DType = {"i": INT64, "u": _UINT64}.get(rows.dtype.kind, rows.dtype)

    def apply(function: str, *operands: Value) -> Value:
        return emit(nodes.Map(function), *operands, dtype=wide)

    def total(x: Value) -> Value:
        return emit(nodes.Accumulate("add", len(x.shape) - 1, "total"), x, dtype=wide)

    count = emit(nodes.Cast(wide), emit(nodes.Range(rows.shape[-1], 0, 1), dtype=INT64), dtype=wide)
    if rows.dtype not in (INT64, _UINT64):
        return emit(nodes.Cast(rows.dtype), apply("divide", total(rows), count))

    # Nothing is wider, so the terms are divided first, and their remainders are added apart.
    rests = total(apply("fmod", rows, count))
    mean = apply("add", total(apply("divide", rows, count)), apply("divide", rests, count))
    # If what is left has the other sign, the mean lies one nearer to zero.
    sign = apply("sign", mean)
    nearest = apply("add", apply("multiply", sign, count), apply("fmod", rests, count))
    return apply("add", apply("subtract", mean, sign), apply("divide", nearest, count))
