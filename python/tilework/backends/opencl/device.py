"""Finds OpenCL devices, and tells what kind each one is."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pyopencl as cl

from tilework.backends.forking import refuse_after_fork
from tilework.backends.opencl.programs import Programs
from tilework.errors import DeviceError

_NO_DRIVER = (
    "found no OpenCL device; install your GPU's OpenCL driver, or for the CPU "
    "Debian's pocl-opencl-icd or `pip install 'pyopencl[pocl]'`"
)


class Device:
    """A device within one context, with the programs that were built for it."""

    def __init__(self, context: cl.Context, device: cl.Device) -> None:
        self.context = context
        self.handle = device
        self.name = device.name.strip()
        self.identity = f"{self.name}, driver {device.driver_version.strip()}"
        self.units = device.max_compute_units
        self.kind = _kind(device)
        self.capability = (0, 0)  # NVIDIA's compute capability.
        if "cl_nv_device_attribute_query" in device.extensions:
            self.capability = device.compute_capability_major_nv, device.compute_capability_minor_nv
        self.programs = Programs(context, device, ptx=self.capability >= (8, 0))
        # Of the kernels that give each work-item a piece of the output.
        self.group = min(128, _floor_to_power_of_two(device.max_work_group_size))
        self.vector_bytes = 64 if self.kind == "cpu" else 16


def usable_devices() -> list[cl.Device]:
    refuse_after_fork("OpenCL")
    if not (found := _devices()):
        raise DeviceError(_NO_DRIVER)
    return found


def open_device(index: int) -> Device:
    found = usable_devices()
    if index >= len(found):
        listed = ", ".join(f"'opencl:{i}' ({device.name})" for i, device in enumerate(found))
        raise DeviceError(f"there is no target 'opencl:{index}'; expected one of {listed}")
    with driver_errors(f"opening {found[index].name}"):
        return _in_own_context(found[index])


@functools.lru_cache(maxsize=16)
def device_in(context: cl.Context, device: cl.Device) -> Device:
    return Device(context, device)


@contextmanager
def driver_errors(action: str) -> Iterator[None]:
    try:
        yield
    except cl.Error as error:
        raise DeviceError(f"{action} failed: {error}") from error


@functools.cache
def _in_own_context(device: cl.Device) -> Device:
    return device_in(cl.Context([device]), device)


@functools.cache
def _devices() -> list[cl.Device]:
    """GPUs first, then the newest platform. One may be listed twice, and having none is an error to
    OpenCL."""
    found: dict[cl.Device, None] = {}
    with suppress(cl.Error):
        for platform in sorted(cl.get_platforms(), key=lambda p: p.version, reverse=True):
            with suppress(cl.Error):
                found.update(dict.fromkeys(d for d in platform.get_devices() if d.available))
    return sorted(found, key=lambda device: ("desktop_gpu", "gpu", "cpu").index(_kind(device)))


def _kind(device: cl.Device) -> str:
    """A desktop GPU has memory of its own, and real local memory."""
    if not device.type & cl.device_type.GPU:
        return "cpu"
    dedicated = device.local_mem_type == cl.device_local_mem_type.LOCAL
    return "desktop_gpu" if dedicated and not device.host_unified_memory else "gpu"


def _floor_to_power_of_two(number: int) -> int:
    return 1 << number.bit_length() - 1
