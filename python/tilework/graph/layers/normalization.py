"""Layers that normalise."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tilework.errors import ModelError
from tilework.graph import arguments, nodes
from tilework.graph.core import Core
from tilework.graph.dims import product
from tilework.graph.dtypes import FLOAT32
from tilework.graph.hints import NodeOptions
from tilework.graph.layers.calls import layer
from tilework.graph.layers.elementwise import apply, maximum
from tilework.graph.layers.movement import reshape, transpose
from tilework.graph.layers.operands import as_type, channels_first
from tilework.graph.layers.reduction import avg_pool2d, reduce
from tilework.graph.tensor import Operand, Tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack


@layer()
def batch_norm(
    core: Core,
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
    return core.add_op(nodes.BatchNorm(arguments.number(eps, "eps")), [x, *parameters], options)


@layer(composite=True)
def layer_norm(
    core: Core,
    x: Operand,
    scale: Operand | None = None,
    bias: Operand | None = None,
    axis: int = -1,
    eps: float = 1e-5,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """Over all the axes from `axis` on. The scale and the bias broadcast."""
    return affine(normalized(core, x, axis, eps, centre=True), scale, bias)


@layer(composite=True)
def rms_norm(
    core: Core,
    x: Operand,
    scale: Operand | None = None,
    axis: int = -1,
    eps: float = 1e-5,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """`x / sqrt(mean(x * x) + eps) * scale`, over all the axes from `axis` on."""
    return affine(normalized(core, x, axis, eps, centre=False), scale, None)


@layer(composite=True)
def group_norm(
    core: Core,
    x: Operand,
    groups: int,
    scale: Operand | None = None,
    bias: Operand | None = None,
    eps: float = 1e-5,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """Over each group of channels. The scale and the bias have a value for each channel."""
    x, groups = core.operand(x), arguments.integer(groups, "groups", 1)
    if x.ndim < 2:
        raise ModelError(f"expected an input (batch, channels, ...), got shape {x.shape}")
    grouped = reshape(core, x, (x.shape[0], groups, x.shape[1] // groups, *x.shape[2:]))
    y = reshape(core, normalized(core, grouped, 2, eps, centre=True), x.shape)
    return _by_channel(core, y, scale, bias)


@layer(composite=True)
def instance_norm(
    core: Core,
    x: Operand,
    scale: Operand | None = None,
    bias: Operand | None = None,
    eps: float = 1e-5,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """Over each channel of each image."""
    y = normalized(core, channels_first(core, x), 2, eps, centre=True)
    return _by_channel(core, y, scale, bias)


@layer(composite=True)
def l2_normalize(
    core: Core, x: Operand, axis: int = 1, eps: float = 1e-12, **options: Unpack[NodeOptions]
) -> Tensor:
    """`x / max(norm(x), eps)` along an axis."""
    x = core.operand(x)
    wide = as_type(core, x, FLOAT32)  # Squares overflow FP16.
    norm = apply(core, "sqrt", reduce(core, wide * wide, "sum", axis, keepdims=True))
    return as_type(core, wide / maximum(core, norm, arguments.number(eps, "eps")), x.dtype)


@layer(composite=True)
def local_response_norm(
    core: Core,
    x: Operand,
    size: int,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1.0,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """`x / (k + alpha * mean(x * x)) ** beta`, with the mean over `size` nearby channels."""
    x, size = channels_first(core, x), arguments.integer(size, "size", 1)
    wide = as_type(core, x, FLOAT32)
    # Pooling slides along the channels when they are the width, and the pixels its channels.
    squares = reshape(core, wide * wide, (x.shape[0], 1, x.shape[1], product(x.shape[2:])))
    margins = (0, 0), ((size - 1) // 2, size // 2)
    means = avg_pool2d(core, transpose(core, squares, (0, 3, 1, 2)), (1, size), 1, margins)
    means = reshape(core, transpose(core, means, (0, 2, 3, 1)), x.shape)
    logs = apply(core, "log", means * arguments.number(alpha, "alpha") + arguments.number(k, "k"))
    return as_type(core, wide * apply(core, "exp", logs * -arguments.number(beta, "beta")), x.dtype)


def normalized(core: Core, x: Operand, axis: int, eps: float, centre: bool) -> Tensor:
    x = core.operand(x)
    axis = arguments.axis(axis, x.ndim)
    op = nodes.Normalize(axis, arguments.number(eps, "eps"), centre)
    if axis == x.ndim - 1:
        return core.add_op(op, [x])
    rows = reshape(core, x, (*x.shape[:axis], product(x.shape[axis:])))
    return reshape(core, core.add_op(op, [rows]), x.shape)


def affine(x: Tensor, scale: Operand | None, bias: Operand | None) -> Tensor:
    x = x if scale is None else x * scale
    return x if bias is None else x + bias


def _by_channel(core: Core, x: Tensor, scale: Operand | None, bias: Operand | None) -> Tensor:
    shape = x.shape[1], *[1] * (x.ndim - 2)
    scale, bias = (None if term is None else reshape(core, term, shape) for term in (scale, bias))
    return affine(x, scale, bias)
