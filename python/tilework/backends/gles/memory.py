"""A model's buffers, and the commands that wait to go to its device together."""

from __future__ import annotations

import ctypes
import math
import weakref
from collections.abc import Callable
from functools import partial
from typing import TypeAlias, TypeVar, cast

import numpy as np
from OpenGL import GLES3 as GL

from tilework import _native
from tilework.backends.gles.device import Device
from tilework.backends.interface import DeviceMemory
from tilework.backends.region import Region, Slot
from tilework.errors import DeviceError
from tilework.graph.dtypes import Array, DType

Command: TypeAlias = Callable[[], None]  # For the device's thread.
_Result = TypeVar("_Result")
STORAGE = GL.GL_SHADER_STORAGE_BUFFER


def in_words(size: int) -> int:
    """Shaders see whole 32-bit words, and a range is never empty."""
    return max(-(-size // 4), 1) * 4


class Buffer:
    """Its methods are for the device's thread."""

    def __init__(self, device: Device, size: int) -> None:
        self.handle = int(GL.glGenBuffers(1))
        weakref.finalize(self, device.post, partial(GL.glDeleteBuffers, 1, [self.handle]))
        self.resize(size)

    def resize(self, size: int) -> None:
        """Its contents are lost."""
        GL.glBindBuffer(STORAGE, self.handle)
        GL.glBufferData(STORAGE, in_words(size), None, GL.GL_DYNAMIC_COPY)

    def write(self, offset: int, data: bytes) -> None:
        GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
        GL.glBindBuffer(STORAGE, self.handle)
        GL.glBufferSubData(STORAGE, offset, len(data), data)

    def read(self, offset: int, size: int) -> bytes:
        GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
        GL.glBindBuffer(STORAGE, self.handle)
        address = GL.glMapBufferRange(STORAGE, offset, in_words(size), GL.GL_MAP_READ_BIT)
        if not address:
            raise DeviceError("OpenGL ES could not map a buffer")
        try:
            return ctypes.string_at(address, size)
        finally:
            GL.glUnmapBuffer(STORAGE)


class Memory(DeviceMemory):
    capacity = math.inf  # OpenGL ES does not tell.

    def __init__(self, device: Device) -> None:
        self.device = device
        self.alignment = max(device.limits.alignment, 16)
        self.largest_buffer = device.limits.buffer_bytes
        self._lock = _native.RunLock()  # Runs share the arena and the commands that wait.
        self._waiting: list[Command] = []
        self._arena_slots: dict[int, Buffer] = {}
        # The arena must not refer back to this: no collector would see that cycle.
        resize = partial(_resize, device, self._arena_slots, self._waiting)
        self.arena = _native.DeviceArena(resize, self._lock)

    def arena_slot(self, index: int) -> Buffer:
        slots = self._arena_slots
        return slots.get(index) or slots.setdefault(index, self.allocate(0))

    def allocate(self, size: int) -> Buffer:
        return self.device.call(lambda: Buffer(self.device, size))

    def hold(self, array: Array) -> Buffer:
        buffer = self.allocate(array.nbytes)
        self.device.call(lambda: buffer.write(0, array.tobytes()))
        return buffer

    def read(self, slot: Slot, dtype: DType, count: int) -> Array:
        data = self.device.call(lambda: cast(Buffer, slot).read(0, count * dtype.itemsize))
        return np.frombuffer(data, dtype)

    def check_usable(self) -> None:
        self.device.check_usable()

    def bytes_of(self, region: Region) -> int:
        size, most = region.span * region.dtype.itemsize, self.device.limits.buffer_bytes
        if size > most:
            raise DeviceError(
                f"a tensor on {self.device.name} has at most {most} bytes, not {size}; run a "
                "smaller batch, or give the node target='cpu'"
            )
        return size

    def operator(self, command: Command) -> _native.Operator:
        return _native.Callback(lambda _, timed: self._enqueue(command, timed), self._lock)

    def operator_with(self, numbers: Region, command: Callable[..., None]) -> _native.Operator:
        """Its command takes the floats that are in that region of the host's at each run."""

        def work(address: int, timed: bool) -> None:
            floats = (ctypes.c_float * numbers.span).from_address(address)
            self._enqueue(partial(command, *floats), timed)

        return _native.Callback(work, self._lock, numbers)

    # The device's thread gets copies, since Ctrl-C can end a run while it is at work.
    def upload(self, host: Region, to: Region) -> _native.Operator:
        size, buffer = self.bytes_of(to), cast(Buffer, to.slot)

        def work(address: int, timed: bool) -> None:
            data = ctypes.string_at(address, size)
            self._enqueue(lambda: buffer.write(to.offset_bytes, data), timed)

        return _native.Callback(work, self._lock, host)

    def download(self, source: Region, host: Region) -> _native.Operator:
        size, buffer = self.bytes_of(source), cast(Buffer, source.slot)

        def work(address: int, timed: bool) -> None:
            ctypes.memmove(
                address, self._after_waiting(lambda: buffer.read(source.offset_bytes, size)), size
            )

        return _native.Callback(work, self._lock, host, writes=True)

    def _enqueue(self, command: Command, timed: bool) -> None:
        self._waiting.append(command)
        if timed:
            self._after_waiting(GL.glFinish)

    def _after_waiting(self, last: Callable[[], _Result]) -> _Result:
        commands, self._waiting[:] = self._waiting[:], []

        def job() -> _Result:
            for command in commands:
                command()
            return last()

        return self.device.call(job)


def _resize(
    device: Device, buffers: dict[int, Buffer], waiting: list[Command], index: int, size: int
) -> None:
    waiting.clear()  # What a stopped run has left may lie past the new end.
    device.call(lambda: buffers[index].resize(size))
