"""Finds the OpenCL devices that can run the kernels, and says why any other cannot."""

from __future__ import annotations

import functools
import re
from contextlib import suppress

import pyopencl as cl

from tilework import _native
from tilework.backends.forking import refuse_after_fork
from tilework.errors import DeviceError

_ADVICE = "install your GPU's OpenCL driver, or for the CPU Debian's pocl-opencl-icd"
_KINDS = ("desktop_gpu", "gpu", "cpu")
_IEEE = cl.device_fp_config.INF_NAN | cl.device_fp_config.ROUND_TO_NEAREST


def usable_devices() -> list[cl.Device]:
    refuse_after_fork("OpenCL")
    found = _devices()
    if usable := [device for device, reason in found.items() if not reason]:
        return usable
    reasons = "".join(f"; {identity(device)} {reason}" for device, reason in found.items())
    raise DeviceError(f"found no OpenCL device to use{reasons}; {_ADVICE}")


def identity(device: cl.Device) -> str:
    return f"{device.name.strip()}, driver {device.driver_version.strip()}"


def kind_of(device: cl.Device) -> str:
    """A desktop GPU has memory of its own, and real local memory."""
    if not device.type & cl.device_type.GPU:
        return "cpu"
    dedicated = device.local_mem_type == cl.device_local_mem_type.LOCAL
    return "desktop_gpu" if dedicated and not device.host_unified_memory else "gpu"


def compute_capability(device: cl.Device) -> tuple[int, int]:
    """Under NVIDIA's own driver, and otherwise (0, 0). PoCL reports it too, but compiles for an
    older architecture than the device's."""
    if "NVIDIA" in device.platform.vendor and "cl_nv_device_attribute_query" in device.extensions:
        return device.compute_capability_major_nv, device.compute_capability_minor_nv
    return 0, 0


def refusal(device: cl.Device) -> str | None:
    if _version(device.version) < (1, 2) or _version(device.opencl_c_version) < (1, 2):
        return "lacks OpenCL C 1.2"
    if not device.compiler_available:
        return "has no compiler"
    if device.profile != "FULL_PROFILE" and "cles_khr_int64" not in device.extensions:
        return "lacks 64-bit integers"
    if device.single_fp_config & _IEEE != _IEEE:
        return "lacks infinity, NaN or rounding to nearest"
    old_pocl = "pocl" in device.platform.vendor and _version(device.driver_version) < (3, 1)
    if old_pocl and device.vendor == "AuthenticAMD" and _host_has_avx512():
        return "is a PoCL before 3.1, like pip's, which aborts the process on Zen 4 and later"
    return None


@functools.cache
def _devices() -> dict[cl.Device, str | None]:
    """Each with its refusal: GPUs first, then the newest platform. One may be listed twice, and
    having none is an error to OpenCL."""
    found: list[cl.Device] = []
    with suppress(cl.Error):
        for platform in sorted(cl.get_platforms(), key=lambda p: p.version, reverse=True):
            with suppress(cl.Error):
                found += (device for device in platform.get_devices() if device.available)
    found.sort(key=lambda device: _KINDS.index(kind_of(device)))
    return {device: refusal(device) for device in found}


def _version(text: str) -> tuple[int, ...]:
    match = re.search(r"(\d+)\.(\d+)", text)
    return tuple(map(int, match.groups())) if match else ()


def _host_has_avx512() -> bool:
    return any(isa.supported and isa.name.startswith("avx512") for isa in _native.kernel_table())
