"""A model's buffers, and the commands that wait to go to its device together."""

from __future__ import annotations

import ctypes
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
        self._device, self._handles, self.size = device, [int(GL.glGenBuffers(1))], size
        weakref.finalize(self, device.post, partial(GL.glDeleteBuffers, 1, self._handles))
        GL.glBindBuffer(STORAGE, self.handle)
        GL.glBufferData(STORAGE, in_words(size), None, GL.GL_DYNAMIC_COPY)

    @property
    def handle(self) -> int:
        return self._handles[0]

    def grow(self, size: int) -> None:
        """It keeps its contents, which a run of another plan may still need."""
        if size > self.size:
            larger = Buffer(self._device, size)
            GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
            GL.glBindBuffer(GL.GL_COPY_READ_BUFFER, self.handle)
            GL.glCopyBufferSubData(GL.GL_COPY_READ_BUFFER, STORAGE, 0, 0, self.size)
            self._handles[0], larger._handles[0], self.size = larger.handle, self.handle, size

    def write(self, offset: int, data: bytes) -> None:
        GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
        GL.glBindBuffer(STORAGE, self.handle)
        GL.glBufferSubData(STORAGE, offset, len(data), data)

    def read(self, offset: int, size: int) -> bytes:
        GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
        GL.glBindBuffer(STORAGE, self.handle)
        address = GL.glMapBufferRange(STORAGE, offset, in_words(size), GL.GL_MAP_READ_BIT)
        try:
            return ctypes.string_at(address, size)
        finally:
            GL.glUnmapBuffer(STORAGE)


class Memory(DeviceMemory):
    arena: Buffer

    def __init__(self, device: Device) -> None:
        self.device = device
        self.alignment = max(device.limits.alignment, 16)
        self.arena = self.allocate(0)
        self._lock = _native.RunLock()  # Runs share the arena and the commands that wait.
        self._waiting: list[Command] = []

    def reserve(self, size: int) -> None:
        self.device.call(lambda: self.arena.grow(size))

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

    # The device's thread gets copies, since Ctrl-C can end a run while it is at work.
    def upload(self, host: Region, to: Region) -> _native.Operator:
        size, buffer = self.bytes_of(to), cast(Buffer, to.slot)

        def work(address: int, timed: bool) -> None:
            data = ctypes.string_at(address, size)
            self._enqueue(lambda: buffer.write(to.offset_bytes, data), timed)

        return _native.Callback(work, self._lock, host.native())

    def download(self, source: Region, host: Region) -> _native.Operator:
        size, buffer = self.bytes_of(source), cast(Buffer, source.slot)

        def work(address: int, timed: bool) -> None:
            ctypes.memmove(
                address, self._after_waiting(lambda: buffer.read(source.offset_bytes, size)), size
            )

        return _native.Callback(work, self._lock, host.native(), writes=True)

    def _enqueue(self, command: Command, timed: bool) -> None:
        self._waiting.append(command)
        if timed:
            self._after_waiting(GL.glFinish)

    def _after_waiting(self, last: Callable[[], _Result]) -> _Result:
        commands, self._waiting = self._waiting, []

        def job() -> _Result:
            for command in commands:
                command()
            return last()

        return self.device.call(job)
