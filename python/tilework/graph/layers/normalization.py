"""Layers that normalise."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tilework.errors import ModelError
from tilework.graph import arguments, nodes
from tilework.graph.dims import product
from tilework.graph.dtypes import (
    FLOAT32,
)
from tilework.graph.hints import NodeOptions
from tilework.graph.layers.calls import (
    composite,
    layer,
)
from tilework.graph.layers.reduction import Reduction
from tilework.graph.tensor import Operand, Tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Normalization(Reduction):
    @layer
    def batch_norm(
        self,
        x: Operand,
        *,
        mean: Operand,
        var: Operand,
        scale: Operand | None = None,
        bias: Operand | None = None,
        eps: float = 1e-5,
        **options: Unpack[NodeOptions],
    ) -> Tensor:
        """`(x - mean) / sqrt(var + eps) * scale + bias` along axis 1.

        The parameters go by keyword because PyTorch and ONNX order them differently.
        """
        parameters = [mean, var, 1.0 if scale is None else scale, 0.0 if bias is None else bias]
        return self._add(nodes.BatchNorm(arguments.number(eps, "eps")), [x, *parameters], options)

    @composite
    def layer_norm(
        self,
        x: Operand,
        scale: Operand | None = None,
        bias: Operand | None = None,
        axis: int = -1,
        eps: float = 1e-5,
        **options: Unpack[NodeOptions],
    ) -> Tensor:
        """Over all the axes from `axis` on. The scale and the bias broadcast."""
        return self._affine(self._normalized(x, axis, eps, centre=True), scale, bias)

    @composite
    def rms_norm(
        self,
        x: Operand,
        scale: Operand | None = None,
        axis: int = -1,
        eps: float = 1e-5,
        **options: Unpack[NodeOptions],
    ) -> Tensor:
        """`x / sqrt(mean(x * x) + eps) * scale`, over all the axes from `axis` on."""
        return self._affine(self._normalized(x, axis, eps, centre=False), scale, None)

    @composite
    def group_norm(
        self,
        x: Operand,
        groups: int,
        scale: Operand | None = None,
        bias: Operand | None = None,
        eps: float = 1e-5,
        **options: Unpack[NodeOptions],
    ) -> Tensor:
        """Over each group of channels. The scale and the bias have a value for each channel."""
        x, groups = self._operand(x), arguments.integer(groups, "groups", 1)
        if x.ndim < 2:
            raise ModelError(f"expected an input (batch, channels, ...), got shape {x.shape}")
        grouped = self.reshape(x, (x.shape[0], groups, x.shape[1] // groups, *x.shape[2:]))
        y = self.reshape(self._normalized(grouped, 2, eps, centre=True), x.shape)
        return self._by_channel(y, scale, bias)

    @composite
    def instance_norm(
        self,
        x: Operand,
        scale: Operand | None = None,
        bias: Operand | None = None,
        eps: float = 1e-5,
        **options: Unpack[NodeOptions],
    ) -> Tensor:
        """Over each channel of each image."""
        y = self._normalized(self._channels_first(x), 2, eps, centre=True)
        return self._by_channel(y, scale, bias)

    @composite
    def l2_normalize(
        self, x: Operand, axis: int = 1, eps: float = 1e-12, **options: Unpack[NodeOptions]
    ) -> Tensor:
        """`x / max(norm(x), eps)` along an axis."""
        x = self._operand(x)
        wide = self._as(x, FLOAT32)  # Squares overflow FP16.
        norm = self.apply("sqrt", self.reduce(wide * wide, "sum", axis, keepdims=True))
        return self._as(wide / self.maximum(norm, arguments.number(eps, "eps")), x.dtype)

    @composite
    def local_response_norm(
        self,
        x: Operand,
        size: int,
        alpha: float = 1e-4,
        beta: float = 0.75,
        k: float = 1.0,
        **options: Unpack[NodeOptions],
    ) -> Tensor:
        """`x / (k + alpha * mean(x * x)) ** beta`, with the mean over `size` nearby channels."""
        x, size = self._channels_first(x), arguments.integer(size, "size", 1)
        wide = self._as(x, FLOAT32)
        # Pooling slides along the channels when they are the width, and the pixels its channels.
        squares = self.reshape(wide * wide, (x.shape[0], 1, x.shape[1], product(x.shape[2:])))
        margins = (0, 0), ((size - 1) // 2, size // 2)
        means = self.avg_pool2d(self.transpose(squares, (0, 3, 1, 2)), (1, size), 1, margins)
        means = self.reshape(self.transpose(means, (0, 2, 3, 1)), x.shape)
        logs = self.apply(
            "log", means * arguments.number(alpha, "alpha") + arguments.number(k, "k")
        )
        return self._as(wide * self.apply("exp", logs * -arguments.number(beta, "beta")), x.dtype)

    def _normalized(self, x: Operand, axis: int, eps: float, centre: bool) -> Tensor:
        x = self._operand(x)
        axis = arguments.axis(axis, x.ndim)
        op = nodes.Normalize(axis, arguments.number(eps, "eps"), centre)
        if axis == x.ndim - 1:
            return self._add(op, [x], {})
        rows = self.reshape(x, (*x.shape[:axis], product(x.shape[axis:])))
        return self.reshape(self._add(op, [rows], {}), x.shape)

    def _affine(self, x: Tensor, scale: Operand | None, bias: Operand | None) -> Tensor:
        x = x if scale is None else x * scale
        return x if bias is None else x + bias

    def _by_channel(self, x: Tensor, scale: Operand | None, bias: Operand | None) -> Tensor:
        shape = x.shape[1], *[1] * (x.ndim - 2)
        scale, bias = (
            None if term is None else self.reshape(term, shape) for term in (scale, bias)
        )
        return self._affine(x, scale, bias)
