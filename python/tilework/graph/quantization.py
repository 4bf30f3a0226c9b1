"""What the integers of a quantised tensor stand for."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tilework.errors import ModelError
from tilework.graph import arguments
from tilework.graph.dims import Shape
from tilework.graph.dtypes import FLOAT32, INT64, DType, converted, real_array

# Within these, a scale and its inverse are both normal floats.
LEAST_SCALE, GREATEST_SCALE = 2.0**-126, 2.0**126


@dataclass(frozen=True, init=False)
class Quantization:
    """An integer q stands for `(q - zero_point) * scale`. A vector of either runs along `axis`."""

    scale: float | tuple[float, ...]
    zero_point: int | tuple[int, ...]
    axis: int

    def __init__(self, scale: ArrayLike, zero_point: ArrayLike = 0, axis: int = 0) -> None:
        scales = converted(real_array(scale, ModelError), FLOAT32, ModelError)
        if not np.all((scales >= LEAST_SCALE) & (scales <= GREATEST_SCALE)):
            raise ModelError(f"expected a positive, finite scale, got {scales}")
        zeros = converted(real_array(zero_point, ModelError), INT64, ModelError)
        for name, values in (("scale", scales), ("zero_point", zeros)):
            if values.ndim > 1:
                raise ModelError(
                    f"expected a number or a vector for {name}, got shape {values.shape}"
                )
            object.__setattr__(
                self, name, values.item() if values.size == 1 else tuple(values.tolist())
            )
        per_channel = scales.size != 1 or zeros.size != 1
        object.__setattr__(self, "axis", arguments.integer(axis, "axis") if per_channel else 0)

    @property
    def per_channel(self) -> bool:
        return isinstance(self.scale, tuple) or isinstance(self.zero_point, tuple)


def checked_quantization(value: object, shape: Shape, dtype: DType) -> Quantization:
    """It must suit a tensor of that shape and type."""
    if not isinstance(value, Quantization):
        raise ModelError(f"expected a tilework.Quantization, got {value!r}")
    if dtype.kind not in "iu":
        raise ModelError(f"expected an integer dtype for a quantised tensor, got {dtype}")
    converted(np.array(value.zero_point), dtype, ModelError)
    for terms in (value.scale, value.zero_point):
        if isinstance(terms, tuple) and len(terms) != (
            channels := shape[arguments.axis(value.axis, len(shape))]
        ):
            raise ModelError(
                f"expected {channels} scales or zero points on axis {value.axis}, got {len(terms)}"
            )
    return value
