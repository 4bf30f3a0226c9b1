"""Operators on small known values: the arithmetic that exporters do on shapes.

A rule gives None for a node that is not its case. Large constants are left to the compiler, which
folds them one at a time.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tilework.errors import UnsupportedError
from tilework.graph.dims import Dim, Expression, choose, greatest, least, never_negative, product
from tilework.graph.dtypes import ALL_TYPES, BOOL, FLOAT32, INT64, Array, DType
from tilework.onnx import shape_rules
from tilework.onnx.call import Call, Table
from tilework.onnx.known import Known
from tilework.onnx.tensors import element_type

Rule = Callable[[Call], Known | None]

_SMALL = 256
_HIGHEST_DEGREE = 8


def _small_inputs(call: Call) -> list[Known] | None:
    given = [value for value in call.inputs if value is not None]
    small = [x for x in given if isinstance(x, Known) and x.size <= _SMALL and x.dtype in ALL_TYPES]
    return small if len(small) == len(given) else None


def _moving(move: Callable[[Call, Array], Any]) -> Rule:
    """For an operator that rearranges its first input as its other, constant, inputs say."""

    def fold(call: Call) -> Known | None:
        inputs = _small_inputs(call)
        if inputs is None or any(x.is_symbolic for x in inputs[1:]):
            return None
        moved = move(call, inputs[0].values)
        return None if moved is None else Known.of(moved, inputs[0].dtype)

    return fold


def _computing(
    on_numbers: Callable[..., Any],
    on_sizes: Callable[..., Dim] | None = None,
    dtype: DType | None = None,
) -> Rule:
    """`on_sizes` takes the call and an element of each input. Its truth values are 0 and 1."""

    def fold(call: Call) -> Known | None:
        inputs = _small_inputs(call)
        if inputs is None:
            return None
        result_type = inputs[-1].dtype if dtype is None else dtype
        if not any(x.is_symbolic for x in inputs):
            with np.errstate(all="ignore"):
                return Known.of(on_numbers(*(x.values for x in inputs)), result_type)
        sizes = [x.sizes() for x in inputs]
        if on_sizes is None or any(x is None for x in sizes):
            return None
        each = np.frompyfunc(lambda *elements: on_sizes(call, *elements), len(sizes), 1)
        results = np.array(each(*sizes), object)
        # Such a product may overflow. A run computes it, and wraps as its type does.
        if any(isinstance(x, Expression) and x.degree > _HIGHEST_DEGREE for x in results.flat):
            return None
        return Known.of(results, result_type)

    return fold


def _arithmetic(function: Callable[..., Any]) -> Rule:
    return _computing(function, lambda call, *elements: function(*elements))


def _nonnegative(call: Call, *sizes: Dim) -> list[Dim]:
    return [size for size in sizes if size in call.nonnegative]


def _less(call: Call, a: Dim, b: Dim) -> Dim:
    return choose(a - b, 1, 0, _nonnegative(call, a, b))


def _equal(call: Call, a: Dim, b: Dim) -> Dim:
    known = _nonnegative(call, a, b)
    return choose(a - b, 0, choose(b - a, 0, 1, known), known)


def _truncated(call: Call, a: Dim, b: Dim) -> Dim:
    known = [x for x in (a, b) if x in call.nonnegative or call.assume.is_nonnegative(x)]
    up = -(-a // b)
    return choose(b, choose(a, a // b, up, known), choose(a, up, a // b, known), known)


def _remainder(call: Call, a: Dim, b: Dim) -> Dim:
    result = a - b * (_truncated(call, a, b) if call.attributes["fmod"] else a // b)
    if not call.attributes["fmod"] and (never_negative(b) or b in call.nonnegative):
        call.nonnegative.add(result)
    return result


def _divide(call: Call) -> Known | None:
    if call.operand().dtype.kind == "f":
        return _computing(np.divide)(call)
    if _small_inputs(call) and call.is_constant(1) and not call.constant(1, "the divisor").all():
        raise ValueError("division by zero")
    return _computing(lambda a, b: (a - np.fmod(a, b)) // b, _truncated)(call)


def _mod(call: Call) -> Known | None:
    return _computing(np.fmod if call.attributes["fmod"] else np.mod, _remainder)(call)


def _clip(call: Call) -> Known | None:
    if not _small_inputs(call) or call.attributes or not call.is_constant(0):
        return None
    x = call.constant(0, "the input")
    for port, bounded in ((1, np.maximum), (2, np.minimum)):
        if call.has(port):
            if not call.is_constant(port) or call.operand(port).shape:
                return None
            x = bounded(x, call.constant(port, "a bound"))
    return Known.of(x, call.operand().dtype)


def _shape(call: Call) -> Known:
    sizes = call.operand().shape[call.attributes.get("start", 0) : call.attributes.get("end")]
    sizes = tuple(map(call.assume.if_fixed, sizes))
    call.nonnegative.update(sizes)
    return Known.of(np.array(sizes, object), INT64)


def _size(call: Call) -> Known:
    return Known.of(
        np.array(product(map(call.assume.if_fixed, call.operand().shape)), object), INT64
    )


def _constant(call: Call) -> Known:
    [(kind, value)] = call.attributes.items()
    if kind in ("value_string", "value_strings"):
        raise UnsupportedError(f"{kind} is not supported")
    return Known.of(
        value, None if kind in ("value", "sparse_value") else FLOAT32 if "float" in kind else INT64
    )


def _identity(call: Call) -> Known | None:
    x = call.operand()
    return x if isinstance(x, Known) else None


def _constant_of_shape(call: Call) -> Known | None:
    if (
        not call.is_constant(0)
        or math.prod(shape := call.constant(0, "the shape").tolist()) > _SMALL
    ):
        return None
    return Known.of(
        np.broadcast_to(call.attributes.get("value", np.zeros(1, FLOAT32)).reshape(()), shape)
    )


def _expand(call: Call, x: Array) -> Array | None:
    shape = np.broadcast_shapes(x.shape, call.constant(1, "the shape").tolist())
    return np.broadcast_to(x, shape) if math.prod(shape) <= _SMALL else None


def _range(call: Call) -> Known | None:
    if not all(map(call.is_constant, range(3))):
        return None
    start, limit, step = (call.constant(port, "a bound").item() for port in range(3))
    length = max(int(-((start - limit) // step)), 0) if isinstance(step, int) else _SMALL + 1
    return (
        Known.of(start + np.arange(length) * step, call.operand().dtype)
        if length <= _SMALL
        else None
    )


def _cast(call: Call) -> Known | None:
    """Weights of any size are cast here if no tensor could have their type."""
    x = call.operand()
    to = call.operand(1).dtype if call.has(1) else element_type(call.attributes["to"])
    if not isinstance(x, Known) or to not in ALL_TYPES:
        return None
    if x.is_symbolic:
        return (
            Known(x.values, to) if to == x.dtype or (to.kind in "if" and to.itemsize >= 4) else None
        )
    return x.cast(to) if x.size <= _SMALL or x.dtype not in ALL_TYPES else None


def _concat(call: Call) -> Known | None:
    inputs = _small_inputs(call)
    if inputs is None:
        return None
    symbolic = any(x.is_symbolic for x in inputs)
    parts = [part for x in inputs if (part := x.sizes() if symbolic else x.values) is not None]
    if len(parts) != len(inputs):
        return None
    return Known.of(np.concatenate(parts, call.attributes["axis"]), inputs[0].dtype)


def _slice(call: Call, x: Array) -> Array:
    starts, ends = call.listed("starts", 1) or [], call.listed("ends", 2) or []
    axes = call.listed("axes", 3) or range(len(starts))
    steps = call.listed("steps", 4) or [1] * len(starts)
    index = [slice(None)] * x.ndim
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        # Python gives nothing for a backward start before the first element; ONNX clamps it.
        index[axis] = slice(max(start, -x.shape[axis]), end, step)
    return np.array(x[tuple(index)], x.dtype)


def _split(call: Call) -> list[Known] | None:
    inputs = _small_inputs(call)
    if inputs is None or any(x.is_symbolic for x in inputs[1:]):
        return None
    x, ends = inputs[0], np.cumsum(np.array(shape_rules.split_sizes(call), INT64))
    if ends[-1] != x.shape[call.axis()]:
        return None
    return [Known.of(part, x.dtype) for part in np.split(x.values, ends[:-1], call.axis())]


def _power(call: Call) -> Known | None:
    dtype = call.operand().dtype
    return _computing(np.power, dtype=dtype)(call) if dtype.kind == "f" else None


def _gather(call: Call, x: Array) -> Array:
    return np.array(np.take(x, call.constant(1, "the indices"), call.axis()), x.dtype)


def _reshaping(rule: Callable[..., Any]) -> Rule:
    return _moving(lambda call, x: x.reshape(rule(call, x.shape)))


def _reducing(ufunc: np.ufunc) -> Rule:
    def reduce(call: Call, x: Array) -> Any:
        if x.dtype.kind not in "iO":
            return None
        return np.array(
            ufunc.reduce(x, call.reduced_axes(), keepdims=bool(call.attributes["keepdims"])),
            x.dtype,
        )

    return _moving(reduce)


def _unchanged(call: Call, size: Dim) -> Dim:
    return size


RULES: Table = {
    "Abs": _computing(np.abs, lambda call, a: choose(a, -a, a, _nonnegative(call, a))),
    "Add": _arithmetic(operator.add),
    "And": _computing(np.logical_and, lambda call, a, b: a * b),
    "Cast": _cast,
    "CastLike": _cast,
    "Ceil": _computing(np.ceil, _unchanged),
    "Clip": _clip,
    "Concat": _concat,
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "Div": _divide,
    "Equal": _computing(np.equal, _equal, BOOL),
    "Expand": _moving(_expand),
    "Flatten": _reshaping(shape_rules.flattened),
    "Floor": _computing(np.floor, _unchanged),
    "Gather": _moving(_gather),
    "Greater": _computing(np.greater, lambda call, a, b: _less(call, b, a), BOOL),
    "GreaterOrEqual": _computing(np.greater_equal, lambda call, a, b: 1 - _less(call, a, b), BOOL),
    "Identity": _identity,
    "Less": _computing(np.less, _less, BOOL),
    "LessOrEqual": _computing(np.less_equal, lambda call, a, b: 1 - _less(call, b, a), BOOL),
    "Max": _computing(
        lambda *x: functools.reduce(np.maximum, x),
        lambda call, *x: functools.reduce(lambda a, b: greatest(a, b, _nonnegative(call, a, b)), x),
    ),
    "Min": _computing(
        lambda *x: functools.reduce(np.minimum, x),
        lambda call, *x: functools.reduce(lambda a, b: least(a, b, _nonnegative(call, a, b)), x),
    ),
    "Mod": _mod,
    "Mul": _arithmetic(operator.mul),
    "Neg": _arithmetic(operator.neg),
    "Not": _computing(np.logical_not, lambda call, a: 1 - a),
    "Or": _computing(np.logical_or, lambda call, a, b: a + b - a * b),
    "Pow": _power,
    "Range": _range,
    "Reciprocal": _computing(np.reciprocal),
    "ReduceProd": _reducing(np.multiply),
    "ReduceSum": _reducing(np.add),
    "Reshape": _reshaping(shape_rules.reshaped),
    "Round": _computing(np.round, _unchanged),
    "Shape": _shape,
    "Size": _size,
    "Slice": _moving(_slice),
    "Split": _split,
    "Sqrt": _computing(np.sqrt),
    "Squeeze": _reshaping(shape_rules.squeezed),
    "Sub": _arithmetic(operator.sub),
    "Transpose": _moving(lambda call, x: x.transpose(call.attributes.get("perm"))),
    "Unsqueeze": _reshaping(shape_rules.unsqueezed),
    "Where": _computing(np.where, lambda call, test, a, b: choose(test - 1, b, a)),
}
