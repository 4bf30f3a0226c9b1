"""Operations that take positions from a tensor, or give them. Positions are int64."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tilework.errors import ModelError
from tilework.graph.checks import Checks
from tilework.graph.dims import Dim, Shape
from tilework.graph.dtypes import ALL_TYPES, BOOL, FLOAT64, INT64, DType
from tilework.graph.nodes.op import Op

__all__ = ["Gather", "Indexing", "NonZero", "Range", "ReadSizes", "Scatter", "TopK"]


class Indexing(NamedTuple):
    """Pairs each item (what is gathered, or scattered) with an element of the data.

    Along each axis of the items, an axis of the data moves, or one of the indices, or both; -1 is
    none. The indices give the position along the data's other axes: in their own last axis, if
    `tuples` is set.
    """

    data_axes: tuple[int, ...]
    index_axes: tuple[int, ...]
    indexed: tuple[int, ...]
    tuples: bool = False

    @classmethod
    def of_slices(cls, data: Shape, indices: Shape, axis: int) -> Indexing:
        """NumPy's `take`."""
        before, own, after = range(axis), range(len(indices)), range(axis + 1, len(data))
        index_axes = (*[-1] * len(before), *own, *[-1] * len(after))
        return cls((*before, *[-1] * len(own), *after), index_axes, (axis,))

    @classmethod
    def of_lookup(cls, indices: Shape, axis: int) -> Indexing:
        """A row of a matrix for each index, or with axis 1 a column."""
        own = range(len(indices))
        return cls((*[-1] * len(own), 1 - axis), (*own, -1), (axis,))

    @classmethod
    def of_elements(cls, data: Shape, indices: Shape, axis: int) -> Indexing:
        """NumPy's `take_along_axis`."""
        Checks().rank(indices, len(data), "indices")
        axes = tuple(range(len(data)))
        return cls(tuple(-1 if other == axis else other for other in axes), axes, (axis,))

    @classmethod
    def of_tuples(cls, data: Shape, indices: Shape, batches: int) -> Indexing:
        """ONNX's GatherND."""
        depth = indices[-1] if len(indices) > batches >= 0 else None
        if not isinstance(depth, int) or batches + depth > len(data):
            raise ModelError(f"indices of shape {indices} do not suit data of shape {data}")
        own, after = range(len(indices) - 1), range(batches + depth, len(data))
        data_axes = (*(axis if axis < batches else -1 for axis in own), *after)
        indexed = tuple(range(batches, batches + depth))
        return cls(data_axes, (*own, *[-1] * len(after)), indexed, tuples=True)

    def lookup_axis(self, data: Shape, indices: Shape) -> int | None:
        """The axis for which `of_lookup` gives this, if there is one."""
        axes = (0, 1) if len(data) == 2 else ()
        return next((axis for axis in axes if self == self.of_lookup(indices, axis)), None)

    def items(self, data: Shape, indices: Shape, check: Checks) -> Shape:
        pairs = list(zip(self.data_axes, self.index_axes, strict=True))
        for d, i in pairs:
            if d >= 0 and i >= 0:
                check.at_least(data[d], indices[i], f"elements along axis {d} of the data")
        return tuple(indices[i] if i >= 0 else data[d] for d, i in pairs)


@dataclass(eq=False, repr=False)
class Gather(Op):
    """Ports are the data and the indices."""

    how: Indexing
    kind = "gather"
    dtypes = ALL_TYPES
    own_ports = (1,)

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        return [self.how.items(inputs[0], inputs[1], check)]


@dataclass(eq=False, repr=False)
class Scatter(Op):
    """Ports are the data, the indices and the updates, which replace ("copy") their elements or
    are combined with them: by add, multiply, maximum or minimum."""

    how: Indexing
    function: str
    kind = "scatter"
    dtypes = ALL_TYPES
    own_ports = (1,)

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        data, indices, updates = inputs
        items = self.how.items(data, indices, check)
        check.rank(updates, len(items), "updates")
        for axis, size in enumerate(items):
            check.equal(updates[axis], size, f"elements along axis {axis} of the updates")
        return [data]


@dataclass(eq=False, repr=False)
class TopK(Op):
    """The positions of the k best along an axis, from the best."""

    axis: int
    k: Dim
    largest: bool
    last_wins: bool = False  # Among equals.
    nan_wins: bool = False  # Otherwise it counts as the largest.
    with_values: bool = False  # The elements themselves are a second result.
    kind = "top_k"
    dtypes = ALL_TYPES

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        [x] = inputs
        check.at_least(self.k, 0, "for k")
        check.at_least(x[self.axis], self.k, f"elements along axis {self.axis}")
        return [(*x[: self.axis], self.k, *x[self.axis + 1 :])] * (1 + self.with_values)

    def result_types(self, inputs: DType) -> list[DType]:
        return [INT64, inputs] if self.with_values else [INT64]


@dataclass(eq=False, repr=False)
class NonZero(Op):
    """The positions of the true flags, which have been counted: a row for each axis."""

    count: Dim
    kind = "nonzero"
    dtypes = (BOOL,)

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        return [(len(inputs[0]), self.count)]

    def result_types(self, inputs: DType) -> list[DType]:
        return [INT64]


@dataclass(eq=False, repr=False)
class Range(Op):
    """Evenly spaced integers. It is also how a dynamic size becomes a value."""

    start: Dim
    step: Dim
    length: Dim
    kind = "range"
    dtypes = (INT64,)

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        check.at_least(self.length, 0, "elements")
        return [(self.length,)]


@dataclass(eq=False, repr=False)
class ReadSizes(Op):
    """Makes each element of its input a named size: of a float, its bits. The plan splits here."""

    sizes: Shape
    kind = "read_sizes"
    dtypes = (INT64, FLOAT64)

    @property
    def new_sizes(self) -> Shape:
        return self.sizes

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        return []

    def result_types(self, inputs: DType) -> list[DType]:
        return []
