"""Layers between floats and quantised tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING

from numpy.typing import DTypeLike

from tilework.graph.core import Core
from tilework.graph.dtypes import FLOAT32, tensor_dtype
from tilework.graph.hints import NodeOptions
from tilework.graph.layers.calls import layer
from tilework.graph.layers.operands import as_type
from tilework.graph.layers.real_values import to_integers, to_reals
from tilework.graph.tensor import Operand, Tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack


@layer(composite=True)
def quantize(
    core: Core,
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
    x = as_type(core, core.operand(x), FLOAT32)
    return to_integers(core, x, scale, zero_point, tensor_dtype(dtype), axis)


@layer(composite=True, takes_quantized=True)
def dequantize(
    core: Core,
    x: Operand,
    scale: Operand | None = None,
    zero_point: Operand = 0,
    axis: int = 1,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """`(x - zero_point) * scale` in float32. Without a scale, by x's own `quantization`."""
    return to_reals(core, x, scale, zero_point, axis)
