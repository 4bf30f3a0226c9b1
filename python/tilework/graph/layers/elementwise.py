"""Layers that treat each element alone."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from tilework.errors import ModelError
from tilework.graph import arguments, nodes
from tilework.graph.dtypes import (
    BOOL,
    FLOAT16,
    FLOATS,
    DType,
    tensor_dtype,
)
from tilework.graph.graph import GraphBase
from tilework.graph.hints import NodeOptions
from tilework.graph.layers.calls import (
    composite,
    layer,
)
from tilework.graph.nodes.elementwise import ACTIVATIONS, ARITHMETIC, FUNCTIONS
from tilework.graph.tensor import Operand, Tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MIRRORED = {"greater": "less", "greater_equal": "less_equal"}


def _rounded_like(x: Operand, other: Operand) -> Operand:
    """As in NumPy, a float16 tensor that was given 0.1 equals 0.1."""
    halves = isinstance(other, Tensor) and other.dtype == FLOAT16
    if halves and isinstance(x, (int, float)) and abs(x) <= float(np.finfo(FLOAT16).max):
        return np.array(x, FLOAT16)
    return x


class Elementwise(GraphBase):
    @layer
    def activation(
        self,
        x: Operand,
        function: str,
        a: float | None = None,
        b: float | None = None,
        **options: Unpack[NodeOptions],
    ) -> Tensor:
        """Applies a function by name, such as "relu" or "gelu". Some have parameters a and b."""
        return self._add(nodes.Activation.read(function, a, b), [x], options)

    @layer
    def relu(self, x: Operand, **options: Unpack[NodeOptions]) -> Tensor:
        return self._add(nodes.Activation("relu"), [x], options)

    @composite
    def prelu(self, x: Operand, slope: Operand, **options: Unpack[NodeOptions]) -> Tensor:
        """x, or `slope * x` below 0. A vector of slopes runs along axis 1; others broadcast."""
        x, slope = self._operand(x), self._operand(slope)
        if slope.ndim == 1 and x.ndim > 2:
            slope = self._along(slope, 1, x.ndim)
        return self.minimum(x, 0) * slope + self.maximum(x, 0)

    @layer
    def add(self, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
        return self._add(nodes.Binary("add"), [a, b], options)

    @layer
    def sub(self, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
        return self._add(nodes.Binary("subtract"), [a, b], options)

    @layer
    def mul(self, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
        return self._add(nodes.Binary("multiply"), [a, b], options)

    @layer
    def div(self, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
        """Integers round towards zero."""
        return self._add(nodes.Binary("divide"), [a, b], options)

    @layer
    def maximum(self, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
        return self._add(nodes.Binary("maximum"), [a, b], options)

    @layer
    def minimum(self, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
        return self._add(nodes.Binary("minimum"), [a, b], options)

    @layer
    def apply(self, function: str, *operands: Operand, **options: Unpack[NodeOptions]) -> Tensor:
        """An element-wise function by its NumPy name, such as "floor", "power" or "less"."""
        name = arguments.choice(function, "function", [*FUNCTIONS, *_MIRRORED])
        if name in _MIRRORED:
            name, operands = _MIRRORED[name], operands[::-1]
        if len(operands) != FUNCTIONS[name][0]:
            raise ModelError(f"expected {FUNCTIONS[name][0]} operands, got {len(operands)}")
        if name == "where":
            operands = self._condition(operands[0]), *operands[1:]
        if name in ("equal", "not_equal", "less", "less_equal"):
            operands = _rounded_like(*operands), _rounded_like(*operands[::-1])
        op: nodes.Op = nodes.Binary(name) if name in ARITHMETIC else nodes.Map(name)
        if name in ACTIVATIONS and self._operand(operands[0]).dtype in FLOATS:
            op = nodes.Activation.read(name)
        return self._add(op, operands, options)

    @layer
    def where(
        self, condition: Operand, a: Operand, b: Operand, **options: Unpack[NodeOptions]
    ) -> Tensor:
        """a where the boolean condition holds, and b elsewhere."""
        return self._add(nodes.Map("where"), [self._condition(condition), a, b], options)

    @layer
    def cast(self, x: Operand, dtype: DTypeLike, **options: Unpack[NodeOptions]) -> Tensor:
        return self._add(nodes.Cast(tensor_dtype(dtype)), [x], options)

    def _as(self, x: Operand, dtype: DType) -> Tensor:
        x = self._operand(x, dtype)
        return x if x.dtype == dtype else self.cast(x, dtype)

    def _along(self, vector: Tensor, axis: int, rank: int) -> Tensor:
        """Shaped so that it broadcasts along that axis."""
        return self._add(nodes.Reshape((*vector.shape, *[1] * (rank - 1 - axis))), [vector], {})

    def _condition(self, x: Operand) -> Tensor:
        x = self._operand(x, BOOL)
        if x.dtype != BOOL:
            raise ModelError(f"expected a boolean condition, got {x.dtype}")
        return x
