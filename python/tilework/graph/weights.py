"""Constant data: arrays, and accessors that load it when a graph is compiled."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeAlias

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

ReadRows: TypeAlias = Callable[[int, int], Array]  # From a start to a stop.

# Constants up to this many elements are read once and kept until the model is compiled.
SMALL_CONSTANT = 16384

_ROWS_AT_ONCE = 64  # A multiple of this, so that a range is whole panels of any kernel.
_ELEMENTS_AT_ONCE = 2**18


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


class LazyRows(Lazy):
    """Weights that can be loaded by ranges of their first axis. What the ranges share, if anything,
    is loaded by `open_rows`, and lives as long as the function that it gives.

    The rows come as `stored`, which may be a narrower type than the one that is computed in.
    `load` gives them all, where that is quicker than joining the ranges.
    """

    def __init__(
        self,
        shape: Sequence[int],
        dtype: DTypeLike,
        open_rows: Callable[[], ReadRows],
        stored: DType | None = None,
        load: Callable[[], Array] | None = None,
    ) -> None:
        joined = partial(_all_rows, shape, tensor_dtype(dtype), open_rows)
        super().__init__(shape, dtype, load or joined)
        self._open_rows, self.stored = open_rows, self.dtype if stored is None else stored


def stored_type(data: Lazy) -> DType:
    return data.stored if isinstance(data, LazyRows) else data.dtype


def _all_rows(shape: Sequence[int], dtype: DType, open_rows: Callable[[], ReadRows]) -> Array:
    whole, rows = np.empty(shape, dtype), open_rows()
    for start, stop in row_ranges(shape):
        with np.errstate(over="ignore"):
            whole[start:stop] = rows(start, stop)
    whole.flags.writeable = False  # So that it can be kept without a copy.
    return whole


def row_ranges(shape: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Of a size that the cache holds."""
    rows, depth = shape[0], math.prod(shape[1:])
    step = max(_ELEMENTS_AT_ONCE // max(depth, 1) // _ROWS_AT_ONCE, 1) * _ROWS_AT_ONCE
    return ((start, min(start + step, rows)) for start in range(0, rows, step))


def row_reader(data: Lazy) -> ReadRows:
    """Weights that know no ranges are loaded whole."""
    if isinstance(data, LazyRows):
        return data._open_rows()
    whole = lasting(read(data))
    return lambda start, stop: whole[start:stop]


def lasting(array: Array) -> Array:
    """A copy, unless it is all of a read-only array: an accessor may fill its buffer again."""
    owner = array.base if isinstance(array.base, np.ndarray) else array
    frozen = owner.flags.owndata and not owner.flags.writeable and owner.nbytes == array.nbytes
    return array if frozen else array.copy()


@contextmanager
def loading() -> Iterator[None]:
    """Around a call of an accessor."""
    try:
        yield
    except (TileworkError, MemoryError):
        raise
    except Exception as error:
        raise ModelError(f"loading failed with {error!r}") from error


def read(data: Lazy) -> Array:
    with loading():
        loaded = data._load()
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
