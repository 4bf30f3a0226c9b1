"""Values that are known at import: weights, and what exporters compute from shapes."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from tilework.graph.builder import Graph, core_of
from tilework.graph.dims import Dim, Expression
from tilework.graph.dtypes import INT64, Array, DType, tensor_dtype
from tilework.graph.layers.operands import arange, as_type
from tilework.graph.tensor import Tensor
from tilework.graph.weights import Lazy, holding, read

_LARGEST_EXACT = 2**24  # Of the whole numbers in float32.


@dataclass(frozen=True, eq=False)
class Known:
    """Where dynamic sizes are among the `values`, those are objects, and all stand for integers."""

    values: Array
    dtype: DType

    @classmethod
    def of(cls, values: object, dtype: DType | None = None) -> Known:
        array = np.asarray(values)
        dtype = array.dtype if dtype is None else dtype
        if array.dtype == object:
            if any(isinstance(x, Expression) for x in array.flat):
                return cls(array, dtype)
            array = array.astype(INT64)
        with np.errstate(all="ignore"):
            return cls(array.astype(dtype, copy=False), dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @property
    def is_symbolic(self) -> bool:
        return bool(self.values.dtype == object)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def cast(self, dtype: DType) -> Known:
        return Known.of(self.values, dtype)

    def sizes(self) -> Array | None:
        """As Python's integers and dynamic sizes, unless it has floats that are no sizes."""
        if self.is_symbolic:
            return self.values
        if self.dtype.kind == "f" and not all(
            float(x).is_integer() and abs(float(x)) <= _LARGEST_EXACT for x in self.values.flat
        ):
            return None
        return np.array([int(x) for x in self.values.flat], object).reshape(self.shape)

    def add_to(self, graph: Graph) -> Tensor:
        if not self.is_symbolic:
            return graph.constant(holding(self.values))  # The importer's own, so not copied.
        sizes: list[Dim] = list(self.values.flat)
        joined = graph.concat([arange(core_of(graph), 1, size, 0) for size in sizes])
        return as_type(core_of(graph), graph.reshape(joined, self.shape), self.dtype)


class Stored(Known):
    """Weights that stay in their file, unless a converter looks at their values."""

    _data: Lazy

    def __init__(self, data: Lazy, dtype: DType | None = None) -> None:
        """`dtype` is the file's, where the data has been widened from that."""
        vars(self).update(_data=data, dtype=data.dtype if dtype is None else dtype)

    @functools.cached_property
    def values(self) -> Array:
        return read(self._data).astype(self.dtype, copy=False)

    def cast(self, dtype: DType) -> Known:
        data = self._data
        if dtype == data.dtype:
            return Stored(data)
        return Stored(Lazy(data.shape, dtype, lambda: Known.of(read(data), dtype).values))

    @property
    def shape(self) -> tuple[int, ...]:
        return self._data.shape

    @property
    def is_symbolic(self) -> bool:
        return False

    def add_to(self, graph: Graph) -> Tensor:
        tensor_dtype(self.dtype)  # It refuses a type that only a Cast can read.
        return graph.constant(self._data)


OnnxValue: TypeAlias = Tensor | Known  # What a name in a file stands for.
