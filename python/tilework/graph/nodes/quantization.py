"""Between floats and quantised integers. Scales and zero points are float32, and broadcast."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tilework.graph.checks import Checks
from tilework.graph.dims import Shape
from tilework.graph.dtypes import BYTES, FLOAT32, INT32, INTEGERS, DType
from tilework.graph.nodes.convolution import Conv
from tilework.graph.nodes.matrix import MatMul
from tilework.graph.nodes.movement import Reshape
from tilework.graph.nodes.op import Op, Role

__all__ = [
    "ChooseQuantization",
    "Dequantize",
    "IntegerProduct",
    "LookUp",
    "Quantize",
    "Reinterpret",
]


class _Conversion(Op):
    """Ports are the tensor, the scale and the zero point."""

    own_ports = (1, 2)
    folds = False  # Weights that stay quantised must keep their integers.

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        x, scale, zero_point = inputs
        check.stretches(scale, x, "a scale")
        check.stretches(zero_point, x, "a zero point")
        return [x]


@dataclass(eq=False, repr=False)
class Quantize(_Conversion):
    """round(x / scale) + zero_point, with ties to even, saturated."""

    to: DType
    kind = "quantize"
    dtypes = (FLOAT32,)

    def result_types(self, inputs: DType) -> list[DType]:
        return [self.to]


@dataclass(eq=False, repr=False)
class Dequantize(_Conversion):
    """(x - zero_point) * scale."""

    kind = "dequantize"
    dtypes = INTEGERS

    def result_types(self, inputs: DType) -> list[DType]:
        return [FLOAT32]


@dataclass(eq=False, repr=False)
class ChooseQuantization(Op):
    """The scale and the zero point with which uint8 spans all of a tensor, and 0."""

    kind = "choose_quantization"
    dtypes = (FLOAT32,)

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        return [(2,)]


@dataclass(eq=False, repr=False)
class IntegerProduct(Op):
    """The exact int32 product of two tensors of bytes, less their zero points, which follow them as
    ports. That of the first is a scalar."""

    product: Conv | MatMul
    dtypes = BYTES
    own_ports = (1, 2, 3)
    role = Role.PRODUCT
    factor_ports = (0, 1)
    folds = False

    @property
    def kind(self) -> str:
        return f"integer_{self.product.kind}"

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        a, b, a_zero, b_zero = inputs
        check.rank(a_zero, 0, "a zero point")
        check.stretches(b_zero, b, "a zero point")
        return self.product.shapes([a, b], check)

    def result_types(self, inputs: DType) -> list[DType]:
        return [INT32]


@dataclass(eq=False, repr=False)
class LookUp(Op):
    """Each byte, as an unsigned index into the 256 of the second port. Only a pass makes these."""

    function: str  # What the table holds.
    dtypes = BYTES
    own_ports = (1,)

    @property
    def kind(self) -> str:
        return self.function

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        return [inputs[0]]


@dataclass(eq=False, repr=False)
class Reinterpret(Reshape):
    """The same bytes as integers or as the floats that they stand for. Only a pass makes these."""

    kind = "reinterpret"
