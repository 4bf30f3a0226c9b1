"""The taps of ONNX's Resize along one axis: for each result, some positions and their weights."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from tilework.graph import nodes
from tilework.graph.dtypes import Array


def taps(op: nodes.Resample, size: int, length: int) -> tuple[Array, Array]:
    """Both are (length, taps). A position of -1 stands for the value 1."""
    how, scale = op.how, op.scale or Fraction(length, size)
    centres = _source_coordinates(op, size, length, scale)[:, None]
    if how.mode == "nearest":
        positions = {
            "floor": np.floor(centres),
            "ceil": np.ceil(centres),
            "round_prefer_floor": np.ceil(centres - 0.5),
            "round_prefer_ceil": np.floor(centres + 0.5),
        }[how.rounding]
        weights = np.ones_like(centres)
    else:
        shrink = min(float(scale), 1) if how.antialias else 1
        reach = math.ceil((1 if how.mode == "linear" else 2) / shrink)
        positions = np.floor(centres) + np.arange(1 - reach, reach + 1)
        distances = np.abs(positions - centres) * shrink
        weights = (
            np.maximum(1 - distances, 0) if how.mode == "linear" else _keys(distances, how.cubic_a)
        )
        if how.exclude_outside:
            weights[(positions < 0) | (positions >= size)] = 0
        totals = weights.sum(1, keepdims=True)
        weights /= np.where(totals == 0, 1, totals)

    positions = np.clip(positions, 0, size - 1).astype(np.int64)
    if how.coordinates == "tf_crop_and_resize":
        outside = (centres[:, 0] < 0) | (centres[:, 0] > size - 1)
        positions[outside], weights[outside] = -1, 0
        weights[outside, 0] = how.fill
    return positions, weights


def _source_coordinates(op: nodes.Resample, size: int, length: int, scale: Fraction) -> Array:
    """Each has one division, so that those on a whole or half pixel are exact."""
    index: Array = np.arange(length, dtype=np.float64)

    def unscaled(positions: Array) -> Array:
        return np.asarray(positions * scale.denominator / scale.numerator)

    match op.how.coordinates:
        case "asymmetric":
            return unscaled(index)
        case "tf_half_pixel_for_nn":
            return unscaled(index + 0.5)
        case "align_corners":
            return np.asarray(index * (size - 1) / max(length - 1, 1))
        case "half_pixel_symmetric":
            return unscaled(index + 0.5) - 0.5 + size / 2 * (1 - length / float(size * scale))
        case "pytorch_half_pixel" if length == 1:
            return index
        case "tf_crop_and_resize":
            start, end = op.crop
            shares = index / (length - 1) if length > 1 else index + 0.5
            return (start + shares * (end - start)) * (size - 1)
    return unscaled(index + 0.5) - 0.5


def _keys(x: Array, a: float) -> Array:
    """Keys' cubic convolution kernel."""
    near, far = ((a + 2) * x - (a + 3)) * x * x + 1, (((x - 5) * x + 8) * x - 4) * a
    return np.where(x <= 1, near, np.where(x < 2, far, 0))
