"""Weights in one of the CPU's `WeightFormat`s."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from tilework import _native
from tilework.backends.interface import Locate
from tilework.backends.packers import Packer, packed_once
from tilework.backends.region import NATIVE_TYPES, NUMPY_TYPES, Region
from tilework.graph.dataflow import Constant, Step
from tilework.graph.dtypes import Array
from tilework.graph.weights import Lazy, LazyRows, loading, row_ranges, row_reader, stored_type


class Matrices(NamedTuple):
    """Weights with the axes that are packed: batches, then those of K, then N."""

    region: Region
    depth_axes: int = 1


class CpuPacker(Packer[_native.Weights]):
    def __init__(
        self,
        step: Step,
        port: int,
        cpu: _native.Cpu,
        format: _native.WeightFormat,
        matrices: Callable[[Region], Matrices],
        tile: _native.WinogradKernel | None = None,
    ) -> None:
        """With a `tile`, the batches are a filter's taps, and are transformed."""
        super().__init__(step, port)
        self._cpu, self._format, self._matrices, self._tile = cpu, format, matrices, tile
        self.has_inverse = tile is None

    def weights(self, locate: Locate) -> _native.Weights:
        return self.packed or self._from(locate(self.value))

    def key(self) -> Hashable:
        tile = self._tile and (self._tile.outputs, self._tile.taps)
        return self._format, self._matrices(self.dense), tile

    def pack(self, weights: Array) -> _native.Weights:
        return self._from(self.dense).packed_from(np.require(weights, requirements=["C", "A"]))

    def adopt(self, buffer: _native.Buffer) -> _native.Weights:
        return self._from(self.dense).packed_in(buffer)

    def unpack(self, packed: _native.Weights) -> Array:
        array, view = (
            np.empty(self.dense.shape, self.dense.dtype),
            self._matrices(self.dense).region,
        )
        strides = [stride * array.itemsize for stride in view.strides]
        as_strided(array, view.shape, strides)[...] = self.read_matrices(packed).reshape(view.shape)
        return array

    def read_matrices(self, packed: _native.Weights) -> Array:
        return packed.unpack()

    def nbytes(self, packed: _native.Weights) -> int:
        return packed.nbytes

    def _from(self, source: Region) -> _native.Weights:
        region, depth_axes = self._matrices(source)
        return _native.Weights(self._cpu, self._format, region, depth_axes, self._tile)


class RowPacker(CpuPacker):
    """Of an (N, K) matrix. Weights that load by rows pass through memory a range at a time."""

    def __init__(
        self, step: Step, port: int, cpu: _native.Cpu, format: _native.WeightFormat
    ) -> None:
        super().__init__(step, port, cpu, format, transposed)

    def load(self, constant: Constant, read: Callable[[], Array]) -> None:
        if isinstance(data := constant.data, LazyRows):
            pack = partial(self._pack_rows, data)
            self.packed = packed_once(constant, self.key(), pack, self.adopt)
        else:
            super().load(constant, read)

    def accessor(self, packed: _native.Weights) -> Lazy:
        data, held = (
            self.value.constant and self.value.constant.data,
            NUMPY_TYPES[self._format.type],
        )
        stored = held if data and stored_type(data) == held else self.value.dtype

        def read_rows(start: int, stop: int) -> Array:
            return packed.read_columns(start, stop - start).astype(stored, copy=False)

        return LazyRows(self.dense.shape, self.value.dtype, lambda: read_rows, stored)

    def _pack_rows(self, data: LazyRows) -> _native.Weights:
        packed = _native.Weights.allocate(self._cpu, self._format, data.shape[1], data.shape[0])
        with loading():
            read_rows = row_reader(data)
            for start, stop in row_ranges(data.shape):
                rows = np.require(read_rows(start, stop), requirements=["C", "A"])
                packed.write_columns(
                    start, rows.view(f"u{rows.itemsize}"), NATIVE_TYPES[rows.dtype]
                )
        return packed


def transposed(b: Region) -> Matrices:
    return Matrices(b.with_last_axes_swapped())
