"""Converters of the operators of detectors and segmenters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from tilework.errors import ModelError
from tilework.graph import arguments, nodes
from tilework.graph.dims import Dim, choose, greatest
from tilework.graph.dtypes import FLOAT32, FLOAT64
from tilework.graph.layers.operands import along, arange, as_type
from tilework.graph.layers.sampling import as_ratio, resampled, scaled
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call, Table
from tilework.onnx.quotients import quotients

_POLICIES = {"stretch": None, "not_larger": min, "not_smaller": max}


def _upsample(call: Call) -> Tensor:
    x, ops = call.tensor(), []
    how = nodes.Interpolation(call.attributes["mode"], "asymmetric")
    for axis, (length, ratio) in enumerate(_scaled(call, 1, x.shape)):
        if (length, ratio or 1) != (x.shape[axis], 1):
            # Only Resize may shrink an axis, and then it rounds the other way.
            rounds = call.version == 10 and how.mode == "nearest"
            shrinks = (
                ratio < 1
                if ratio
                else rounds and call.assume.value(choose(length - x.shape[axis], 1, 0))
            )
            ops.append(
                nodes.Resample(
                    axis, length, ratio, replace(how, rounding="ceil") if shrinks else how
                )
            )
    return resampled(call.core, x, ops)


def _scaled(call: Call, port: int, old: Sequence[Dim]) -> list[tuple[Dim, Fraction | None]]:
    """As `_targets`. Exporters give new sizes as their quotient by the old ones."""
    if call.has(port) and not call.is_constant(port):
        pairs = list(zip(old, quotients(call.core, call.tensor(port)) or (), strict=False))
        targets = [
            (
                size * top // bottom,
                Fraction(top, bottom) if isinstance(top, int) and isinstance(bottom, int) else None,
            )
            for size, (top, bottom) in pairs
        ]
        exact = (
            ratio or length * bottom == size * top
            for (length, ratio), (size, (top, bottom)) in zip(targets, pairs, strict=True)
        )
        if call.operand(port).shape == (len(pairs),) == (len(old),) and all(exact):
            return targets
    ratios = map(as_ratio, call.listed("scales", port) or [])
    return [(scaled(size, ratio), ratio) for size, ratio in zip(old, ratios, strict=True)]


def _resize(call: Call) -> Tensor:
    """Integers over 16 bits only as nearest."""
    if call.version < 11:
        return _upsample(call)
    x, given = call.tensor(), call.attributes
    how = nodes.Interpolation(
        given["mode"],
        given["coordinate_transformation_mode"],
        given["nearest_mode"],
        given["cubic_coeff_a"],
        bool(given["exclude_outside"]),
        bool(given.get("antialias")),
        given["extrapolation_value"],
    )
    axes = arguments.axes(given.get("axes", range(x.ndim)), x.ndim)
    region = [0.0] * len(axes) + [1.0] * len(axes)
    if how.coordinates == "tf_crop_and_resize":
        region = call.listed("roi", 1) or region
    crops = zip(region[: len(axes)], region[len(axes) :], strict=True)
    targets = _targets(call, [x.shape[axis] for axis in axes])
    ops = [
        nodes.Resample(axis, length, ratio, how, crop)
        for axis, (length, ratio), crop in zip(axes, targets, crops, strict=True)
        if (length, ratio or 1, crop) != (x.shape[axis], 1, (0, 1))
    ]
    return resampled(call.core, x, ops)


def _targets(call: Call, old: Sequence[Dim]) -> list[tuple[Dim, Fraction | None]]:
    """The new length of each axis, and its scale unless that follows from the lengths."""
    if not call.has(3) or call.operand(3).shape == (0,):
        return _scaled(call, 2, old)
    policy = call.attributes.get("keep_aspect_ratio_policy", "stretch")
    pick = _POLICIES[arguments.choice(policy, "keep_aspect_ratio_policy", _POLICIES)]
    if pick is None:
        return [(length, None) for length in call.sizes("sizes", 3)]
    fixed = [call.assume.value(size) for size in old]
    ratio = pick(Fraction(*pair) for pair in zip(call.listed("sizes", 3) or [], fixed, strict=True))
    return [(math.floor(size * ratio + Fraction(1, 2)), ratio) for size in fixed]


def _grid_sample(call: Call) -> Tensor:
    """1-D to 3-D, of float32 or a type of at most 16 bits."""
    given = call.attributes
    mode = given["mode"].removeprefix("bi") if call.version < 20 else given["mode"]
    x, grid = call.tensors()
    return call.graph.grid_sample(x, grid, mode, given["padding_mode"], given["align_corners"])


def _affine_grid(call: Call) -> Tensor:
    # ONNX's function squeezes away a batch of one.
    graph, core, theta = call.graph, call.core, call.tensor()
    sizes, aligned = call.sizes("size", 1)[2:], call.attributes["align_corners"]
    rank = len(sizes)
    matrix = rank, rank + 1
    if theta.ndim != 3 or tuple(map(call.assume.value, theta.shape[1:], matrix)) != matrix:
        raise ModelError(f"expected theta of shape (batch, {rank}, {rank + 1}), got {theta.shape}")
    wide = theta if theta.dtype == FLOAT64 else as_type(core, theta, FLOAT32)
    terms = graph.reshape(wide, (theta.shape[0], *matrix, *[1] * (rank - 1)))
    *slopes, grid = graph.split(terms, rank + 1, 2)
    for axis, (size, slope) in enumerate(zip(sizes, reversed(slopes), strict=True), 2):
        steps = arange(core, size, 1 - size, 2), arange(core, 1, greatest(size - aligned, 1))
        doubled, span = (graph.cast(x, wide.dtype) for x in steps)
        grid = grid + slope * along(core, doubled / span, axis, 2 + rank)
    return as_type(core, graph.transpose(grid, (0, *range(2, 2 + rank), 1)), theta.dtype)


def _roi_align(call: Call) -> Tensor:
    given = call.attributes
    x, boxes, images = call.tensors()
    return call.graph.roi_align(
        x,
        boxes,
        images,
        (given["output_height"], given["output_width"]),
        given["spatial_scale"],
        given["sampling_ratio"],
        given["mode"],
        aligned=given.get("coordinate_transformation_mode") == "half_pixel",
    )


def _non_max_suppression(call: Call) -> Tensor:
    [most] = call.sizes("max_output_boxes_per_class", 2, signed=True) if call.has(2) else [0]
    return call.graph.non_max_suppression(
        call.tensor(0),
        call.tensor(1),
        most,
        call.tensor_or(3, 0.0),
        call.tensor_or(4, -math.inf),
        call.attributes["center_point_box"],
    )


CONVERTERS: Table = {
    "AffineGrid": _affine_grid,
    "GridSample": _grid_sample,
    "NonMaxSuppression": _non_max_suppression,
    "Resize": _resize,
    "RoiAlign": _roi_align,
    "Upsample": _upsample,
}
