"""The operations of detectors and segmenters as ONNX's."""

from __future__ import annotations

import numpy as np

from tilework.errors import UnsupportedError
from tilework.graph import nodes
from tilework.graph.dims import product
from tilework.graph.dtypes import FLOAT32, INT64, Array
from tilework.onnx.export.elementwise import widely_supported
from tilework.onnx.export.matrix import sliding
from tilework.onnx.export.writer import Operand, Table, Writer


def _resample(w: Writer, op: nodes.Resample, x: Operand) -> str:
    """Runtimes blend only the last two of four axes, so any other tensor goes as such an image."""
    how, before, after = op.how, x.shape[: op.axis], x.shape[op.axis + 1 :]
    if how.coordinates == "tf_crop_and_resize":
        raise UnsupportedError("only the builder's layers can be written")
    is_image = how.mode == "nearest" or (x.rank == 4 and op.axis >= 2)
    shape = x.shape if is_image else (product(before), 1, x.shape[op.axis], product(after))
    axis, wide = op.axis if is_image else 2, widely_supported(x.dtype)
    scales = np.ones(len(shape), FLOAT32)
    scales[axis] = op.scale or 1
    sizes = *shape[:axis], op.length, *shape[axis + 1 :]
    y = w(
        "Resize",
        w.cast(x, wide) if is_image else w.reshape(x, shape),
        "",
        *([scales] if op.scale else ["", w.sizes(sizes)]),
        mode=how.mode,
        coordinate_transformation_mode=how.coordinates,
        nearest_mode=how.rounding,
        cubic_coeff_a=how.cubic_a,
        exclude_outside=how.exclude_outside and how.mode != "nearest",
        antialias=how.antialias and how.mode != "nearest",
    )
    y = y if wide == x.dtype else w.cast(y, x.dtype)
    return y if is_image else w.reshape(y, (*before, op.length, *after))


def _grid_sample(w: Writer, op: nodes.GridSample, x: Operand, grid: Operand) -> str:
    how = {"mode": op.mode, "padding_mode": op.padding, "align_corners": op.align_corners}
    if x.rank != 3:
        return w("GridSample", x, grid, **how)
    # Runtimes lack signals, which go as images of one row.
    row = np.array([2], INT64)
    points = w("Pad", w("Unsqueeze", grid, row - 1), np.array([0, 0, 0, 0, 0, 0, 0, 1], INT64))
    return w("Squeeze", w("GridSample", w("Unsqueeze", x, row), points, **how), row)


def _deform_conv(w: Writer, op: nodes.DeformConv, x: Operand, *others: Operand) -> str:
    filters, offsets, *mask = others
    if "auto_pad" in (window := sliding(op.conv.window, x)):
        raise UnsupportedError('ONNX\'s DeformConv has no "same" padding for dynamic sizes')
    groups = {"group": op.conv.groups, "offset_group": op.offset_groups}
    optional = ["", mask[0].name] if mask else []
    return w("DeformConv", x, filters, offsets, *optional, **groups, **window)


def _roi_align(w: Writer, op: nodes.RoiAlign, x: Operand, boxes: Operand, images: Operand) -> str:
    y = w(
        "RoiAlign",
        w.cast(x, FLOAT32),
        boxes,
        images,
        mode={"mean": "avg", "maximum": "max"}[op.function],
        output_height=op.size[0],
        output_width=op.size[1],
        sampling_ratio=op.samples,
        spatial_scale=op.scale,
        coordinate_transformation_mode="half_pixel" if op.half_pixel else "output_half_pixel",
    )
    return y if x.dtype == FLOAT32 else w.cast(y, x.dtype)


def _suppression(
    w: Writer, op: nodes.Suppression, boxes: Operand, scores: Operand, thresholds: Operand
) -> str:
    """ONNX gives a row for each box that is kept. Here they go back into a list for each class."""

    def vector(value: int) -> Array:
        return np.array([value], INT64)

    images, classes = scores.shape[:2]
    limits = w.sizes([op.most]), *(w("Gather", thresholds, vector(i)) for i in (0, 1))
    rows = w("NonMaxSuppression", boxes, scores, *limits, center_point_box=op.centred)
    image, label, box = (w("Gather", rows, vector(i)[0], axis=1) for i in range(3))
    which = w("Add", w("Mul", image, w.scalar(classes)), label)
    ones = w("Expand", vector(1), w("Shape", which))
    zeros = w("Expand", vector(0), w.sizes([images * classes]))
    counts = w("ScatterElements", zeros, which, ones, reduction="add")
    starts, numbers = (w("CumSum", x, vector(0)[0], exclusive=1) for x in (counts, ones))
    rank = w("Sub", numbers, w("Gather", starts, which))
    places = w("Add", w("Mul", which, w.scalar(op.most)), rank)
    unfilled = w("Expand", vector(-1), w.sizes([images * classes * op.most]))
    return w.reshape(w("ScatterElements", unfilled, places, box), (images, classes, op.most))


EXPORTERS: Table = {
    nodes.DeformConv: _deform_conv,
    nodes.GridSample: _grid_sample,
    nodes.Resample: _resample,
    nodes.RoiAlign: _roi_align,
    nodes.Suppression: _suppression,
}
