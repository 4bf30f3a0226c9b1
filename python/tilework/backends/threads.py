"""How many threads a run uses unless told."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from tilework import _native
from tilework.errors import DeviceError


def default_threads() -> int:
    """TILEWORK_THREADS, or else the smaller of the affinity mask and the container's quota."""
    if setting := os.environ.get("TILEWORK_THREADS"):
        if not setting.isdecimal() or not 1 <= int(setting) <= _native.MAX_THREADS:
            raise DeviceError(
                f"expected TILEWORK_THREADS from 1 to {_native.MAX_THREADS}, got {setting!r}"
            )
        return int(setting)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, cpu_quota(Path("/")))


@functools.cache
def cpu_quota(root: Path) -> int:
    """The tightest limit of this process's control group and its parents, in whole cores."""
    cores = _native.MAX_THREADS
    for folder in _control_groups(root):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            # No file, "max" and -1 each mean that there is no limit.
            with suppress(OSError, ValueError):
                quota, period = (int(n) for f in files for n in (folder / f).read_text().split())
                if quota > 0:
                    cores = min(cores, math.ceil(quota / period))
    return cores


def _control_groups(root: Path) -> Iterator[Path]:
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = PurePosixPath(path.lstrip("/"))
                mount = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
                yield from (mount / level for level in (group, *group.parents))
