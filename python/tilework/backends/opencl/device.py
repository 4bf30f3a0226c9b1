"""An OpenCL device that has been opened."""

from __future__ import annotations

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import pyopencl as cl

from tilework import _native
from tilework.backends.opencl import cuda, drivers
from tilework.backends.opencl.cuda import Cuda, open_cuda
from tilework.backends.opencl.programs import Programs
from tilework.errors import DeviceError


class Device:
    """A device within one context, with the programs that were built for it."""

    def __init__(self, context: cl.Context | None, device: cl.Device) -> None:
        """Without a user's context it makes its own, but only to compile or to launch."""
        self._context, self._is_own, self._opening = context, context is None, threading.Lock()
        self.handle = device
        self.name = device.name.strip()
        self.identity = drivers.identity(device)
        if reason := drivers.refusal(device):
            raise DeviceError(f"{self.identity} {reason}")
        self.units = device.max_compute_units
        self.kind = drivers.kind_of(device)
        self.capability = drivers.compute_capability(device)
        self.programs = Programs(lambda: self.context, device, self.identity, self.capability)
        # Of the kernels that give each work-item a piece of the output, unless one allows less.
        most = min(128, device.max_work_group_size, device.max_work_item_sizes[0])
        self.group = 1 << most.bit_length() - 1
        self.vector_bytes = 64 if self.kind == "cpu" else 16

    @property
    def context(self) -> cl.Context:
        with self._opening:
            if self._context is None:
                with driver_errors(f"opening {self.name}"):
                    self._context = cl.Context([self.handle])
            return self._context

    def lies_in(self, context: cl.Context) -> bool:
        return self._context is not None and self._context == context

    @functools.cached_property
    def cuda(self) -> Cuda | None:
        """What runs the streams that are given no queue, on NVIDIA's desktop GPUs."""
        if self._is_own and self.kind == "desktop_gpu" and any(self.capability):
            return open_cuda(self.handle, self.programs)
        return None

    def check_buffer(self, size: int) -> None:
        if size > (largest := self.handle.max_mem_alloc_size):
            raise DeviceError(f"{self.name} has buffers of at most {largest} bytes, not {size}")


def open_device(index: int) -> Device:
    found = drivers.usable_devices()
    if index >= len(found):
        listed = ", ".join(f"'opencl:{i}' ({device.name})" for i, device in enumerate(found))
        raise DeviceError(f"there is no target 'opencl:{index}'; expected one of {listed}")
    return _in_own_context(found[index])


def cuda_device(ordinal: int) -> Device:
    """The one that other libraries know by that number. No other GPU is opened."""
    uuid = _native.cuda_uuid(cuda.LIBRARY, ordinal)
    for found in drivers.usable_devices():
        is_it = any(drivers.compute_capability(found)) and cuda.uuid_of(found) == uuid
        if is_it and (device := _in_own_context(found)).cuda:
            return device
    raise DeviceError(f"no OpenCL device runs its kernels on cuda:{ordinal}")


@functools.lru_cache(maxsize=16)
def device_in(context: cl.Context, device: cl.Device) -> Device:
    own = _in_own_context(device)
    return own if own.lies_in(context) else Device(context, device)


@contextmanager
def driver_errors(action: str) -> Iterator[None]:
    try:
        yield
    except cl.Error as error:
        raise DeviceError(f"{action} failed: {error}") from error


@functools.cache
def _in_own_context(device: cl.Device) -> Device:
    return Device(None, device)
