"""Layers that take positions from a tensor, or give them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tilework.errors import ModelError, UnsupportedError
from tilework.graph import arguments, nodes
from tilework.graph.dims import Dim, product
from tilework.graph.dtypes import (
    BOOL,
    INT64,
)
from tilework.graph.hints import NodeOptions
from tilework.graph.layers.calls import (
    composite,
)
from tilework.graph.layers.normalization import Normalization
from tilework.graph.tensor import Operand, Tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MOST_SIZES = 1024


class Indexing(Normalization):
    @composite
    def gather(
        self, x: Operand, indices: Operand, axis: int = 0, **options: Unpack[NodeOptions]
    ) -> Tensor:
        """NumPy's `take`, as for embeddings. An index out of range fails the run."""
        x, indices = self._operand(x), self._indices(indices)
        how = nodes.Indexing.of_slices(x.shape, indices.shape, arguments.axis(axis, x.ndim))
        return self._add(nodes.Gather(how), [x, indices], {})

    @composite
    def argmax(
        self, x: Operand, axis: int, keepdims: bool = False, **options: Unpack[NodeOptions]
    ) -> Tensor:
        """The first position of the largest element, as int64."""
        return self._best(x, axis, keepdims, largest=True)

    @composite
    def argmin(
        self, x: Operand, axis: int, keepdims: bool = False, **options: Unpack[NodeOptions]
    ) -> Tensor:
        return self._best(x, axis, keepdims, largest=False)

    @composite
    def top_k(
        self,
        x: Operand,
        k: Dim,
        axis: int = -1,
        largest: bool = True,
        **options: Unpack[NodeOptions],
    ) -> tuple[Tensor, Tensor]:
        """The k best elements, from the best, and their positions."""
        x = self._operand(x)
        axis = arguments.axis(axis, x.ndim)
        best = self._add(
            nodes.TopK(axis, self._dim(k), arguments.flag(largest, "largest")), [x], {}
        )
        how = nodes.Indexing.of_elements(x.shape, best.shape, axis)
        return self._add(nodes.Gather(how), [x, best], {}), best

    @composite
    def nonzero(self, x: Operand, **options: Unpack[NodeOptions]) -> Tensor:
        """The positions of the elements that are not zero: a row for each axis."""
        flags = self._as(self._operand(x), BOOL)
        total = self._add(nodes.Reduce("count", tuple(range(flags.ndim)), False), [flags], {})
        [count] = self._read_sizes(total, "count")
        return self._add(nodes.NonZero(count), [flags], {})

    def _best(
        self, x: Operand, axis: int, keepdims: bool, largest: bool, last_wins: bool = False
    ) -> Tensor:
        x = self._operand(x)
        axis = arguments.axis(axis, x.ndim)
        best = self._add(nodes.TopK(axis, 1, largest, last_wins), [x], {})
        if arguments.flag(keepdims, "keepdims"):
            return best
        return self.reshape(best, (*x.shape[:axis], *x.shape[axis + 1 :]))

    def _indices(self, x: Operand) -> Tensor:
        x = self._operand(x, INT64)
        if x.dtype.kind not in "iu":
            raise ModelError(f"expected integers for the indices, got {x.dtype}")
        return self._as(x, INT64)

    def _range(self, length: Dim, start: Dim = 0, step: Dim = 1) -> Tensor:
        return self._add(nodes.Range(start, step, length), [], {})

    def _read_sizes(self, x: Tensor, stem: str, signed: bool = False) -> list[Dim]:
        """A named size for each element."""
        count = product(x.shape)
        if not isinstance(count, int) or count > _MOST_SIZES:
            raise UnsupportedError(
                f"expected a fixed and small number of sizes, got shape {x.shape}"
            )
        sizes: list[Dim] = [self._new_size(stem, signed) for _ in range(count)]
        self._add_node(nodes.ReadSizes(tuple(sizes)), [self._indices(x)], {})
        return sizes
