"""Layers that rearrange elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tilework.errors import ModelError
from tilework.graph import arguments, nodes
from tilework.graph.checks import Checks
from tilework.graph.core import Core
from tilework.graph.dims import Dim, choose, greatest, least, product
from tilework.graph.hints import NodeOptions
from tilework.graph.layers.calls import layer
from tilework.graph.layers.operands import UNBOUNDED, as_bound, channels_first
from tilework.graph.nodes.movement import PAD_MODES
from tilework.graph.tensor import Operand, Tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MOST_PARTS = 65536


@layer(keeps_range=True)
def concat(
    core: Core, tensors: Sequence[Operand], axis: int = 0, **options: Unpack[NodeOptions]
) -> Tensor:
    if not arguments.items(tensors, "tensors"):
        raise ModelError("expected at least one tensor")
    parts = [core.operand(tensor) for tensor in tensors]
    return core.add_op(nodes.Concat(arguments.axis(axis, parts[0].ndim)), parts, options)


@layer(composite=True, keeps_range=True)
def stack(
    core: Core, tensors: Sequence[Operand], axis: int = 0, **options: Unpack[NodeOptions]
) -> Tensor:
    """Joins tensors of one shape along a new axis."""
    if not arguments.items(tensors, "tensors"):
        raise ModelError("expected at least one tensor")
    parts = [core.operand(tensor) for tensor in tensors]
    axis = arguments.axis(axis, parts[0].ndim + 1)
    return concat(
        core, [reshape(core, x, (*x.shape[:axis], 1, *x.shape[axis:])) for x in parts], axis
    )


@layer(keeps_range=True)
def split(
    core: Core,
    x: Operand,
    parts: int | Sequence[Dim | str],
    axis: int = 0,
    **options: Unpack[NodeOptions],
) -> tuple[Tensor, ...]:
    """Cuts x into a number of equal parts, or into parts of the listed sizes."""
    x = core.operand(x)
    axis = arguments.axis(axis, x.ndim)
    if arguments.is_sequence(parts):
        sizes = core.shape(parts)
    else:
        count = arguments.integer(parts, "the number of parts", 1)
        if count > _MOST_PARTS:
            raise ModelError(f"expected at most {_MOST_PARTS} parts, got {count}")
        sizes = (x.shape[axis] // count,) * count
    return core.add_node(nodes.Split(axis, sizes), [x], options).outputs


@layer(keeps_range=True)
def slice(
    core: Core,
    x: Operand,
    starts: Sequence[Dim | str | None],
    ends: Sequence[Dim | str | None],
    axes: Sequence[int] | None = None,
    steps: Sequence[int] | None = None,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """`x[start:end:step]` along each of the axes, by default the first ones."""
    x, count = core.operand(x), len(arguments.items(starts, "starts"))
    chosen = arguments.axes(range(count) if axes is None else axes, x.ndim)
    strides = arguments.items([1] * count if steps is None else steps, "steps")
    if not count == len(arguments.items(ends, "ends")) == len(chosen) == len(strides):
        raise ModelError("expected as many starts, ends, axes and steps")
    spans = [nodes.Span(0, size) for size in x.shape]
    for axis, start, end, step in zip(chosen, starts, ends, strides, strict=True):
        first, last = (None if bound is None else as_bound(core, bound) for bound in (start, end))
        spans[axis] = span_of(core, x.shape[axis], first, last, step)
    return core.add_op(nodes.Slice(tuple(spans)), [x], options)


@layer(keeps_range=True)
def pad(
    core: Core,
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
    return core.add_op(op, [x, value], options)


@layer(keeps_range=True)
def expand(
    core: Core, x: Operand, shape: Sequence[Dim | str], **options: Unpack[NodeOptions]
) -> Tensor:
    """Broadcasts x against the shape."""
    return core.add_op(nodes.Expand(core.shape(shape)), [x], options)


@layer(keeps_range=True)
def reshape(
    core: Core, x: Operand, shape: Sequence[Dim | str], **options: Unpack[NodeOptions]
) -> Tensor:
    """Sizes are integers, one -1, names of dynamic sizes, or entries of a tensor's `shape`."""
    return core.add_op(nodes.Reshape(core.shape(shape)), [x], options)


