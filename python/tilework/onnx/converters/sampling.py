"""Converters of the operators of detectors and segmenters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from tilework.errors import UnsupportedError
from tilework.graph import arguments, nodes
from tilework.graph.dims import Dim
from tilework.graph.layers.sampling import as_ratio, scaled
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call, Converter

_POLICIES = {"stretch": None, "not_larger": min, "not_smaller": max}


def _upsample(call: Call) -> Tensor:
    """The scales must be constant."""
    x = call.tensor()
    how = nodes.Interpolation(call.attributes["mode"], "asymmetric")
    ratios = map(as_ratio, call.listed("scales", 1) or [])
    ops = [
        nodes.Resample(
            axis, scaled(size, ratio), ratio, replace(how, rounding="ceil") if ratio < 1 else how
        )
        for axis, (size, ratio) in enumerate(zip(x.shape, ratios, strict=True))
        if ratio != 1
    ]
    return call.graph._resampled(x, ops)


def _resize(call: Call) -> Tensor:
    """Scales and the region must be constant, but not sizes. Integers have at most 16 bits."""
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
    return call.graph._resampled(x, ops)


def _targets(call: Call, old: Sequence[Dim]) -> list[tuple[Dim, Fraction | None]]:
    """The new length of each axis, and its scale unless that follows from the lengths."""
    if not call.has(3) or call.operand(3).shape == (0,):
        ratios = map(as_ratio, call.listed("scales", 2) or [])
        return [(scaled(size, ratio), ratio) for size, ratio in zip(old, ratios, strict=True)]
    policy = call.attributes.get("keep_aspect_ratio_policy", "stretch")
    pick = _POLICIES[arguments.choice(policy, "keep_aspect_ratio_policy", _POLICIES)]
    if pick is None:
        return [(length, None) for length in call.sizes("sizes", 3)]
    fixed = [size for size in old if isinstance(size, int)]
    if len(fixed) != len(old):
        raise UnsupportedError("keeping the aspect ratio needs an image of fixed size")
    ratio = pick(Fraction(*pair) for pair in zip(call.listed("sizes", 3) or [], fixed, strict=True))
    return [(math.floor(size * ratio + Fraction(1, 2)), ratio) for size in fixed]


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


CONVERTERS: dict[str, Converter] = {
    "NonMaxSuppression": _non_max_suppression,
    "Resize": _resize,
    "RoiAlign": _roi_align,
    "Upsample": _upsample,
}
