"""A queue with its memory, and lists of kernel launches to replay on it."""

from __future__ import annotations

import itertools
import math
import struct
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np
import pyopencl as cl

from tilework import _native
from tilework.backends.forking import refuse_after_fork
from tilework.backends.interface import DeviceMemory, Overlap
from tilework.backends.opencl.device import Device, driver_errors
from tilework.backends.opencl.programs import Defines, Program
from tilework.backends.region import Region, Slot
from tilework.errors import DeviceError, UnsupportedError
from tilework.graph.dtypes import Array, DType

Arguments: TypeAlias = list[Region | bytes]
Allocate: TypeAlias = Callable[[DType, tuple[int, ...]], Region]

# Kernels index with 32 bits, and may add two offsets.
LARGEST_TENSOR = 2**30
STAGING_BYTES = 8 << 20
_CUDA_OVERLAP = Overlap(group_bytes=7 << 20, most_groups=3, bandwidth_ratio=30)


class Patched(bytes):
    """A kernel's argument, over part of which each run copies a region of the host's memory."""

    start: int
    source: Region

    def __new__(cls, value: bytes, start: int, source: Region) -> Patched:
        self = super().__new__(cls, value)
        self.start, self.source = start, source
        return self


class Stream(DeviceMemory):
    alignment = 256
    overlap: Overlap | None = None

    def __init__(
        self, device: Device, queue: cl.CommandQueue | None = None, *, is_guest: bool = False
    ) -> None:
        """Without a queue, it runs through CUDA if it can. A guest's launches go to the streams of
        another library, where one may run beside itself."""
        self.device, self._cuda, self.is_guest = device, None if queue else device.cuda, is_guest
        self.native: _native.Stream
        if self._cuda:
            self.native = _native.CudaStream(self._cuda.context, is_guest)
            self.exchange = self._cuda.exchange
            self.overlap = _CUDA_OVERLAP
        else:
            own = queue or new_queue(device)
            self.native = _native.CommandQueue(cl._cl.__file__, own.int_ptr, own is queue)
        self.replays = self.native.replays
        # Streams of one can share their buffers. A guest's are released with more care.
        self.address_space = self.native if is_guest else self._cuda or device
        self.largest_buffer = device.handle.max_mem_alloc_size
        self.capacity = device.handle.global_mem_size
        self._arena_slots: dict[int, _native.Slot] = {}
        # The arena must not refer back to the stream: no collector would see that cycle.
        resize = partial(_resize, device, self.native, self._arena_slots)
        self.arena = _native.DeviceArena(resize, self.native.lock)
        self.fault_finders = itertools.count()

    @cached_property
    def faults(self) -> _native.IndexFaults:
        return _native.IndexFaults(self.native)

    def opening(self) -> Sequence[_native.Operator]:
        return [_native.FaultBoundary(self.faults, closes=False)]

    def closing(self) -> Sequence[_native.Operator]:
        return [_native.FaultBoundary(self.faults, closes=True)]

    def arena_slot(self, index: int) -> _native.Slot:
        return self._arena_slots.setdefault(index, _native.Slot())

    def hold(self, array: Array) -> _native.Slot:
        if not array.nbytes:
            return self._empty(0)
        self.device.check_buffer(array.nbytes)
        return self.native.hold(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)

    def read(self, slot: Slot, dtype: DType, count: int) -> Array:
        assert isinstance(slot, _native.Slot)
        self.check_usable()
        array = np.empty(count, dtype)
        if count:
            self.native.read(slot, array.view(np.uint8).data)
        return array

    def check_usable(self) -> None:
        refuse_after_fork("OpenCL")

    def upload(self, array: Array) -> Region:
        return Region.standard(self.hold(array), 0, array.dtype, array.shape)

    def allocate(self, dtype: DType, shape: tuple[int, ...]) -> Region:
        """A tensor in a buffer of its own."""
        return Region.standard(self._empty(math.prod(shape) * dtype.itemsize), 0, dtype, shape)

    def staging(self, threads: int) -> _native.Staging:
        return _native.Staging(self.native, STAGING_BYTES, threads)

    def slot(self, buffer: cl.Buffer) -> _native.Slot:
        """For a stream that was given a queue."""
        assert isinstance(self.native, _native.CommandQueue)
        self.native.bind(slot := _native.Slot(), buffer.int_ptr)
        return slot

    def runnable(self, program: Program) -> int | _native.CudaFunction:
        if self._cuda:
            return self._cuda.function(program)
        return int(self.device.programs.runnable(program).int_ptr)

    def finish(self) -> None:
        self.native.finish()

    def _empty(self, size: int) -> _native.Slot:
        _allocate(self.device, self.native, slot := _native.Slot(), max(size, 1))
        return slot


