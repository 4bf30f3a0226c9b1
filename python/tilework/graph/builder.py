"""The graph builder: a method for each kind of layer."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, ParamSpec, TypeAlias, TypeVar

from numpy.typing import DTypeLike

from tilework.errors import ModelError, concerning
from tilework.graph import arguments, nodes
from tilework.graph.dims import Dim, Shape, product
from tilework.graph.dtypes import tensor_dtype
from tilework.graph.graph import GraphBase
from tilework.graph.hints import NodeOptions
from tilework.graph.nodes.movement import PAD_MODES
from tilework.graph.nodes.window import read_margins
from tilework.graph.tensor import Operand, Tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack

Size2d: TypeAlias = int | Sequence[int]
Margins2d: TypeAlias = int | Sequence[int] | Sequence[Sequence[int]]
Padding2d: TypeAlias = Margins2d | str
FusedActivation: TypeAlias = str | tuple[str, float] | tuple[str, float, float] | None

_P = ParamSpec("_P")
_R = TypeVar("_R")


def _layer(method: Callable[_P, _R]) -> Callable[_P, _R]:
    """Makes a builder method's errors name the node."""

    @functools.wraps(method)
    def named(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        name = kwargs.get("name")
        with concerning(method.__name__ if name is None else f"{method.__name__} {name!r}"):
            return method(*args, **kwargs)

    return named


class Graph(GraphBase):
    """A network, built a layer at a time. A faulty call raises at once and adds nothing.

    An operand is a tensor, an array (which is copied), a number or a `Lazy`. Every method also
    takes `name`, and the hints `target`, `conv_method` and `fast_math`.
    """

    @_layer
    def conv2d(
        self,
        x: Operand,
        weights: Operand,
        bias: Operand | None = None,
        stride: Size2d = 1,
        padding: Padding2d = 0,
        dilation: Size2d = 1,
        groups: int = 1,
        **options: Unpack[NodeOptions],
    ) -> Tensor:
        """Convolves NCHW images with OIHW filters. `groups` equal to the channels is depthwise.

        `padding` is one size, (rows, columns), ((top, bottom), (left, right)), ONNX's
        (top, left, bottom, right), "valid", "same" or "same_lower".
        """
        filters = self._filters(weights)
        window = nodes.Window.read(filters.shape[2:], stride, padding, dilation)
        op = nodes.Conv(window, arguments.integer(groups, "groups", 1))
        return self._add(op, _given(x, filters, bias), options)

    @_layer
    def conv_transpose2d(
        self,
        x: Operand,
        weights: Operand,
        bias: Operand | None = None,
        stride: Size2d = 1,
        padding: Margins2d = 0,
        output_padding: Size2d = 0,
        groups: int = 1,
        dilation: Size2d = 1,
        **options: Unpack[NodeOptions],
    ) -> Tensor:
        """Transposed convolution, with filters (in, out / groups, rows, columns)."""
        filters = self._filters(weights)
        op = nodes.ConvTranspose(
            nodes.Window.read(filters.shape[2:], stride, read_margins(padding), dilation),
            arguments.pair(output_padding, "output_padding", 0),
            arguments.integer(groups, "groups", 1),
        )
        return self._add(op, _given(x, filters, bias), options)

    @_layer
    def fully_connected(
        self,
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
        return self._add(op, _given(x, weights, bias), options)

    @_layer
    def gemm(
        self,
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
        return self._add(op, _given(a, b, c), options)

    @_layer
    def matmul(self, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
        """`a @ b`, by NumPy's rules."""
        return self._add(nodes.MatMul(), [a, b], options)

    @_layer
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

    @_layer
    def relu(self, x: Operand, **options: Unpack[NodeOptions]) -> Tensor:
        return self._add(nodes.Activation("relu"), [x], options)

    @_layer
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

    @_layer
    def max_pool2d(
        self,
        x: Operand,
        kernel_size: Size2d,
        stride: Size2d | None = None,
        padding: Padding2d = 0,
        dilation: Size2d = 1,
        ceil_mode: bool = False,
        **options: Unpack[NodeOptions],
    ) -> Tensor:
        """The stride is the kernel's size unless given."""
        stride = kernel_size if stride is None else stride
        window = nodes.Window.read(kernel_size, stride, padding, dilation, ceil_mode)
        return self._add(nodes.Pool("maximum", window), [x], options)

    @_layer
    def avg_pool2d(
        self,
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
        stride = kernel_size if stride is None else stride
        window = nodes.Window.read(kernel_size, stride, padding, dilation, ceil_mode)
        counts = arguments.flag(count_include_pad, "count_include_pad")
        op = nodes.Pool("average_with_padding" if counts else "average", window)
        return self._add(op, [x], options)

    @_layer
    def global_avg_pool(self, x: Operand, **options: Unpack[NodeOptions]) -> Tensor:
        """The mean of each channel: (N, C, H, W) gives (N, C, 1, 1)."""
        return self._global_pool("mean", x, options)

    @_layer
    def global_max_pool(self, x: Operand, **options: Unpack[NodeOptions]) -> Tensor:
        """The maximum of each channel: (N, C, H, W) gives (N, C, 1, 1)."""
        return self._global_pool("maximum", x, options)

    @_layer
    def add(self, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
        return self._add(nodes.Binary("add"), [a, b], options)

    @_layer
    def sub(self, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
        return self._add(nodes.Binary("subtract"), [a, b], options)

    @_layer
    def mul(self, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
        return self._add(nodes.Binary("multiply"), [a, b], options)

    @_layer
    def div(self, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
        return self._add(nodes.Binary("divide"), [a, b], options)

    @_layer
    def maximum(self, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
        return self._add(nodes.Binary("maximum"), [a, b], options)

    @_layer
    def minimum(self, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
        return self._add(nodes.Binary("minimum"), [a, b], options)

    @_layer
    def softmax(self, x: Operand, axis: int = -1, **options: Unpack[NodeOptions]) -> Tensor:
        x = self._operand(x)
        return self._add(nodes.Softmax(arguments.axis(axis, x.ndim)), [x], options)

    @_layer
    def mean(
        self,
        x: Operand,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
        **options: Unpack[NodeOptions],
    ) -> Tensor:
        """Over one axis, several, or by default all."""
        return self._reduce("mean", x, axis, keepdims, options)

    @_layer
    def concat(
        self, tensors: Sequence[Operand], axis: int = 0, **options: Unpack[NodeOptions]
    ) -> Tensor:
        if not arguments.items(tensors, "tensors"):
            raise ModelError("expected at least one tensor")
        parts = [self._operand(tensor) for tensor in tensors]
        return self._add(nodes.Concat(arguments.axis(axis, parts[0].ndim)), parts, options)

    concatenate = concat

    @_layer
    def split(
        self,
        x: Operand,
        parts: int | Sequence[Dim | str],
        axis: int = 0,
        **options: Unpack[NodeOptions],
    ) -> tuple[Tensor, ...]:
        """Cuts x into a number of equal parts, or into parts of the listed sizes."""
        x = self._operand(x)
        axis = arguments.axis(axis, x.ndim)
        if arguments.is_sequence(parts):
            sizes = self._shape(parts)
        else:
            count = arguments.integer(parts, "the number of parts", 1)
            if count > _MOST_PARTS:
                raise ModelError(f"expected at most {_MOST_PARTS} parts, got {count}")
            sizes = (x.shape[axis] // count,) * count
        return self._add_node(nodes.Split(axis, sizes), [x], options).outputs

    @_layer
    def pad(
        self,
        x: Operand,
        pads: Sequence[Sequence[int]],
        mode: str = "constant",
        value: Operand = 0.0,
        **options: Unpack[NodeOptions],
    ) -> Tensor:
        """Pads like NumPy, by (before, after) for each axis: constant, reflect, edge or wrap."""
        pairs = arguments.items(pads, "pads")
        if not all(map(arguments.is_sequence, pairs)):
            raise ModelError(f"expected a (before, after) pair for each axis, got {pads!r}")
        widths = tuple(arguments.pair(pair, "pads", 0) for pair in pairs)
        op = nodes.Pad(widths, arguments.choice(mode, "mode", PAD_MODES))
        return self._add(op, [x, value], options)

    @_layer
    def reshape(
        self, x: Operand, shape: Sequence[Dim | str], **options: Unpack[NodeOptions]
    ) -> Tensor:
        """Sizes are integers, one -1, names of dynamic sizes, or entries of a tensor's `shape`."""
        return self._add(nodes.Reshape(self._shape(shape)), [x], options)

    @_layer
    def flatten(self, x: Operand, axis: int = 1, **options: Unpack[NodeOptions]) -> Tensor:
        """Makes a matrix whose rows are the axes before `axis`, as ONNX does."""
        x = self._operand(x)
        if arguments.integer(axis, "axis") != x.ndim:
            axis = arguments.axis(axis, x.ndim)
        shape = (product(x.shape[:axis]), product(x.shape[axis:]))
        return self._add(nodes.Reshape(shape), [x], options)

    @_layer
    def transpose(
        self, x: Operand, perm: Sequence[int] | None = None, **options: Unpack[NodeOptions]
    ) -> Tensor:
        """Axis i of the result is axis `perm[i]` of x. By default the axes are reversed."""
        x = self._operand(x)
        order = arguments.axes(range(x.ndim)[::-1] if perm is None else perm, x.ndim)
        return self._add(nodes.Transpose(order), [x], options)

    @_layer
    def cast(self, x: Operand, dtype: DTypeLike, **options: Unpack[NodeOptions]) -> Tensor:
        return self._add(nodes.Cast(tensor_dtype(dtype)), [x], options)

    def _shape(self, sizes: object) -> Shape:
        return tuple(self._dim(size) for size in arguments.items(sizes, "the sizes"))

    def _filters(self, weights: Operand) -> Tensor:
        filters = self._operand(weights)
        if filters.ndim != 4 or not all(isinstance(size, int) for size in filters.shape):
            raise ModelError(f"expected filters with 4 axes of fixed size, got {filters.shape}")
        return filters

    def _global_pool(self, function: str, x: Operand, options: NodeOptions) -> Tensor:
        x = self._operand(x)
        if x.ndim < 3:
            raise ModelError(f"expected an input (batch, channels, ...), got shape {x.shape}")
        return self._reduce(function, x, range(2, x.ndim), True, options)

    def _reduce(
        self, function: str, x: Operand, axis: object, keepdims: bool, options: NodeOptions
    ) -> Tensor:
        x = self._operand(x)
        axes = arguments.axes(range(x.ndim) if axis is None else axis, x.ndim)
        op = nodes.Reduce(function, axes, arguments.flag(keepdims, "keepdims"))
        return self._add(op, [x], options)


_MOST_PARTS = 65536


def _given(first: Operand, second: Operand, optional: Operand | None) -> list[Operand]:
    return [first, second] if optional is None else [first, second, optional]
