"""Layers between floats and quantised tensors, and how every other layer takes the latter."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import astuple
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from tilework.errors import ModelError, UnsupportedError
from tilework.graph import arguments, nodes
from tilework.graph.dtypes import FLOAT32, INT32, real_array, tensor_dtype
from tilework.graph.hints import NodeOptions
from tilework.graph.layers.calls import composite, quantized_among
from tilework.graph.layers.movement import Movement
from tilework.graph.quantization import Quantization, checked_quantization
from tilework.graph.tensor import Operand, Tensor
from tilework.graph.weights import Lazy

if TYPE_CHECKING:
    from typing_extensions import Unpack

# Their results lie within the range of their inputs, so they inherit its quantisation.
_RANGE_KEEPING = {
    *("max_pool2d", "avg_pool2d", "global_avg_pool", "global_max_pool", "mean", "relu", "resize"),
    *("concat", "stack", "split", "slice", "pad", "expand", "reshape", "flatten", "transpose"),
    *("channel_shuffle", "depth_to_space", "gather"),
}


class Quantizing(Movement):
    @composite
    def quantize(
        self,
        x: Operand,
        scale: Operand,
        zero_point: Operand = 0,
        dtype: DTypeLike = "uint8",
        axis: int = 1,
        **options: Unpack[NodeOptions],
    ) -> Tensor:
        """`round(x / scale) + zero_point`, with ties to even, saturated to an integer type.

        A vector of scales or zero points runs along `axis`. The result carries them as its
        `quantization`, unless either is a tensor.
        """
        x, to = self._as(self._operand(x), FLOAT32), tensor_dtype(dtype)
        if to.kind not in "iu" or to.itemsize > 2:
            raise UnsupportedError(f"expected an integer dtype of 8 or 16 bits, got {to}")
        y = self._add(nodes.Quantize(to), [x, *self._terms(scale, zero_point, axis, x.ndim)], {})
        if isinstance(scale, (Tensor, Lazy)) or isinstance(zero_point, (Tensor, Lazy)):
            return y
        return self._mark(y, Quantization(scale, zero_point, axis))

    @composite
    def dequantize(
        self,
        x: Operand,
        scale: Operand | None = None,
        zero_point: Operand = 0,
        axis: int = 1,
        **options: Unpack[NodeOptions],
    ) -> Tensor:
        """`(x - zero_point) * scale` in float32. Without a scale, by x's own `quantization`."""
        x = self._operand(
            x, None if isinstance(x, (Tensor, Lazy)) else real_array(x, ModelError).dtype
        )
        if scale is None:
            if x.quantization is None:
                raise ModelError("expected a scale, or a quantised tensor")
            scale, zero_point, axis = astuple(x.quantization)
        return self._add(nodes.Dequantize(), [x, *self._terms(scale, zero_point, axis, x.ndim)], {})

    def _terms(self, scale: Operand, zero_point: Operand, axis: int, rank: int) -> list[Tensor]:
        return [self._per_channel(x, axis, rank) for x in (scale, zero_point)]

    def _per_channel(self, x: Operand, axis: int, rank: int) -> Tensor:
        """As float32 that broadcasts."""
        x = self._as(x, FLOAT32)
        if x.shape == (1,):
            return self.reshape(x, ())
        return self._along(x, arguments.axis(axis, rank), rank) if x.ndim == 1 else x

    def _on_real_values(
        self, layer: str, run: Callable[..., Any], given: dict[str, Any], wanted: object
    ) -> Any:
        """Runs a layer between dequantising and quantising, which compiling fuses with it."""
        operands = quantized_among(given.values())
        if not operands:
            raise ModelError("expected a quantised operand beside `quantization`; use `quantize`")
        if wanted is None and layer in _RANGE_KEEPING:
            wanted = _inherited(operands)
        if getattr(given.get("bias"), "dtype", None) == INT32 and "weights" in given:
            given["bias"] = self._real_bias(given["bias"], given["x"], given["weights"])

        def real(value: Any) -> Any:
            if isinstance(value, (list, tuple)):
                return [real(item) for item in value] if quantized_among(value) else value
            return self.dequantize(value) if quantized_among([value]) else value

        def stored(y: Tensor) -> Tensor:
            if wanted is None or y.dtype.kind != "f":
                return y
            scale, zero_point, axis = astuple(
                checked_quantization(wanted, y.shape, operands[0].dtype)
            )
            return self.quantize(y, scale, zero_point, operands[0].dtype, axis)

        result = run({name: real(value) for name, value in given.items()})
        return stored(result) if isinstance(result, Tensor) else tuple(map(stored, result))

    def _real_bias(self, bias: Operand, *factors: object) -> Operand:
        """Plain int32 counts in the unit of the sums."""
        scales = [x.quantization.scale for x in quantized_among(factors) if x.quantization]
        if quantized_among([bias]):
            return bias
        if len(scales) != 2 or isinstance(scales[0], tuple):
            raise ModelError(
                "expected a quantised input and quantised weights beside an int32 bias"
            )
        return self.dequantize(bias, np.multiply(scales[0], scales[1], dtype=FLOAT32), 0, 0)


def _inherited(operands: list[Tensor]) -> Quantization | None:
    first = operands[0]
    if any((x.quantization, x.dtype) != (first.quantization, first.dtype) for x in operands):
        raise ModelError("expected `quantization` for the result, since the operands' differ")
    return (
        None if first.quantization is None or first.quantization.per_channel else first.quantization
    )
