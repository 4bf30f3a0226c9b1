"""A queue with its memory, and lists of kernel launches to replay on it."""

from __future__ import annotations

import math
import struct
import threading
from collections.abc import Callable, Sequence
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


class Stream(DeviceMemory):
    alignment = 256
    arena: _native.Slot

    def __init__(self, device: Device, queue: cl.CommandQueue | None = None) -> None:
        self.device = device
        with driver_errors("making a queue"):
            profiling = cl.command_queue_properties.PROFILING_ENABLE
            self.queue = queue or cl.CommandQueue(device.context, device.handle, profiling)
        self.native = _native.Stream(cl._cl.__file__, self.queue.int_ptr)
        self.arena = _native.Slot()
        self._arena_bytes = -1
        self._growing = threading.Lock()

    def reserve(self, size: int) -> None:
        with self._growing:
            if size > self._arena_bytes:
                self._fill(self.arena, self.buffer(size))
                self._arena_bytes = size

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
        device = self.device
        if size > (largest := device.handle.max_mem_alloc_size):
            raise DeviceError(f"{device.name} has buffers of at most {largest} bytes, not {size}")
        with driver_errors(f"allocating {size} bytes on {device.name}"):
            if contents is None or size == 0:
                return cl.Buffer(device.context, cl.mem_flags.READ_WRITE, max(size, 1))
            data = np.ascontiguousarray(contents).reshape(-1).view(np.uint8)
            return cl.Buffer(device.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)

    def staging(self, threads: int) -> _native.Staging:
        with driver_errors(f"allocating pinned memory for {self.device.name}"):
            buffer = cl.Buffer(self.device.context, cl.mem_flags.ALLOC_HOST_PTR, STAGING_BYTES)
        return _native.Staging(self.native, buffer.int_ptr, STAGING_BYTES, threads)

    def slot(self, buffer: cl.Buffer) -> _native.Slot:
        return self._fill(_native.Slot(), buffer)

    def finish(self) -> None:
        with driver_errors(f"running on {self.device.name}"):
            self.queue.finish()

    def _fill(self, slot: _native.Slot, buffer: cl.Buffer) -> _native.Slot:
        self.native.bind(slot, buffer.int_ptr)
        return slot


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
            defines = {**defines, "GROUP": self.device.group}
            group = [self.device.group] + [1] * (len(items) - 1)
        flat = [part for argument in arguments for part in _parts(argument)]
        rounded = [-(-count // size) * size for count, size in zip(items, group, strict=True)]
        program = self.device.programs.get(name, defines).int_ptr
        self.launches.append(
            _native.Launch(self.stream.native, program, name, flat, rounded, group)
        )

    def replay(self) -> None:
        self.stream.native.replay(self.launches)

    def replay_on(self, loans: Sequence[tuple[_native.Slot, int]]) -> cl.Event:
        """With these buffers in these slots. Gives the last launch's event."""
        event = self.stream.native.replay(self.launches, loans, True)
        return cl.Event.from_int_ptr(event, retain=False)


def check_size(elements: int) -> None:
    if elements > LARGEST_TENSOR:
        raise UnsupportedError(f"a tensor on OpenCL has at most 2^30 elements, not {elements}")


def _parts(argument: Region | bytes) -> list[_native.Slot | bytes]:
    if isinstance(argument, bytes):
        return [argument]
    check_size(argument.span)
    assert isinstance(argument.slot, _native.Slot)
    return [argument.slot, struct.pack("Q", argument.offset_bytes)]
