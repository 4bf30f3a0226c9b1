"""Weights on the device, as its kernels read them. Each way of packing has its inverse."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable

from tilework.backends.interface import Locate
from tilework.backends.opencl import gemm
from tilework.backends.opencl.elementwise import copy
from tilework.backends.opencl.packing import Packing, pack, prepared, unpack
from tilework.backends.opencl.stream import Recording, Stream
from tilework.backends.opencl.structs import Matrices
from tilework.backends.packers import Packer
from tilework.backends.region import Region
from tilework.graph.dataflow import Step
from tilework.graph.dtypes import Array


class OpenClPacker(Packer[Region]):
    """`view` gives the weights the axes that are packed."""

    def __init__(
        self,
        step: Step,
        port: int,
        stream: Stream,
        view: Callable[[Region], Region],
        *format: Hashable,
    ) -> None:
        super().__init__(step, port)
        self._stream, self._view, self._format = stream, view, format

    @abstractmethod
    def record(self, recording: Recording, weights: Region) -> Region: ...

    def record_inverse(self, recording: Recording, packed: Region, weights: Region) -> None:
        raise NotImplementedError("it has no inverse")

    def weights(self, recording: Recording, locate: Locate) -> Region:
        return self.packed or self.record(recording, self._view(locate(self.value)))

    def key(self) -> Hashable:
        return self._stream.address_space, type(self), self._format, self._view(self.dense)

    def pack(self, weights: Array) -> Region:
        return prepared(self._stream, lambda to, x: self.record(to, self._view(x)), weights)

    def unpack(self, packed: Region) -> Array:
        dense, recording = self.dense, Recording(self._stream)
        weights = self._stream.allocate(dense.dtype, dense.shape)
        self.record_inverse(recording, packed, self._view(weights))
        recording.replay()
        return self._stream.read(weights.slot, dense.dtype, dense.span).reshape(dense.shape)

    def nbytes(self, packed: Region) -> int:
        return packed.span * packed.dtype.itemsize


class BlockPacker(OpenClPacker):
    """Of (*batches, rows, depths), with so many taps behind each depth."""

    def __init__(
        self,
        step: Step,
        stream: Stream,
        view: Callable[[Region], Region],
        packing: Packing,
        taps: int,
    ) -> None:
        super().__init__(step, 1, stream, view, packing, taps)
        self.packing, self._taps = packing, taps

    def record(self, recording: Recording, weights: Region) -> Region:
        return pack(recording, self.packing, Matrices(weights), self._taps)

    def record_inverse(self, recording: Recording, packed: Region, weights: Region) -> None:
        unpack(recording, self.packing, packed, Matrices(weights), self._taps)


class RhsPacker(OpenClPacker):
    """B, of (*batches, K, N), for a GEMM kernel."""

    def __init__(
        self, step: Step, stream: Stream, view: Callable[[Region], Region], method: gemm.Method
    ) -> None:
        super().__init__(step, 1, stream, view, method.packing, method.dtype)
        self._method = method

    def record(self, recording: Recording, weights: Region) -> Region:
        return gemm.prepare_rhs(recording, self._method, weights)

    def record_inverse(self, recording: Recording, packed: Region, weights: Region) -> None:
        if packing := self._method.packing:
            unpack(recording, packing, packed, Matrices(weights.with_last_axes_swapped()))
        else:
            copy(recording, packed, weights)
