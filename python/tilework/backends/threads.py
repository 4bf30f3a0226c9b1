"""How many threads a run uses unless told."""

from __future__ import annotations

import functools
import math
import os
import re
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
    return min(_usable_cpus(), cpu_quota(Path("/")))


def _usable_cpus() -> int:
    """The workers have the main thread's, even if this one is pinned."""
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    return len({*os.sched_getaffinity(os.getpid()), *os.sched_getaffinity(0)})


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
    """Their folders, wherever the hierarchy with the CPU controller is mounted."""
    groups = {}
    for line in _lines(root / "proc/self/cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _lines(root / "proc/self/mountinfo"):
        *place, kind, _, options = line.split(" ")
        if kind in groups and (kind == "cgroup2" or "cpu" in options.split(",")):
            top, mount = map(_unescaped, place[3:5])
            # A container sees the hierarchy from its own group down.
            inside = groups[kind].is_relative_to(top)
            group = groups[kind].relative_to(top) if inside else PurePosixPath()
            yield from (root / mount.lstrip("/") / level for level in (group, *group.parents))


def _lines(path: Path) -> list[str]:
    with suppress(OSError):
        return [os.fsdecode(line) for line in path.read_bytes().splitlines()]
    return []


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), field)
