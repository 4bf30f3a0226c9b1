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
from OpenGL.EGL.EXT import create_context_robustness as robustness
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
_LOSE_CONTEXT_ON_RESET = (
    robustness.EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT,
    robustness.EGL_LOSE_CONTEXT_ON_RESET_EXT,
)
_opening = threading.Lock()


class Limits(NamedTuple):
    buffer_bytes: int  # Of the range that a shader sees.
    alignment: int  # Of its start.
    group_size: int
    groups: int  # Of a dispatch.


class Device:
    def __init__(self, display: Any) -> None:
        self.name = "an OpenGL ES device"
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._closed = self._was_reset = False
        self._reset_status: Callable[[], int] = lambda: 0
        threading.Thread(target=self._serve, name="tilework-gles", daemon=True).start()
        atexit.register(self._close)
        self.name, self.limits = self.call(lambda: _open(display))
        self._reset_status = self.call(_reset_query)

    def check_usable(self) -> None:
        refuse_after_fork("OpenGL ES")
        if self._closed:
            raise DeviceError(f"{self.name} is closed, since Python is exiting")
        if self._was_reset:
            raise DeviceError(f"{self.name} was reset and lost its memory; restart the process")

    def post(self, job: Callable[[], _Result]) -> Future[_Result]:
        """Safe in a finaliser."""
        self._jobs.put((job, future := Future[_Result]()))
        return future

    def call(self, job: Callable[[], _Result]) -> _Result:
        self.check_usable()
        try:
            return self.post(lambda: self._unless_reset(job)).result()
        except Error as error:
            lacks_memory = getattr(error, "err", None) == GL.GL_OUT_OF_MEMORY
            cause = "not enough memory" if lacks_memory else " ".join(str(error).split())
            raise DeviceError(f"{self.name} failed: {cause}") from error

    def _unless_reset(self, job: Callable[[], _Result]) -> _Result:
        """After a reset, buffers hold stale data and commands do nothing."""
        try:
            return job()
        finally:
            if not self._closed and self._reset_status():
                self._was_reset = True
                self.check_usable()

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


def _reset_query() -> Callable[[], int]:
    """It gives 0 until the GPU is reset. A driver without it cannot tell."""
    for suffix in ("KHR", "EXT"):
        if f"GL_{suffix}_robustness".encode() in GL.glGetString(GL.GL_EXTENSIONS).split():
            address = EGL.eglGetProcAddress(f"glGetGraphicsResetStatus{suffix}".encode())
            return ctypes.CFUNCTYPE(ctypes.c_uint)(address)
    return lambda: 0


def _open(display: Any) -> tuple[str, Limits]:
    def attributes(*values: int) -> Any:
        return (EGL.EGLint * (len(values) + 1))(*values, EGL.EGL_NONE)

    EGL.eglInitialize(display, None, None)
    EGL.eglBindAPI(EGL.EGL_OPENGL_ES_API)
    config, count = EGL.EGLConfig(), EGL.EGLint()
    wanted = attributes(EGL.EGL_RENDERABLE_TYPE, EGL.EGL_OPENGL_ES3_BIT, EGL.EGL_SURFACE_TYPE, 0)
    EGL.eglChooseConfig(display, wanted, ctypes.pointer(config), 1, ctypes.pointer(count))
    settings = [EGL.EGL_CONTEXT_MAJOR_VERSION, 3, EGL.EGL_CONTEXT_MINOR_VERSION, 1]
    if b"EGL_EXT_create_context_robustness" in EGL.eglQueryString(display, EGL.EGL_EXTENSIONS):
        settings += _LOSE_CONTEXT_ON_RESET
    context = EGL.eglCreateContext(display, config, EGL.EGL_NO_CONTEXT, attributes(*settings))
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
        limit(GL.GL_MAX_COMPUTE_WORK_GROUP_COUNT, 0),
    )
