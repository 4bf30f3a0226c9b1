"""Layers that combine elements along axes or under a window."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tilework.graph import arguments, nodes
from tilework.graph.core import Core
from tilework.graph.dtypes import FLOAT16, FLOAT32
from tilework.graph.hints import NodeOptions
from tilework.graph.layers.calls import Padding2d, Padding3d, Size2d, Size3d, layer
from tilework.graph.layers.elementwise import apply
from tilework.graph.layers.operands import as_type, channels_first
from tilework.graph.tensor import Operand, Tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack

_REDUCTIONS = ("sum", "mean", "product", "maximum", "minimum")


@layer(keeps_range=True)
def max_pool2d(
    core: Core,
    x: Operand,
    kernel_size: Size2d,
    stride: Size2d | None = None,
    padding: Padding2d = 0,
    dilation: Size2d = 1,
    ceil_mode: bool = False,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """The stride is the kernel's size unless given."""
    op = _pool("maximum", 2, kernel_size, stride, padding, dilation, ceil_mode)
    return core.add_op(op, [x], options)


@layer(keeps_range=True)
def avg_pool2d(
    core: Core,
    x: Operand,
    kernel_size: Size2d,
    stride: Size2d | None = None,
    padding: Padding2d = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    dilation: Size2d = 1,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """The defaults are PyTorch's: the stride is the kernel's size, and padding counts."""
    op = _pool(_average(count_include_pad), 2, kernel_size, stride, padding, dilation, ceil_mode)
    return core.add_op(op, [x], options)


@layer(keeps_range=True)
def max_pool3d(
    core: Core,
    x: Operand,
    kernel_size: Size3d,
    stride: Size3d | None = None,
    padding: Padding3d = 0,
    dilation: Size3d = 1,
    ceil_mode: bool = False,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """As `max_pool2d`, for NCDHW volumes."""
    op = _pool("maximum", 3, kernel_size, stride, padding, dilation, ceil_mode)
    return core.add_op(op, [x], options)


@layer(keeps_range=True)
def avg_pool3d(
    core: Core,
    x: Operand,
    kernel_size: Size3d,
    stride: Size3d | None = None,
    padding: Padding3d = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    dilation: Size3d = 1,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """As `avg_pool2d`, for NCDHW volumes."""
    op = _pool(_average(count_include_pad), 3, kernel_size, stride, padding, dilation, ceil_mode)
    return core.add_op(op, [x], options)


@layer(keeps_range=True)
def global_avg_pool(core: Core, x: Operand, **options: Unpack[NodeOptions]) -> Tensor:
    """The mean of each channel: (N, C, H, W) gives (N, C, 1, 1)."""
    return _global_pool(core, "mean", x, options)


@layer(keeps_range=True)
def global_max_pool(core: Core, x: Operand, **options: Unpack[NodeOptions]) -> Tensor:
    """The maximum of each channel: (N, C, H, W) gives (N, C, 1, 1)."""
    return _global_pool(core, "maximum", x, options)


@layer()
def softmax(core: Core, x: Operand, axis: int = -1, **options: Unpack[NodeOptions]) -> Tensor:
    x = core.operand(x)
    return core.add_op(nodes.Softmax(arguments.axis(axis, x.ndim)), [x], options)


@layer(composite=True)
def log_softmax(core: Core, x: Operand, axis: int = -1, **options: Unpack[NodeOptions]) -> Tensor:
    x = core.operand(x)
    wide = as_type(core, x, FLOAT32) if x.dtype == FLOAT16 else x
    shifted = wide - reduce(core, wide, "maximum", axis, keepdims=True)
    total = reduce(core, apply(core, "exp", shifted), "sum", axis, keepdims=True)
    return as_type(core, shifted - apply(core, "log", total), x.dtype)


@layer(keeps_range=True)
def mean(
    core: Core,
    x: Operand,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """Over one axis, several, or by default all."""
    return _reduce(core, "mean", x, axis, keepdims, options)


@layer()
def reduce(
    core: Core,
    x: Operand,
    function: str,
    axis: int | Sequence[int] | None = None,
    keepdims: bool = False,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """By "sum", "mean", "product", "maximum" or "minimum", over axes as for `mean`."""
    return _reduce(
        core, arguments.choice(function, "function", _REDUCTIONS), x, axis, keepdims, options
    )


@layer()
def cumsum(core: Core, x: Operand, axis: int, **options: Unpack[NodeOptions]) -> Tensor:
    x = core.operand(x)
    return core.add_op(
        nodes.Accumulate("add", arguments.axis(axis, x.ndim), "inclusive"), [x], options
    )


def _pool(
    function: str,
    rank: int,
    kernel: object,
    stride: object,
    padding: object,
    dilation: object,
    ceil_mode: object,
) -> nodes.Pool:
    stride = kernel if stride is None else stride
    window = nodes.Window.read(kernel, stride, padding, dilation, ceil_mode, rank)
    return nodes.Pool(function, window)


def _average(count_include_pad: bool) -> str:
    counts = arguments.flag(count_include_pad, "count_include_pad")
    return "average_with_padding" if counts else "average"


def _global_pool(core: Core, function: str, x: Operand, options: NodeOptions) -> Tensor:
    x = channels_first(core, x)
    return _reduce(core, function, x, range(2, x.ndim), True, options)


def _reduce(
    core: Core, function: str, x: Operand, axis: object, keepdims: bool, options: NodeOptions
) -> Tensor:
    x = core.operand(x)
    axes = arguments.axes(range(x.ndim) if axis is None else axis, x.ndim)
    op = nodes.Reduce(function, axes, arguments.flag(keepdims, "keepdims"))
    return core.add_op(op, [x], options)