@layer(keeps_range=True)
def squeeze(
    core: Core, x: Operand, axis: int | Sequence[int] | None = None, **options: Unpack[NodeOptions]
) -> Tensor:
    """Drops axes of one element: those given, or else all whose size is fixed at 1."""
    x = core.operand(x)
    ones = [place for place, size in enumerate(x.shape) if size == 1]
    dropped = arguments.axes(ones if axis is None else axis, x.ndim)
    for place in dropped:
        if isinstance(size := x.shape[place], int) and size != 1:
            raise ModelError(f"expected 1 element along axis {place}, got {size}")
    shape = tuple(size for place, size in enumerate(x.shape) if place not in dropped)
    return core.add_op(nodes.Reshape(shape), [x], options)


@layer(keeps_range=True)
def flatten(core: Core, x: Operand, axis: int = 1, **options: Unpack[NodeOptions]) -> Tensor:
    """Makes a matrix whose rows are the axes before `axis`, as ONNX does."""
    x = core.operand(x)
    if arguments.integer(axis, "axis") != x.ndim:
        axis = arguments.axis(axis, x.ndim)
    shape = (product(x.shape[:axis]), product(x.shape[axis:]))
    return core.add_op(nodes.Reshape(shape), [x], options)


@layer(keeps_range=True)
def transpose(
    core: Core, x: Operand, perm: Sequence[int] | None = None, **options: Unpack[NodeOptions]
) -> Tensor:
    """Axis i of the result is axis `perm[i]` of x. By default the axes are reversed."""
    x = core.operand(x)
    order = arguments.axes(range(x.ndim)[::-1] if perm is None else perm, x.ndim)
    return core.add_op(nodes.Transpose(order), [x], options)


@layer(composite=True, keeps_range=True)
def channel_shuffle(core: Core, x: Operand, groups: int, **options: Unpack[NodeOptions]) -> Tensor:
    """Deals the channels of the groups out in turn."""
    x, groups = channels_first(core, x), arguments.integer(groups, "groups", 1)
    y = reshape(core, x, (x.shape[0], groups, x.shape[1] // groups, *x.shape[2:]))
    return reshape(core, transpose(core, y, (0, 2, 1, *range(3, y.ndim))), x.shape)


@layer(composite=True, keeps_range=True)
def depth_to_space(
    core: Core, x: Operand, block_size: int, mode: str = "DCR", **options: Unpack[NodeOptions]
) -> Tensor:
    """Spreads channels over blocks of pixels. Mode "CRD" is PyTorch's pixel shuffle."""
    x, b = core.operand(x), arguments.integer(block_size, "block_size", 1)
    Checks().rank(x.shape, 4, "an image (batch, channels, height, width)")
    n, c, h, w = x.shape
    if arguments.choice(mode, "mode", ("DCR", "CRD")) == "DCR":
        y = transpose(core, reshape(core, x, (n, b, b, c // b**2, h, w)), (0, 3, 4, 1, 5, 2))
    else:
        y = transpose(core, reshape(core, x, (n, c // b**2, b, b, h, w)), (0, 1, 4, 2, 5, 3))
    return reshape(core, y, (n, c // b**2, h * b, w * b))


def span_of(
    core: Core, size: Dim, start: Dim | None, end: Dim | None, stride: object
) -> nodes.Span:
    """Clamps as ONNX does, but only where it matters, which keeps dynamic lengths simple."""
    if not isinstance(step := as_bound(core, stride), int):
        raise ModelError(f"expected an integer for a step, got {stride!r}")
    if step == 0:
        raise ModelError("expected a step that is not 0")
    known = [size]

    def position(
        bound: Dim | None, default: int, low: Dim, high: Dim, clamps: tuple[bool, bool]
    ) -> Dim:
        bound = default if bound is None else bound
        if isinstance(bound, int) and abs(bound) == UNBOUNDED:
            return high if bound > 0 else low
        from_end = size - (least(-bound, size - low, known) if clamps[0] else -bound)
        return choose(bound, from_end, least(bound, high, known) if clamps[1] else bound, known)

    if step > 0:
        first = position(start, 0, 0, size, (True, False))
        reach = position(end, UNBOUNDED, 0, size, (False, True)) - first
    else:
        first = position(start, UNBOUNDED, least(0, size - 1), size - 1, (True, True))
        reach = first - position(end, -UNBOUNDED, -1, size - 1, (True, False))
    length = greatest((reach + abs(step) - 1) // abs(step), 0, known)
    return nodes.Span(first if length != 0 else 0, length, step if length != 1 else 1)
