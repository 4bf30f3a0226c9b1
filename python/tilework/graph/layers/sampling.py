"""Layers of detectors and segmenters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from tilework.errors import ModelError, UnsupportedError
from tilework.graph import arguments, nodes
from tilework.graph.checks import Checks
from tilework.graph.core import Core
from tilework.graph.dims import Dim, greatest, least
from tilework.graph.dtypes import FLOAT32, FLOATS, DType
from tilework.graph.hints import NodeOptions
from tilework.graph.layers import movement
from tilework.graph.layers.calls import Padding2d, Size2d, layer
from tilework.graph.layers.elementwise import activation, apply, cast
from tilework.graph.layers.indexing import nonzero
from tilework.graph.layers.matrix import as_filters, conv_op
from tilework.graph.layers.movement import concat, reshape, transpose
from tilework.graph.layers.operands import along, as_bound, as_indices, as_type, channels_first
from tilework.graph.tensor import Operand, Tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack


@layer(composite=True, keeps_range=True)
def resize(
    core: Core,
    x: Operand,
    size: Dim | Sequence[Dim | str] | None = None,
    scale: float | Sequence[float] | None = None,
    mode: str = "nearest",
    coordinates: str | None = None,
    antialias: bool = False,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """Resizes the axes after the channels, to a `size` or by a `scale`.

    The mode is "nearest", "linear" or "cubic". `coordinates` is one of ONNX's, such as
    "align_corners"; by default the result is that of PyTorch's `interpolate`.
    """
    x, wanted = channels_first(core, x), scale if size is None else size
    if (size is None) == (scale is None):
        raise ModelError("expected either a size or a scale")
    each = (
        arguments.items(wanted, "sizes")
        if arguments.is_sequence(wanted)
        else [wanted] * (x.ndim - 2)
    )
    if len(each) != x.ndim - 2:
        raise ModelError(f"expected a size or scale for each of {x.ndim - 2} axes, got {wanted}")
    smooths = arguments.flag(antialias, "antialias")
    if coordinates is None:
        coordinates = "asymmetric" if mode == "nearest" else "half_pixel"
    how = nodes.Interpolation(
        mode, coordinates, "floor", -0.5 if smooths else -0.75, smooths, smooths
    )
    ops = []
    for axis, value in enumerate(each, 2):
        ratio = as_ratio(value) if size is None else None
        length = scaled(x.shape[axis], ratio) if ratio else core.dim(value)
        ops.append(nodes.Resample(axis, length, ratio, how))
    return resampled(core, x, ops)


@layer(composite=True, keeps_range=True)
def grid_sample(
    core: Core,
    x: Operand,
    grid: Operand,
    mode: str = "linear",
    padding_mode: str = "zeros",
    align_corners: bool = False,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """Interpolates x at each point (x, y) or (x, y, z) of its grid, as PyTorch does.

    The mode is "nearest", "linear" or "cubic", and the padding "zeros", "border" or "reflection".
    """
    x = channels_first(core, x)
    op = nodes.GridSample(
        arguments.choice(mode, "mode", ("nearest", "linear", "cubic")),
        arguments.choice(padding_mode, "padding_mode", ("zeros", "border", "reflection")),
        arguments.flag(align_corners, "align_corners"),
    )
    y = core.add_op(op, [exact_float32(core, x), as_type(core, grid, FLOAT32)])
    return _narrowed(core, y, x.dtype)


@layer(composite=True)
def deform_conv(
    core: Core,
    x: Operand,
    offsets: Operand,
    weights: Operand,
    bias: Operand | None = None,
    stride: Size2d = 1,
    padding: Padding2d = 0,
    dilation: Size2d = 1,
    groups: int = 1,
    offset_groups: int = 1,
    mask: Operand | None = None,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """A convolution of images or volumes whose taps move, and are interpolated linearly.

    `offsets` has the result's pixels, and the channels (offset group, tap, axis). `mask` has a
    factor for each of those taps.
    """
    x = core.operand(x)
    if x.dtype not in FLOATS:
        raise UnsupportedError(f"expected float32 or float16, got {x.dtype}")
    filters = as_filters(core, weights, 3 if x.ndim == 5 else 2)
    conv = conv_op(filters, stride, padding, dilation, groups)
    op = nodes.DeformConv(conv, arguments.integer(offset_groups, "offset_groups", 1))
    inputs = [x, filters, offsets] if mask is None else [x, filters, offsets, mask]
    y = core.add_op(op, [as_type(core, operand, FLOAT32) for operand in inputs])
    if bias is not None:
        shifts = as_type(core, bias, FLOAT32)
        Checks().vector(shifts.shape, y.shape[1], "the bias")
        y = y + along(core, shifts, 1, y.ndim)
    return as_type(core, y, x.dtype)


@layer(composite=True)
def roi_align(
    core: Core,
    x: Operand,
    boxes: Operand,
    batch_indices: Operand,
    output_size: Size2d,
    spatial_scale: float = 1.0,
    sampling_ratio: int = 0,
    mode: str = "avg",
    aligned: bool = True,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """Samples each box (left, top, right, bottom) of its image on a grid, as ONNX does."""
    op = nodes.RoiAlign(
        arguments.pair(output_size, "output_size", 1),
        {"avg": "mean", "max": "maximum"}[arguments.choice(mode, "mode", ("avg", "max"))],
        arguments.number(spatial_scale, "spatial_scale"),
        max(arguments.integer(sampling_ratio, "sampling_ratio"), 0),
        arguments.flag(aligned, "aligned"),
    )
    return core.add_op(op, [x, as_type(core, boxes, FLOAT32), as_indices(core, batch_indices)])


@layer(composite=True)
def non_max_suppression(
    core: Core,
    boxes: Operand,
    scores: Operand,
    max_per_class: Dim | None = None,
    iou_threshold: Operand = 0.5,
    score_threshold: Operand = -math.inf,
    center_point_box: bool = False,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """Gives a row (image, class, box) for each box that is kept, as ONNX does.

    Boxes are (images, boxes, 4), by two corners or by centre and size. Scores are (images,
    classes, boxes).
    """
    boxes, scores = as_type(core, boxes, FLOAT32), as_type(core, scores, FLOAT32)
    Checks().rank(boxes.shape, 3, "boxes")
    Checks().rank(scores.shape, 3, "scores")
    most = scores.shape[2]
    if max_per_class is not None and (limit := as_bound(core, max_per_class)) != as_bound(
        core, 2**63
    ):
        most = least(greatest(limit, 0), most)
    limits = [
        reshape(core, as_type(core, x, FLOAT32), [1]) for x in (iou_threshold, score_threshold)
    ]
    op = nodes.Suppression(most, arguments.flag(center_point_box, "center_point_box"))
    lists = core.add_op(op, [boxes, scores, concat(core, limits)])
    places = transpose(core, nonzero(core, apply(core, "greater_equal", lists, 0)))
    how = nodes.Indexing.of_tuples(lists.shape, places.shape, 0)
    kept = reshape(core, core.add_op(nodes.Gather(how), [lists, places]), (places.shape[0], 1))
    return concat(core, [movement.slice(core, places, [0], [2], [1]), kept], 1)


def resampled(core: Core, x: Tensor, ops: Sequence[nodes.Resample]) -> Tensor:
    """An axis at a time. Narrow integers are blended as floats, which hold them exactly."""
    # The last pass wants long rows. If a pixel is one, it can go straight into a concatenation.
    is_deep = x.ndim > 2 and isinstance(x.shape[1], int) and x.shape[1] >= 32

    def growth(op: nodes.Resample) -> tuple[float, int]:
        old, new = x.shape[op.axis], op.length
        known = new / max(old, 1) if isinstance(old, int) and isinstance(new, int) else 1
        return float(op.scale or known), op.axis if is_deep else -op.axis

    blends = any(op.how.mode != "nearest" for op in ops)
    as_floats = blends and x.dtype.kind != "f" and x.dtype.itemsize <= 2
    y = cast(core, x, FLOAT32) if as_floats else x
    for op in sorted(ops, key=growth):
        y = core.add_op(op, [y])
    return _narrowed(core, y, x.dtype)


def exact_float32(core: Core, x: Tensor) -> Tensor:
    if x.dtype != FLOAT32 and x.dtype.itemsize > 2:
        raise UnsupportedError(f"expected float32 or a type of at most 16 bits, got {x.dtype}")
    return as_type(core, x, FLOAT32)


def _narrowed(core: Core, y: Tensor, dtype: DType) -> Tensor:
    """Back to the type of what was blended. Integers are rounded, and saturate."""
    if y.dtype != dtype and dtype.kind in "iu":
        limits = np.iinfo(dtype)
        y = apply(core, "round", activation(core, y, "lu_bounded_relu", limits.max, limits.min))
    return as_type(core, y, dtype)


def as_ratio(scale: object) -> Fraction:
    """The simple fraction that a float32 scale stands for, so that 10 * 0.7 comes to 7."""
    number = arguments.number(scale, "a scale")
    if not 2**-30 < number < 2**30:
        raise ModelError(f"expected a positive scale, got {number}")
    simple = Fraction(number).limit_denominator(4096)
    return simple if np.float32(float(simple)) == np.float32(number) else Fraction(number)


def scaled(size: Dim, ratio: Fraction) -> Dim:
    return size * ratio.numerator // ratio.denominator
