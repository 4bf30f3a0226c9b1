"""How many threads a run uses unless told."""

from __future__ import annotations

import os
from pathlib import Path

from tilework import _native
from tilework.backends.control_groups import cpu_quota
from tilework.errors import DeviceError


def default_threads() -> int:
    """TILEWORK_THREADS, or else the smaller of the affinity mask and the container's quota."""
    if setting := os.environ.get("TILEWORK_THREADS"):
        if not setting.isdecimal() or not 1 <= int(setting) <= _native.MAX_THREADS:
            raise DeviceError(
                f"expected TILEWORK_THREADS from 1 to {_native.MAX_THREADS}, got {setting!r}"
            )
        return int(setting)
    return int(min(_usable_cpus(), cpu_quota(Path("/")), _native.MAX_THREADS))


def _usable_cpus() -> int:
    """The workers have the main thread's, even if this one is pinned."""
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    return len({*os.sched_getaffinity(os.getpid()), *os.sched_getaffinity(0)})
