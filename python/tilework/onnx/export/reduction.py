"""Pooling, reductions and norms as ONNX's operators."""

from __future__ import annotations

import numpy as np

from tilework.errors import UnsupportedError
from tilework.graph import nodes
from tilework.graph.dtypes import FLOAT16, FLOAT32, INT64
from tilework.onnx.export.elementwise import widely_supported
from tilework.onnx.export.matrix import padded
from tilework.onnx.export.writer import Operand, Table, Writer

_REDUCTIONS = {"count": "Sum", "product": "Prod", "maximum": "Max", "minimum": "Min"}


def _pool(w: Writer, op: nodes.Pool, x: Operand) -> str:
    lowest = -np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).min
    image, attributes = padded(w, op.window, x, lowest if op.function == "maximum" else 0)
    attributes["ceil_mode"] = op.window.ceil_mode and not op.window.same
    if op.function == "maximum":
        return w("MaxPool", image, **attributes)
    y = w("AveragePool", image, count_include_pad=op.function != "average", **attributes)
    if image == x.name or op.function != "average":
        return y
    ones = x._replace(name=w("Expand", np.ones((), x.dtype), w("Shape", x)))
    return w("Div", y, w("AveragePool", padded(w, op.window, ones, 0)[0], **attributes))


def _reduce(w: Writer, op: nodes.Reduce, x: Operand) -> str:
    name = f"Reduce{_REDUCTIONS.get(op.function, op.function.capitalize())}"
    [dtype], wide = op.result_types(x.dtype), x.dtype if x.dtype.kind == "f" else INT64
    axes = np.array(op.axes, INT64)
    y = w(name, w.cast(x, wide), axes, keepdims=op.keepdims, noop_with_empty_axes=1)
    return y if dtype == wide else w.cast(y, dtype)


def _accumulate(w: Writer, op: nodes.Accumulate, x: Operand) -> str:
    if op.function != "add" or op.results == "total":
        raise UnsupportedError("only the builder's layers can be written")
    wide = widely_supported(x.dtype) if x.dtype.kind != "u" else INT64
    attributes = {"exclusive": op.results == "exclusive", "reverse": op.reverse}
    y = w("CumSum", w.cast(x, wide), np.array(op.axis, INT64), **attributes)
    return y if wide == x.dtype else w.cast(y, x.dtype)


def _normalize(w: Writer, op: nodes.Normalize, x: Operand) -> str:
    if op.centre and op.axis == x.rank - 1 and isinstance(length := x.shape[-1], int):
        return w("LayerNormalization", x, np.ones(length, x.dtype), epsilon=op.eps)
    y, axes = w.cast(x, FLOAT32), np.array([op.axis], INT64)
    y = w("Sub", y, w("ReduceMean", y, axes)) if op.centre else y
    square = w("Add", w("ReduceMean", w("Mul", y, y), axes), np.array(op.eps, FLOAT32))
    y = w("Div", y, w("Sqrt", square))
    return w.cast(y, FLOAT16) if x.dtype == FLOAT16 else y


EXPORTERS: Table = {
    nodes.Accumulate: _accumulate,
    nodes.Normalize: _normalize,
    nodes.Pool: _pool,
    nodes.Reduce: _reduce,
    nodes.Softmax: lambda w, op, x: w("Softmax", x, axis=op.axis),
}
