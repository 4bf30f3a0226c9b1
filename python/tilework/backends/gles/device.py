"""Headless contexts. Each has a thread of its own, since a context belongs to one thread, and the
application's threads may have theirs."""

from __future__ import annotations

import atexit
import ctypes
import functools
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from OpenGL import EGL
from OpenGL import GLES3 as GL
from OpenGL.EGL.EXT.device_enumeration import eglQueryDevicesEXT
from OpenGL.EGL.EXT.platform_base import eglGetPlatformDisplayEXT
from OpenGL.EGL.EXT.platform_device import EGL_PLATFORM_DEVICE_EXT
from OpenGL.error import Error

from tilework.backends.forking import refuse_after_fork
from tilework.backends.gles import NO_DRIVER
from tilework.errors import DeviceError

_Result = TypeVar("_Result")
_MOST_DEVICES = 32
_BUFFERS_OF_A_SHADER = 6
_opening = threading.Lock()


class Limits(NamedTuple):
    buffer_bytes: int  # Of the range that a shader sees.
    alignment: int  # Of its start.
    group_size: int
    groups: tuple[int, int]  # Along the first two axes of a dispatch.


class Device:
    def __init__(self, display: Any) -> None:
        self.name = "an OpenGL ES device"
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._closed = False
        threading.Thread(target=self._serve, name="tilework-gles", daemon=True).start()
        atexit.register(self._close)
        self.name, self.limits = self.call(lambda: _open(display))

    def check_usable(self) -> None:
        refuse_after_fork("OpenGL ES")
        if self._closed:
            raise DeviceError(f"{self.name} is closed, since Python is exiting")

    def post(self, job: Callable[[], _Result]) -> Future[_Result]:
        """Safe in a finaliser."""
        self._jobs.put((job, future := Future[_Result]()))
        return future

    def call(self, job: Callable[[], _Result]) -> _Result:
        self.check_usable()
        try:
            return self.post(job).result()
        except Error as error:
            lacks_memory = getattr(error, "err", None) == GL.GL_OUT_OF_MEMORY
            cause = "not enough memory" if lacks_memory else " ".join(str(error).split())
            raise DeviceError(f"{self.name} failed: {cause}") from error

    def _serve(self) -> None:
        while not self._closed:
            job, future = self._jobs.get()
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)
            del job, future  # Or they would keep a model's buffers until the next job.

    def _close(self) -> None:
        """A driver may crash if it is unloaded in the middle of a call."""

        def last_job() -> None:
            self._closed = True
            GL.glFinish()

        with suppress(DeviceError):
            self.call(last_job)


def usable_devices() -> list[Device]:
    refuse_after_fork("OpenGL ES")
    with _opening:
        return _devices()


@functools.cache
def _devices() -> list[Device]:
    """In EGL's order, which puts software last."""
    devices, fault = [], "EGL has no display"
    for display in _displays():
        try:
            devices.append(Device(display))
        except DeviceError as error:
            fault = str(error)
    if not devices:
        raise DeviceError(f"{NO_DRIVER} ({fault})")
    return devices


def _displays() -> Iterator[Any]:
    """A driver that cannot list its devices has a default one."""
    handles, count = (EGL.EGLDeviceEXT * _MOST_DEVICES)(), EGL.EGLint()
    with suppress(Error):
        eglQueryDevicesEXT(_MOST_DEVICES, handles, ctypes.pointer(count))
    for handle in handles[: count.value]:
        with suppress(Error):
            yield eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, handle, None)
    if not count.value:
        with suppress(Error):
            yield EGL.eglGetDisplay(EGL.EGL_DEFAULT_DISPLAY)


def _open(display: Any) -> tuple[str, Limits]:
    def attributes(*values: int) -> Any:
        return (EGL.EGLint * (len(values) + 1))(*values, EGL.EGL_NONE)

    EGL.eglInitialize(display, None, None)
    EGL.eglBindAPI(EGL.EGL_OPENGL_ES_API)
    config, count = EGL.EGLConfig(), EGL.EGLint()
    wanted = attributes(EGL.EGL_RENDERABLE_TYPE, EGL.EGL_OPENGL_ES3_BIT, EGL.EGL_SURFACE_TYPE, 0)
    EGL.eglChooseConfig(display, wanted, ctypes.pointer(config), 1, ctypes.pointer(count))
    version = attributes(EGL.EGL_CONTEXT_MAJOR_VERSION, 3, EGL.EGL_CONTEXT_MINOR_VERSION, 1)
    context = EGL.eglCreateContext(display, config, EGL.EGL_NO_CONTEXT, version)
    EGL.eglMakeCurrent(display, EGL.EGL_NO_SURFACE, EGL.EGL_NO_SURFACE, context)

    def limit(name: int, axis: int | None = None) -> int:
        value = (ctypes.c_int64 * 1)()
        GL.glGetInteger64v(name, value) if axis is None else GL.glGetInteger64i_v(name, axis, value)
        return int(value[0])

    name = ", ".join(GL.glGetString(part).decode() for part in (GL.GL_RENDERER, GL.GL_VERSION))
    if (buffers := limit(GL.GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS)) < _BUFFERS_OF_A_SHADER:
        raise DeviceError(f"{name} gives a shader {buffers} buffers, not {_BUFFERS_OF_A_SHADER}")
    return name, Limits(
        # Shaders count elements in 31 bits.
        min(limit(GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE), 2**31 - 4),
        limit(GL.GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT),
        min(
            limit(GL.GL_MAX_COMPUTE_WORK_GROUP_SIZE, 0),
            limit(GL.GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS),
            64,
        ),
        (
            limit(GL.GL_MAX_COMPUTE_WORK_GROUP_COUNT, 0),
            limit(GL.GL_MAX_COMPUTE_WORK_GROUP_COUNT, 1),
        ),
    )
