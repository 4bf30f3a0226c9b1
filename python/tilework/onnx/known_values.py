"""Operators on values known at import: the integer arithmetic that exporters do on shapes.

Arrays of sizes may hold dynamic dimensions. A folder gives None for a node that is not its case.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tilework.errors import UnsupportedError
from tilework.graph.dims import Expression
from tilework.graph.dtypes import FLOAT32, Array, is_float
from tilework.graph.tensor import Tensor
from tilework.onnx import shape_rules
from tilework.onnx.call import Call
from tilework.onnx.reader import element_type

Folder = Callable[[Call], Array | None]


def _on_known(fold: Callable[..., Any], floats: bool = True) -> Folder:
    def folder(call: Call) -> Array | None:
        if any(isinstance(value, Tensor) for value in call.inputs):
            return None
        if not floats and is_float(call.known(0, "the input").dtype):
            return None
        return _settled(fold(call, *call.inputs))

    return folder


def _settled(value: Any) -> Array:
    """Sizes that are all plain numbers become an integer array."""
    array = np.asarray(value)
    if array.dtype == object and not any(isinstance(x, Expression) for x in array.flat):
        return array.astype(np.int64)
    return array


def _shape(call: Call) -> Array:
    [x] = call.inputs
    assert x is not None
    sizes = x.shape[call.attributes.get("start", 0) : call.attributes.get("end")]
    return _settled(np.array(sizes, object))


def _constant(call: Call) -> Array:
    [(kind, value)] = call.attributes.items()
    if kind in ("sparse_value", "value_string", "value_strings"):
        raise UnsupportedError(f"{kind} is not supported")
    return np.asarray(value, FLOAT32 if kind.startswith("value_float") else None)


def _constant_of_shape(call: Call, shape: Array) -> Array:
    if shape.dtype == object:
        raise UnsupportedError("the shape must be fixed, but it has a dynamic size")
    value = call.attributes.get("value", np.zeros(1, FLOAT32))
    return np.broadcast_to(value.reshape(()), shape.tolist())


def _cast(call: Call, x: Array) -> Array:
    dtype = element_type(call.attributes["to"])
    if x.dtype != object:
        with np.errstate(all="ignore"):
            return x.astype(dtype)
    if dtype.kind != "i":
        raise UnsupportedError(f"a dynamic size cannot become {dtype}")
    return x


def _slice(call: Call, x: Array, *_: Array) -> Array:
    starts, ends = call.listed("starts", 1) or [], call.listed("ends", 2) or []
    axes = call.listed("axes", 3) or range(len(starts))
    steps = call.listed("steps", 4) or [1] * len(starts)
    index = [slice(None)] * x.ndim
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        # Python gives nothing for a backward start before the first element; ONNX clamps it.
        index[axis] = slice(max(start, -x.shape[axis]), end, step)
    return x[tuple(index)]


def _divide(call: Call, a: Array, b: Array) -> Any:
    """ONNX rounds towards zero. Dynamic sizes are never negative."""
    if np.any(b == 0):
        raise ValueError("division by zero")
    if object in (a.dtype, b.dtype):
        return a // b
    return np.sign(a) * np.sign(b) * (np.abs(a) // np.abs(b))


def _reshaping(rule: Callable[..., Any]) -> Folder:
    return _on_known(lambda call, x, *_: x.reshape(rule(call, x.shape)))


_on_integers = functools.partial(_on_known, floats=False)

FOLDERS: dict[str, Folder] = {
    "Add": _on_integers(lambda call, a, b: a + b),
    "Cast": _on_known(_cast),
    "Concat": _on_known(lambda call, *parts: np.concatenate(parts, call.attributes["axis"])),
    "Constant": _constant,
    "ConstantOfShape": _on_known(_constant_of_shape),
    "Div": _on_integers(_divide),
    "Gather": _on_known(lambda call, x, indices: np.take(x, indices, call.attributes["axis"])),
    "Identity": _on_known(lambda call, x: x),
    "Mul": _on_integers(lambda call, a, b: a * b),
    "Reshape": _reshaping(shape_rules.reshaped),
    "Shape": _shape,
    "Slice": _on_known(_slice),
    "Squeeze": _reshaping(shape_rules.squeezed),
    "Sub": _on_integers(lambda call, a, b: a - b),
    "Transpose": _on_known(lambda call, x: x.transpose(call.attributes.get("perm"))),
    "Unsqueeze": _reshaping(shape_rules.unsqueezed),
}
