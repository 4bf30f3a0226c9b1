"""A queue with its memory, and lists of kernel launches to replay on it."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias, cast

import numpy as np
import pyopencl as cl

from tilework import _native
from tilework.backends.forking import refuse_after_fork
from tilework.backends.interface import DeviceMemory
from tilework.backends.opencl.device import Device, driver_errors
from tilework.backends.opencl.programs import Defines
from tilework.backends.region import Region, Slot
from tilework.errors import DeviceError, UnsupportedError
from tilework.graph.dtypes import Array, DType

Arguments: TypeAlias = list[Region | bytes]
Allocate: TypeAlias = Callable[[DType, tuple[int, ...]], Region]

# Kernels index with 32 bits, and may add two offsets.
LARGEST_TENSOR = 2**30
STAGING_BYTES = 8 << 20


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

    def __init__(self, device: Device, queue: cl.CommandQueue | None = None) -> None:
        self.device = device
        with driver_errors("making a queue"):
            profiling = cl.command_queue_properties.PROFILING_ENABLE
            self.queue = queue or cl.CommandQueue(device.context, device.handle, profiling)
        self.native = _native.Stream(cl._cl.__file__, self.queue.int_ptr)
        self.largest_buffer = device.handle.max_mem_alloc_size
        self._arena_slots: dict[int, _native.Slot] = {}
        # The arena must not refer back to the stream: no collector would see that cycle.
        resize = partial(_resize, device, self.native, self._arena_slots)
        self.arena = _native.DeviceArena(resize, self.native.lock)

    def arena_slot(self, index: int) -> _native.Slot:
        return self._arena_slots.setdefault(index, _native.Slot())

    def hold(self, array: Array) -> _native.Slot:
        return self.slot(self.buffer(array.nbytes, array))

    def read(self, slot: Slot, dtype: DType, count: int) -> Array:
        assert isinstance(slot, _native.Slot)
        self.check_usable()
        array = np.empty(count, dtype)
        if count:
            with driver_errors(f"reading from {self.device.name}"):
                cl.enqueue_copy(
                    self.queue,
                    array.view(np.uint8),
                    cast(cl.Buffer, cl.Buffer.from_int_ptr(slot.address)),
                )
        return array

    def check_usable(self) -> None:
        refuse_after_fork("OpenCL")

    def upload(self, array: Array) -> Region:
        return Region.standard(self.hold(array), 0, array.dtype, array.shape)

    def allocate(self, dtype: DType, shape: tuple[int, ...]) -> Region:
        """A tensor in a buffer of its own."""
        slot = self.slot(self.buffer(math.prod(shape) * dtype.itemsize))
        return Region.standard(slot, 0, dtype, shape)

    def buffer(self, size: int, contents: Array | None = None) -> cl.Buffer:
        return _buffer(self.device, size, contents)

    def staging(self, threads: int) -> _native.Staging:
        with driver_errors(f"allocating pinned memory for {self.device.name}"):
            buffer = cl.Buffer(self.device.context, cl.mem_flags.ALLOC_HOST_PTR, STAGING_BYTES)
        return _native.Staging(self.native, buffer.int_ptr, STAGING_BYTES, threads)

    def slot(self, buffer: cl.Buffer) -> _native.Slot:
        self.native.bind(slot := _native.Slot(), buffer.int_ptr)
        return slot

    def finish(self) -> None:
        with driver_errors(f"running on {self.device.name}"):
            self.queue.finish()


def _buffer(device: Device, size: int, contents: Array | None = None) -> cl.Buffer:
    if size > (largest := device.handle.max_mem_alloc_size):
        raise DeviceError(f"{device.name} has buffers of at most {largest} bytes, not {size}")
    with driver_errors(f"allocating {size} bytes on {device.name}"):
        if contents is None or size == 0:
            return cl.Buffer(device.context, cl.mem_flags.READ_WRITE, max(size, 1))
        data = np.ascontiguousarray(contents).reshape(-1).view(np.uint8)
        return cl.Buffer(device.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)


def _resize(
    device: Device, stream: _native.Stream, slots: dict[int, _native.Slot], index: int, size: int
) -> None:
    stream.bind(slots[index], 0)  # The old buffer goes first, to make room.
    if size:
        buffer = _buffer(device, size)
        stream.bind(slots[index], buffer.int_ptr)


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
        program, most = self.device.programs.get(name, defines)
        if math.prod(group) > most:
            raise DeviceError(
                f"{self.device.name} runs {name}.cl in work-groups of at most {most}, "
                f"not {math.prod(group)}"
            )
        flat = [part for argument in arguments for part in _parts(argument)]
        rounded = [-(-count // size) * size for count, size in zip(items, group, strict=True)]
        self.launches.append(
            _native.Launch(self.stream.native, program.int_ptr, name, flat, rounded, group)
        )

    def group_for(self, name: str, defines: Defines) -> int:
        """The GROUP that `launch` gives the kernel."""
        return self.fitted(name, defines, GROUP=self.device.group)["GROUP"]

    def fitted(self, name: str, defines: Defines, **sides: int) -> dict[str, int]:
        """Halves the macros that give the sides of a work-group, until the kernel can run it."""
        programs = self.device.programs
        while math.prod(sides.values()) > programs.get(name, {**defines, **sides}).largest_group:
            sides[max(sides, key=sides.__getitem__)] //= 2
        return sides

    def replay(self) -> None:
        self.stream.native.replay(self.launches)


def check_size(elements: int) -> None:
    if elements > LARGEST_TENSOR:
        raise UnsupportedError(f"a tensor on OpenCL has at most 2^30 elements, not {elements}")


def _parts(
    argument: Region | bytes,
) -> list[_native.Slot | bytes | tuple[bytes, int, _native.View]]:
    if isinstance(argument, Patched):
        return [(argument, argument.start, argument.source.native())]
    if isinstance(argument, bytes):
        return [argument]
    check_size(argument.span)
    assert isinstance(argument.slot, _native.Slot)
    return [argument.slot, struct.pack("Q", argument.offset_bytes)]
