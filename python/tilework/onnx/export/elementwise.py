"""Element-wise operations as ONNX's."""

from __future__ import annotations

import numpy as np

from tilework.errors import UnsupportedError
from tilework.graph import nodes
from tilework.graph.dims import product
from tilework.graph.dtypes import BOOL, FLOAT32, INT32, INT64, Array, DType
from tilework.onnx.export.writer import Operand, Table, Writer

_ACTIVATIONS = {
    **{
        name: name.capitalize() for name in ("identity", "relu", "abs", "sqrt", "exp", "log", "erf")
    },
    "logistic": "Sigmoid",
    "soft_relu": "Softplus",
    "softsign": "Softsign",
    "hard_swish": "HardSwish",
    "mish": "Mish",
    "gelu": "Gelu",
}
_WITH_ALPHA = {"leaky_relu": "LeakyRelu", "elu": "Elu", "thresholded_relu": "ThresholdedRelu"}
_FUNCTIONS = {
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "maximum": "Max",
    "minimum": "Min",
    "negative": "Neg",
    "power": "Pow",
    "less_equal": "LessOrEqual",
    "invert": "BitwiseNot",
}
_COMPARISONS = ("equal", "not_equal", "less", "less_equal")
_UINT64: DType = np.dtype(np.uint64)


def activated(w: Writer, op: nodes.Activation | None, x: str, dtype: DType) -> str:
    if op is None:
        return x
    with np.errstate(over="ignore"):
        a, b = np.array(op.a, dtype), np.array(op.b, dtype)
    scaled = x if op.a == 1 else w("Mul", x, a)
    match op.function:
        case "bounded_relu" | "lu_bounded_relu":
            return w("Clip", x, b, a)
        case "linear":
            return w("Add", scaled, b)
        case "square":
            return w("Mul", x, x)
        case "tanh":
            y = w("Tanh", x if op.b == 1 else w("Mul", x, b))
            return y if op.a == 1 else w("Mul", y, a)
        case "swish":
            return w("Mul", x, w("Sigmoid", scaled))
        case "gelu_tanh":
            return w("Gelu", x, approximate="tanh")
        case "hard_sigmoid":
            return w("HardSigmoid", x, alpha=op.a, beta=op.b)
        case function if function in _WITH_ALPHA:
            return w(_WITH_ALPHA[function], x, alpha=op.a)
    return w(_ACTIVATIONS[op.function], x)


def widely_supported(dtype: DType) -> DType:
    """Runtimes lack most operators on the rarer integers, and ONNX lacks arithmetic on bool."""
    if dtype.kind in "iub" and dtype not in (INT32, _UINT64):
        return INT32 if dtype.itemsize <= 2 else INT64
    return dtype


def _function(w: Writer, op: nodes.Binary | nodes.Map, *operands: Operand) -> str:
    function, dtype = op.function, operands[-1 if op.function == "where" else 0].dtype
    if function.startswith("bitwise_"):
        return w("Bitwise" * (dtype != BOOL) + function[8:].capitalize(), *operands)
    if function.endswith("_shift"):
        return _shifted(w, function, *operands)
    if function in ("floor", "ceil", "round") and dtype.kind != "f":
        return operands[0].name
    keeps_bits = function in ("where", "negative", "invert")
    wide = INT64 if dtype == _UINT64 and keeps_bits else widely_supported(dtype)
    inputs = [
        w.cast(x, widely_supported(x.dtype) if function == "power" else wide)
        if (port, function) != (0, "where")
        else x.name
        for port, x in enumerate(operands)
    ]
    result = _applied(w, function, wide, *inputs)
    return result if wide == dtype or function in _COMPARISONS else w.cast(result, dtype)