def new_queue(device: Device) -> cl.CommandQueue:
    with driver_errors("making a queue"):
        profiling = cl.command_queue_properties.PROFILING_ENABLE
        return cl.CommandQueue(device.context, device.handle, profiling)


def _allocate(device: Device, stream: _native.Stream, slot: _native.Slot, size: int) -> None:
    device.check_buffer(size)
    stream.allocate(slot, size)


def _resize(
    device: Device, stream: _native.Stream, slots: dict[int, _native.Slot], index: int, size: int
) -> None:
    stream.release(slots[index])  # The old buffer goes first, to make room.
    if size:
        _allocate(device, stream, slots[index], size)


class Recording:
    """Launches in their order. `scratch` gives the memory that they pass among themselves."""

    def __init__(self, stream: Stream, scratch: Allocate | None = None) -> None:
        self.stream = stream
        self.device = stream.device
        self.scratch = scratch or stream.allocate
        self.launches: list[_native.Launch] = []

    def launch(
        self,
        name: str,
        defines: Defines,
        arguments: Sequence[Region | bytes],
        items: Sequence[int],
        group: Sequence[int] | None = None,
    ) -> None:
        """Rounds the items up to whole work-groups. Without `group`, the kernel gets GROUP."""
        if not all(items):
            return
        if group is None:
            group = [self.group_for(name, defines)] + [1] * (len(items) - 1)
            defines = {**defines, "GROUP": group[0]}
        program = self.device.programs.get(name, defines)
        if math.prod(group) > (most := self.device.programs.largest_group(program)):
            raise DeviceError(
                f"{self.device.name} runs {name}.cl in work-groups of at most {most}, "
                f"not {math.prod(group)}"
            )
        flat = [part for argument in arguments for part in _parts(argument)]
        rounded = [-(-count // size) * size for count, size in zip(items, group, strict=True)]
        native, runnable = self.stream.native, self.stream.runnable(program)
        self.launches.append(_native.Launch(native, runnable, name, flat, rounded, group))

    def group_for(self, name: str, defines: Defines) -> int:
        """The GROUP that `launch` gives the kernel."""
        return self.fitted(name, defines, GROUP=self.device.group)["GROUP"]

    def fitted(self, name: str, defines: Defines, **sides: int) -> dict[str, int]:
        """Halves the macros that give the sides of a work-group, until the kernel can run it."""
        programs = self.device.programs
        while math.prod(sides.values()) > programs.largest_group(
            programs.get(name, {**defines, **sides})
        ):
            sides[max(sides, key=sides.__getitem__)] //= 2
        return sides

    def replay(self) -> None:
        self.stream.native.replay(self.launches)


def check_size(elements: int) -> None:
    if elements > LARGEST_TENSOR:
        raise UnsupportedError(f"a tensor on OpenCL has at most 2^30 elements, not {elements}")


def _parts(
    argument: Region | bytes,
) -> list[_native.Slot | bytes | tuple[bytes, int, Region]]:
    if isinstance(argument, Patched):
        return [(argument, argument.start, argument.source)]
    if isinstance(argument, bytes):
        return [argument]
    check_size(argument.span)
    assert isinstance(argument.slot, _native.Slot)
    return [argument.slot, struct.pack("Q", argument.offset_bytes)]
