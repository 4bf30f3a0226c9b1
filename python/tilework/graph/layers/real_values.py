"""Between quantised tensors and the real numbers that they stand for, on which layers work."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np

from tilework.errors import ModelError, UnsupportedError, concerning
from tilework.graph import arguments, nodes
from tilework.graph.core import Core
from tilework.graph.dtypes import FLOAT32, INT32, DType, real_array
from tilework.graph.layers.operands import along, as_type
from tilework.graph.quantization import Quantization, checked_quantization
from tilework.graph.tensor import Operand, Tensor, set_quantization
from tilework.graph.weights import Lazy


def to_integers(
    core: Core, x: Tensor, scale: Operand, zero_point: Operand, dtype: DType, axis: int
) -> Tensor:
    if dtype.kind not in "iu" or dtype.itemsize > 2:
        raise UnsupportedError(f"expected an integer dtype of 8 or 16 bits, got {dtype}")
    terms = [per_channel(core, term, axis, x.ndim) for term in (scale, zero_point)]
    y = core.add_op(nodes.Quantize(dtype), [x, *terms])
    if isinstance(scale, (Tensor, Lazy)) or isinstance(zero_point, (Tensor, Lazy)):
        return y
    return set_quantization(y, Quantization(scale, zero_point, axis))


def to_reals(
    core: Core, x: Operand, scale: Operand | None = None, zero_point: Operand = 0, axis: int = 1
) -> Tensor:
    x = core.operand(x, None if isinstance(x, (Tensor, Lazy)) else real_array(x, ModelError).dtype)
    if scale is None:
        if x.quantization is None:
            raise ModelError("expected a scale, or a quantised tensor")
        scale, zero_point, axis = astuple(x.quantization)
    terms = [per_channel(core, term, axis, x.ndim) for term in (scale, zero_point)]
    return core.add_op(nodes.Dequantize(), [x, *terms])


def per_channel(core: Core, x: Operand, axis: int, rank: int) -> Tensor:
    """A scale or a zero point, as float32 that broadcasts."""
    x = as_type(core, dequantized(core, x) if isinstance(x, Tensor) else x, FLOAT32)
    if x.shape == (1,):
        return core.add_op(nodes.Reshape(()), [x])
    return along(core, x, arguments.axis(axis, rank), rank) if x.ndim == 1 else x


def quantized_among(values: Iterable[object]) -> list[Tensor]:
    """Lists of operands count, but not nested ones, which are arrays."""
    lists = (x if isinstance(x, (list, tuple)) else [x] for x in values)
    return [x for items in lists for x in items if isinstance(x, Tensor) and x.quantization]


def dequantized(core: Core, value: Any) -> Any:
    """Any argument of a layer, with floats for the quantised tensors in it."""
    if not quantized_among([value]):
        return value
    if not isinstance(value, Tensor):
        return [dequantized(core, item) for item in value]
    with concerning("dequantize"):
        return to_reals(core, value)


def requantized(core: Core, y: Tensor, quantization: object, dtype: DType) -> Tensor:
    """A result of a layer. Positions and truth values stay as they are."""
    if quantization is None or y.dtype.kind != "f":
        return y
    scale, zero_point, axis = astuple(checked_quantization(quantization, y.shape, dtype))
    with concerning("quantize"):
        return to_integers(core, as_type(core, y, FLOAT32), scale, zero_point, dtype, axis)


def shared_quantization(operands: Sequence[Tensor]) -> Quantization | None:
    """What a result within their range inherits. Its channels may not be theirs."""
    quantization, dtype = operands[0].quantization, operands[0].dtype
    if any((x.quantization, x.dtype) != (quantization, dtype) for x in operands):
        raise ModelError("expected `quantization` for the result, since the operands' differ")
    return None if quantization is None or quantization.per_channel else quantization


def with_real_bias(
    core: Core, x: Operand, weights: Operand, bias: Any = None, *rest: Any, **keywords: Any
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The arguments of a product. A plain int32 bias counts in the unit of its sums."""
    if getattr(bias, "dtype", None) == INT32 and not quantized_among([bias]):
        scales = [t.quantization.scale for t in quantized_among([x, weights]) if t.quantization]
        if len(scales) != 2 or isinstance(scales[0], tuple):
            raise ModelError(
                "expected a quantised input and quantised weights beside an int32 bias"
            )
        with concerning("dequantize"):
            bias = to_reals(core, bias, np.multiply(scales[0], scales[1], dtype=FLOAT32), 0, 0)
    return (x, weights, bias, *rest), keywords
