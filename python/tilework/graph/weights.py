"""Constant data: arrays, and accessors that load it when a graph is compiled."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tilework.errors import ModelError, TileworkError
from tilework.graph import arguments
from tilework.graph.dtypes import (
    FLOAT16,
    FLOAT32,
    Array,
    DType,
    converted,
    real_array,
    tensor_dtype,
)


class Lazy:
    """Weights that `load()` gives when the graph is compiled, so that few are in memory at once."""

    # Packed forms that outlive one compilation. Only data that cannot change may keep any.
    _packed: dict[Hashable, object] | None = None

    def __init__(
        self, shape: Sequence[int], dtype: DTypeLike, load: Callable[[], ArrayLike]
    ) -> None:
        if not callable(load):
            raise ModelError(f"expected a function that loads the weights, got {load!r}")
        sizes = arguments.items(shape, "shape")
        self.shape = tuple(arguments.integer(size, "a size", 0) for size in sizes)
        self.dtype = tensor_dtype(dtype)
        self._load = load

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.shape}, {self.dtype.name!r})"


def read(data: Lazy) -> Array:
    try:
        loaded = data._load()
    except (TileworkError, MemoryError):
        raise
    except Exception as error:
        raise ModelError(f"loading failed with {error!r}") from error
    array = real_array(loaded, ModelError)
    if array.shape != data.shape:
        raise ModelError(f"expected to load shape {data.shape}, got {array.shape}")
    return array if array.dtype == data.dtype else converted(array, data.dtype, ModelError)


def packed_forms(data: Lazy) -> dict[Hashable, object]:
    """Where a compilation keeps its packed forms."""
    return {} if data._packed is None else data._packed


def keep_packed_forms(data: Lazy, packed: dict[Hashable, object]) -> Lazy:
    data._packed = packed
    return data


def frozen_copy(
    value: object, error_type: type[TileworkError] = ModelError, dtype: DType | None = None
) -> Array:
    """Without a `dtype`, float16 stays as it is, and every other type becomes float32."""
    array = real_array(value, error_type)
    if dtype is None:
        dtype = FLOAT16 if array.dtype.type is np.float16 else FLOAT32
    copy = converted(array, dtype, error_type)
    copy.flags.writeable = False
    return copy


def holding(array: Array) -> Lazy:
    """An accessor for an array that nothing else will change."""
    return Lazy(array.shape, array.dtype, array.view)