def _applied(w: Writer, function: str, dtype: DType, x: str, *others: str) -> str:
    def number(value: float) -> Array:
        return np.array(value, dtype)

    match function:
        case "not_equal":
            return w("Not", w("Equal", x, *others))
        case "expm1":  # These two forms do not cancel near 0.
            return w("Mul", w("Tanh", w("Mul", x, number(0.5))), w("Add", w("Exp", x), number(1)))
        case "log1p":
            near = w("Mul", w("Atanh", w("Div", x, w("Add", x, number(2)))), number(2))
            is_near = w("Less", w("Abs", x), number(0.5))
            return w("Where", is_near, near, w("Log", w("Add", x, number(1))))
        case "remainder" if dtype.kind == "f":
            left = w("Mod", x, *others, fmod=1)
            is_opposed = w("Less", w("Mul", w("Sign", left), w("Sign", *others)), number(0))
            return w("Where", is_opposed, w("Add", left, *others), left)
        case "fmod" if dtype.kind != "f":  # ONNX Runtime's goes through float64.
            return w("Sub", x, w("Mul", w("Div", x, *others), *others))
        case "remainder" | "fmod":
            return w("Mod", x, *others, fmod=int(function == "fmod"))
    return w(_FUNCTIONS.get(function, function.capitalize()), x, *others)


def _shifted(w: Writer, function: str, x: Operand, count: Operand) -> str:
    """ONNX shifts unsigned integers alone. Negative ones go right as their complements."""
    bits, direction = w.cast(x, _UINT64), function.removesuffix("_shift").upper()
    if direction == "LEFT" or x.dtype.kind == "u":
        return w.cast(w("BitShift", bits, w.cast(count, _UINT64), direction=direction), x.dtype)
    is_negative = w("Less", w.cast(x, INT64), np.array(0, INT64))
    signs = w.cast(w("Neg", w.cast(is_negative, INT64)), _UINT64)
    moved = w("BitShift", w("BitwiseXor", bits, signs), w.cast(count, _UINT64), direction=direction)
    return w.cast(w("BitwiseXor", moved, signs), x.dtype)


def _batch_norm(w: Writer, op: nodes.BatchNorm, x: Operand, *terms: Operand) -> str:
    mean, var, scale, bias = (
        t if t.shape else w("Expand", t, w.sizes(x.shape[1:2])) for t in terms
    )
    return w("BatchNormalization", x, scale, bias, mean, var, epsilon=op.eps)


def _per_axis(w: Writer, x: Operand, dtype: DType, *terms: Operand) -> tuple[int, str, str]:
    """The axis, and the scale and the zero point as ONNX has them."""
    axes = {x.rank - t.rank + i for t in terms for i, size in enumerate(t.shape) if size != 1}
    if len(axes) > 1 or dtype.itemsize > 4:
        raise UnsupportedError("ONNX quantises along one axis, and in at most 32 bits")
    shape = [x.shape[axis] for axis in axes]

    def as_vector(term: Operand) -> str:
        flat = w.reshape(term, [product(term.shape)] if shape else [])
        return (
            flat if [product(term.shape)] == (shape or [1]) else w("Expand", flat, w.sizes(shape))
        )

    return min(axes, default=0), as_vector(terms[0]), w.cast(as_vector(terms[1]), dtype)


def _quantize(w: Writer, op: nodes.Quantize, x: Operand, *terms: Operand) -> str:
    axis, scale, zero_point = _per_axis(w, x, op.to, *terms)
    return w("QuantizeLinear", x, scale, zero_point, axis=axis)


def _dequantize(w: Writer, op: nodes.Dequantize, x: Operand, scale: Operand, zero: Operand) -> str:
    if x.dtype.itemsize > 2:  # ONNX has no zero point for these.
        return w("Mul", w("Sub", w.cast(x, FLOAT32), zero), scale)
    axis, *terms = _per_axis(w, x, x.dtype, scale, zero)
    return w("DequantizeLinear", x, *map(str, terms), axis=axis)


EXPORTERS: Table = {
    nodes.Activation: lambda w, op, x: activated(w, op, x.name, x.dtype),
    nodes.BatchNorm: _batch_norm,
    nodes.Binary: _function,
    nodes.Cast: lambda w, op, x: w.cast(x, op.to),
    nodes.Dequantize: _dequantize,
    nodes.Map: _function,
    nodes.Quantize: _quantize,
}
