"""Where a tensor's elements are during a run."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from tilework import _native
from tilework.graph.dtypes import ALL_TYPES, BFLOAT16, DType
from tilework.graph.quantization import Quantization

Slot: TypeAlias = Hashable  # A number on the host. A device has handles of its own.

NATIVE_TYPES = {dtype: _native.DType[dtype.name] for dtype in (*ALL_TYPES, BFLOAT16)}
NUMPY_TYPES = {native: dtype for dtype, native in NATIVE_TYPES.items()}

_new = tuple.__new__  # Planning makes many regions, and their own constructor is slow.


def dense_strides(shape: tuple[int, ...], order: Sequence[int]) -> tuple[int, ...]:
    strides = [0] * len(shape)
    elements = 1
    for axis in reversed(order):
        strides[axis] = elements if shape[axis] != 1 else 0
        elements *= shape[axis] or 1
    return tuple(strides)


@lru_cache(maxsize=256)
def _picker(perm: tuple[int, ...]) -> Callable[[tuple[int, ...]], tuple[int, ...]] | None:
    """None if the axes stay where they are."""
    return None if perm == tuple(range(len(perm))) else itemgetter(*perm)


class Region(NamedTuple):
    """A strided tensor in one of a run's memory slots. Strides count elements.

    Native operators take one of the host's as it is (`cpp/bindings/region.h`).
    """

    slot: Slot
    offset_bytes: int
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    quantization: Quantization | None = None

    @classmethod
    def standard(
        cls, slot: Slot, offset_bytes: int, dtype: DType, shape: tuple[int, ...]
    ) -> Region:
        return cls(slot, offset_bytes, dtype, shape, dense_strides(shape, range(len(shape))))

    @property
    def span(self) -> int:
        """How many elements lie from its first in memory to its last."""
        reach = sum((n - 1) * abs(s) for n, s in zip(self.shape, self.strides, strict=True))
        return reach + 1 if all(self.shape) else 0

    def with_axes(self, shape: Sequence[int], strides: Sequence[int]) -> Region:
        slot, offset, dtype, _, _, quantization = self
        return _new(Region, (slot, offset, dtype, tuple(shape), tuple(strides), quantization))

    def transposed(self, perm: Sequence[int]) -> Region:
        if not (pick := _picker(tuple(perm))):
            return self
        slot, offset, dtype, shape, strides, quantization = self
        return _new(Region, (slot, offset, dtype, pick(shape), pick(strides), quantization))

    def with_last_axes_swapped(self) -> Region:
        rank = len(self.shape)
        return self.transposed((*range(rank - 2), rank - 1, rank - 2))

    def broadcast(self, shape: tuple[int, ...]) -> Region:
        """Axes of one element already have a stride of zero."""
        if shape == self.shape:
            return self
        return self.with_axes(shape, (0,) * (len(shape) - len(self.shape)) + self.strides)

    def unfolded(self, axis: int, sizes: tuple[int, ...]) -> Region:
        """With several axes in the place of one."""
        steps = (self.strides[axis] * step for step in dense_strides(sizes, range(len(sizes))))
        return self.with_axes(
            (*self.shape[:axis], *sizes, *self.shape[axis + 1 :]),
            (*self.strides[:axis], *steps, *self.strides[axis + 1 :]),
        )

    def sliced(self, axis: int, start: int, length: int, step: int = 1) -> Region:
        shape, strides = list(self.shape), list(self.strides)
        offset = self.offset_bytes + start * strides[axis] * self.dtype.itemsize
        shape[axis], strides[axis] = length, strides[axis] * step if length != 1 else 0
        return Region(
            self.slot, offset, self.dtype, tuple(shape), tuple(strides), self.quantization
        )
