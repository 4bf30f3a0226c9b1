"""Layers that rearrange elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from tilework.errors import ModelError
from tilework.graph import arguments, nodes
from tilework.graph.checks import Checks
from tilework.graph.dims import Dim, Shape, choose, greatest, least, product
from tilework.graph.hints import NodeOptions
from tilework.graph.layers.calls import (
    composite,
    layer,
)
from tilework.graph.layers.elementwise import Elementwise
from tilework.graph.nodes.movement import PAD_MODES
from tilework.graph.tensor import Operand, Tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MOST_PARTS = 65536
_UNBOUNDED = arguments.LARGEST_SIZE + 1  # No axis is that long, so such a bound is an open end.


class Movement(Elementwise):
    @layer
    def concat(
        self, tensors: Sequence[Operand], axis: int = 0, **options: Unpack[NodeOptions]
    ) -> Tensor:
        if not arguments.items(tensors, "tensors"):
            raise ModelError("expected at least one tensor")
        parts = [self._operand(tensor) for tensor in tensors]
        return self._add(nodes.Concat(arguments.axis(axis, parts[0].ndim)), parts, options)

    concatenate = concat

    @composite
    def stack(
        self, tensors: Sequence[Operand], axis: int = 0, **options: Unpack[NodeOptions]
    ) -> Tensor:
        """Joins tensors of one shape along a new axis."""
        if not arguments.items(tensors, "tensors"):
            raise ModelError("expected at least one tensor")
        parts = [self._operand(tensor) for tensor in tensors]
        axis = arguments.axis(axis, parts[0].ndim + 1)
        return self.concat(
            [self.reshape(x, (*x.shape[:axis], 1, *x.shape[axis:])) for x in parts], axis
        )

    @layer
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

    @layer
    def slice(
        self,
        x: Operand,
        starts: Sequence[Dim | str | None],
        ends: Sequence[Dim | str | None],
        axes: Sequence[int] | None = None,
        steps: Sequence[int] | None = None,
        **options: Unpack[NodeOptions],
    ) -> Tensor:
        """`x[start:end:step]` along each of the axes, by default the first ones."""
        x, count = self._operand(x), len(arguments.items(starts, "starts"))
        chosen = arguments.axes(range(count) if axes is None else axes, x.ndim)
        strides = arguments.items([1] * count if steps is None else steps, "steps")
        if not count == len(arguments.items(ends, "ends")) == len(chosen) == len(strides):
            raise ModelError("expected as many starts, ends, axes and steps")
        spans = [nodes.Span(0, size) for size in x.shape]
        for axis, start, end, step in zip(chosen, starts, ends, strides, strict=True):
            bounds = (None if bound is None else self._bound(bound) for bound in (start, end))
            stride = self._bound(step)
            if not isinstance(stride, int):
                raise ModelError(f"expected an integer for a step, got {step!r}")
            spans[axis] = _span(x.shape[axis], next(bounds), next(bounds), stride)
        return self._add(nodes.Slice(tuple(spans)), [x], options)

    @layer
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

    @layer
    def expand(
        self, x: Operand, shape: Sequence[Dim | str], **options: Unpack[NodeOptions]
    ) -> Tensor:
        """Broadcasts x against the shape."""
        return self._add(nodes.Expand(self._shape(shape)), [x], options)

    @layer
    def reshape(
        self, x: Operand, shape: Sequence[Dim | str], **options: Unpack[NodeOptions]
    ) -> Tensor:
        """Sizes are integers, one -1, names of dynamic sizes, or entries of a tensor's `shape`."""
        return self._add(nodes.Reshape(self._shape(shape)), [x], options)

    @layer
    def flatten(self, x: Operand, axis: int = 1, **options: Unpack[NodeOptions]) -> Tensor:
        """Makes a matrix whose rows are the axes before `axis`, as ONNX does."""
        x = self._operand(x)
        if arguments.integer(axis, "axis") != x.ndim:
            axis = arguments.axis(axis, x.ndim)
        shape = (product(x.shape[:axis]), product(x.shape[axis:]))
        return self._add(nodes.Reshape(shape), [x], options)

    @layer
    def transpose(
        self, x: Operand, perm: Sequence[int] | None = None, **options: Unpack[NodeOptions]
    ) -> Tensor:
        """Axis i of the result is axis `perm[i]` of x. By default the axes are reversed."""
        x = self._operand(x)
        order = arguments.axes(range(x.ndim)[::-1] if perm is None else perm, x.ndim)
        return self._add(nodes.Transpose(order), [x], options)

    @composite
    def channel_shuffle(self, x: Operand, groups: int, **options: Unpack[NodeOptions]) -> Tensor:
        """Deals the channels of the groups out in turn."""
        x, groups = self._channels_first(x), arguments.integer(groups, "groups", 1)
        y = self.reshape(x, (x.shape[0], groups, x.shape[1] // groups, *x.shape[2:]))
        return self.reshape(self.transpose(y, (0, 2, 1, *range(3, y.ndim))), x.shape)

    @composite
    def depth_to_space(
        self, x: Operand, block_size: int, mode: str = "DCR", **options: Unpack[NodeOptions]
    ) -> Tensor:
        """Spreads channels over blocks of pixels. Mode "CRD" is PyTorch's pixel shuffle."""
        x, b = self._operand(x), arguments.integer(block_size, "block_size", 1)
        Checks().rank(x.shape, 4, "an image (batch, channels, height, width)")
        n, c, h, w = x.shape
        if arguments.choice(mode, "mode", ("DCR", "CRD")) == "DCR":
            y = self.transpose(self.reshape(x, (n, b, b, c // b**2, h, w)), (0, 3, 4, 1, 5, 2))
        else:
            y = self.transpose(self.reshape(x, (n, c // b**2, b, b, h, w)), (0, 1, 4, 2, 5, 3))
        return self.reshape(y, (n, c // b**2, h * b, w * b))

    def _shape(self, sizes: object) -> Shape:
        return tuple(self._dim(size) for size in arguments.items(sizes, "the sizes"))

    def _bound(self, bound: object) -> Dim:
        if isinstance(bound, (int, np.integer)) and abs(int(bound)) >= _UNBOUNDED:
            return _UNBOUNDED if bound > 0 else -_UNBOUNDED
        return self._dim(bound)

    def _channels_first(self, x: Operand) -> Tensor:
        x = self._operand(x)
        if x.ndim < 3:
            raise ModelError(f"expected an input (batch, channels, ...), got shape {x.shape}")
        return x


def _span(size: Dim, start: Dim | None, end: Dim | None, step: int) -> nodes.Span:
    """Clamps as ONNX does, but only where it matters, which keeps dynamic lengths simple."""
    if step == 0:
        raise ModelError("expected a step that is not 0")
    known = [size]

    def position(
        bound: Dim | None, default: int, low: Dim, high: Dim, clamps: tuple[bool, bool]
    ) -> Dim:
        bound = default if bound is None else bound
        if isinstance(bound, int) and abs(bound) == _UNBOUNDED:
            return high if bound > 0 else low
        from_end = greatest(bound + size, low, known) if clamps[0] else bound + size
        return choose(bound, from_end, least(bound, high, known) if clamps[1] else bound, known)

    if step > 0:
        first = position(start, 0, 0, size, (True, False))
        reach = position(end, _UNBOUNDED, 0, size, (False, True)) - first
    else:
        first = position(start, _UNBOUNDED, least(0, size - 1), size - 1, (True, True))
        reach = first - position(end, -_UNBOUNDED, -1, size - 1, (True, False))
    length = greatest((reach + abs(step) - 1) // abs(step), 0, known)
    return nodes.Span(first if length != 0 else 0, length, step if length != 1 else 1)
