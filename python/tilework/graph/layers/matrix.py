"""Layers that multiply matrices."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np

from tilework.errors import ModelError
from tilework.graph import arguments, nodes
from tilework.graph.core import Core
from tilework.graph.dims import Dim
from tilework.graph.dtypes import BOOL, FLOATS
from tilework.graph.hints import NodeOptions
from tilework.graph.layers.calls import (
    FusedActivation,
    Margins2d,
    Margins3d,
    Padding2d,
    Padding3d,
    Size2d,
    Size3d,
    layer,
)
from tilework.graph.layers.elementwise import where
from tilework.graph.layers.movement import expand, reshape
from tilework.graph.layers.operands import given
from tilework.graph.nodes.window import per_axis, read_margins
from tilework.graph.tensor import Operand, Tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack


@layer(activates=True, int32_bias=True)
def conv2d(
    core: Core,
    x: Operand,
    weights: Operand,
    bias: Operand | None = None,
    stride: Size2d = 1,
    padding: Padding2d = 0,
    dilation: Size2d = 1,
    groups: int = 1,
    *,
    activation: FusedActivation = None,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """Convolves NCHW images with OIHW filters. `groups` equal to the channels is depthwise.

    `padding` is one size, (rows, columns), ((top, bottom), (left, right)), ONNX's
    (top, left, bottom, right), "valid", "same" or "same_lower".
    """
    filters = as_filters(core, weights, 2)
    op = conv_op(filters, stride, padding, dilation, groups)
    return _activated(core, core.add_op(op, given(x, filters, bias), options), activation)


@layer(activates=True, int32_bias=True)
def conv3d(
    core: Core,
    x: Operand,
    weights: Operand,
    bias: Operand | None = None,
    stride: Size3d = 1,
    padding: Padding3d = 0,
    dilation: Size3d = 1,
    groups: int = 1,
    *,
    activation: FusedActivation = None,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """As `conv2d`, for NCDHW volumes and OIDHW filters."""
    filters = as_filters(core, weights, 3)
    op = conv_op(filters, stride, padding, dilation, groups)
    return _activated(core, core.add_op(op, given(x, filters, bias), options), activation)


@layer(activates=True, int32_bias=True)
def conv_transpose2d(
    core: Core,
    x: Operand,
    weights: Operand,
    bias: Operand | None = None,
    stride: Size2d = 1,
    padding: Margins2d = 0,
    output_padding: Size2d = 0,
    groups: int = 1,
    dilation: Size2d = 1,
    *,
    activation: FusedActivation = None,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """Transposed convolution, with filters (in, out / groups, rows, columns)."""
    filters = as_filters(core, weights, 2)
    op = _transposed_op(filters, stride, padding, dilation, groups, output_padding)
    return _activated(core, core.add_op(op, given(x, filters, bias), options), activation)


@layer(activates=True, int32_bias=True)
def conv_transpose3d(
    core: Core,
    x: Operand,
    weights: Operand,
    bias: Operand | None = None,
    stride: Size3d = 1,
    padding: Margins3d = 0,
    output_padding: Size3d = 0,
    groups: int = 1,
    dilation: Size3d = 1,
    *,
    activation: FusedActivation = None,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """As `conv_transpose2d`, with filters (in, out / groups, slices, rows, columns)."""
    filters = as_filters(core, weights, 3)
    op = _transposed_op(filters, stride, padding, dilation, groups, output_padding)
    return _activated(core, core.add_op(op, given(x, filters, bias), options), activation)


@layer(int32_bias=True)
def fully_connected(
    core: Core,
    x: Operand,
    weights: Operand,
    bias: Operand | None = None,
    *,
    activation: FusedActivation = None,
    transposed: bool = False,
    weights_layout: str | None = None,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """`x @ weights.T + bias` along the last axis; weights are (in, out) if `transposed`.

    An input whose last axis does not match is flattened after the first axis. For an image,
    `weights_layout` ("NCHW" or "NHWC") is the order that the weights were trained for.
    """
    if weights_layout is not None:
        arguments.choice(weights_layout, "weights_layout", ("NCHW", "NHWC"))
    op = nodes.FullyConnected(
        arguments.flag(transposed, "transposed"),
        weights_layout,
        nodes.Activation.read_fused(activation),
    )
    return core.add_op(op, given(x, weights, bias), options)


@layer()
def gemm(
    core: Core,
    a: Operand,
    b: Operand,
    c: Operand | None = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    *,
    trans_a: bool = False,
    trans_b: bool = False,
    activation: FusedActivation = None,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """`activation(alpha * a @ b + beta * c)`. With beta 0, c is not read."""
    op = nodes.Gemm.read(alpha, beta, trans_a, trans_b, activation)
    return core.add_op(op, given(a, b, c), options)


@layer()
def matmul(core: Core, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
    """`a @ b`, by NumPy's rules."""
    return core.add_op(nodes.MatMul(), [a, b], options)


@layer(composite=True)
def attention(
    core: Core,
    q: Operand,
    k: Operand,
    v: Operand,
    mask: Operand | None = None,
    *,
    causal: bool | Literal["bottom_right"] = False,
    scale: float | None = None,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """`softmax(scale * q @ k^T + mask) @ v` on (..., sequence, features), in linear memory.

    A boolean mask is true where a query may look. One that may look nowhere gets zeros. The
    scale is by default one over the root of the features. The heads of k and v, on the axis before
    the sequence, may each serve a group of neighbouring heads of q.

    If `causal`, the first query sees only the first key. With "bottom_right", the last query sees
    the last key instead, as where the keys begin with a past.
    """
    q, k, v = map(core.operand, (q, k, v))
    offset: Dim | None
    if isinstance(causal, str):
        arguments.choice(causal, "causal", ["bottom_right"])
        offset = k.shape[-2] - q.shape[-2] if min(q.ndim, k.ndim) >= 2 else 0
    else:
        offset = 0 if arguments.flag(causal, "causal") else None
    heads, groups = (x.shape[-3] if x.ndim > 2 else 1 for x in (q, k))
    shares = isinstance(heads, int) and isinstance(groups, int) and 1 < groups < heads
    return (grouped_attention if shares else masked_attention)(core, q, k, v, mask, offset, scale)


def grouped_attention(
    core: Core,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Operand | None,
    causal_offset: Dim | None,
    scale: float | None,
) -> Tensor:
    """Queries that share a head of keys get an axis of their own, along which keys broadcast."""
    heads, groups = q.shape[-3], k.shape[-3]
    if heads == groups:
        return masked_attention(core, q, k, v, mask, causal_offset, scale)
    if isinstance(heads, int) and isinstance(groups, int) and (not groups or heads % groups):
        raise ModelError(f"expected a multiple of the keys' {groups} heads, got {heads}")

    def grouped(x: Tensor) -> Tensor:
        *batch, count, rows, columns = (1,) * (q.ndim - x.ndim) + x.shape
        if count not in (1, groups, heads):  # A mask that may or may not broadcast.
            x, count = expand(core, x, (heads, 1, 1)), heads
        split = (1, 1) if count == 1 else (groups, count // groups)
        return reshape(core, x, (*batch, *split, rows, columns))

    if mask is not None:
        mask = grouped(core.operand(mask))
    y = masked_attention(core, grouped(q), grouped(k), grouped(v), mask, causal_offset, scale)
    return reshape(core, y, (*y.shape[:-4], heads, *y.shape[-2:]))


def masked_attention(
    core: Core,
    q: Operand,
    k: Operand,
    v: Operand,
    mask: Operand | None,
    causal_offset: Dim | None,
    scale: float | None,
) -> Tensor:
    q = core.operand(q)
    if scale is None:
        if not q.shape or not isinstance(q.shape[-1], int):
            raise ModelError(f"expected a scale, or a fixed number of features, got {q.shape}")
        scale = max(q.shape[-1], 1) ** -0.5
    masks = []
    if mask is not None:
        mask = core.operand(mask)
        if mask.dtype == BOOL:
            mask = where(
                core, mask, *np.array([0, -np.inf], q.dtype if q.dtype in FLOATS else None)
            )
        masks.append(mask)
    op = nodes.Attention(arguments.number(scale, "scale"), causal_offset, "masked")
    return core.add_op(op, [q, k, v, *masks])


def _activated(core: Core, x: Tensor, activation: FusedActivation) -> Tensor:
    op = nodes.Activation.read_fused(activation)
    return core.add_op(op, [x]) if op else x


def as_filters(core: Core, weights: Operand, rank: int) -> Tensor:
    """For a window with that many axes."""
    filters = core.operand(weights)
    if filters.ndim != 2 + rank or not all(isinstance(size, int) for size in filters.shape):
        raise ModelError(
            f"expected filters with {2 + rank} axes of fixed size, got {filters.shape}"
        )
    return filters


def conv_op(
    filters: Tensor, stride: object, padding: object, dilation: object, groups: object
) -> nodes.Conv:
    window = nodes.Window.read(filters.shape[2:], stride, padding, dilation, rank=filters.ndim - 2)
    return nodes.Conv(window, arguments.integer(groups, "groups", 1))


def _transposed_op(
    filters: Tensor,
    stride: object,
    padding: object,
    dilation: object,
    groups: object,
    extra: object,
) -> nodes.ConvTranspose:
    rank = filters.ndim - 2
    conv = conv_op(filters, stride, read_margins(padding, rank), dilation, groups)
    return nodes.ConvTranspose(conv.window, per_axis(extra, "output_padding", 0, rank), conv.groups)
