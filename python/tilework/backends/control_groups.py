"""The limits of the container, or other control group of Linux, that this process is in."""

from __future__ import annotations

import functools
import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


@functools.cache
def cpu_quota(root: Path) -> float:
    """The tightest limit of the group and its parents, in whole cores."""
    cores = math.inf
    for folder in _folders(root, "cpu"):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            # No file, "max" and -1 each mean that there is no limit.
            with suppress(OSError, ValueError):
                quota, period = (int(n) for f in files for n in (folder / f).read_text().split())
                if quota > 0:
                    cores = min(cores, math.ceil(quota / period))
    return cores


@functools.cache
def memory_capacity(root: Path) -> float:
    """The bytes of memory and swap that the machine has, and the group and its parents allow."""
    folders = list(_folders(root, "memory"))

    def tightest(*files: str) -> float:
        found = (line for x in folders for file in files for line in _lines(x / file))
        return min((int(line) for line in found if line.isdecimal()), default=math.inf)

    totals = (re.fullmatch(r"(\w+)Total: *(\d+) kB", x) for x in _lines(root / "proc/meminfo"))
    machine = {match[1]: int(match[2]) << 10 for match in totals if match}
    memory = machine.get("Mem") or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    return min(
        min(memory, tightest("memory.max", "memory.limit_in_bytes"))
        + min(machine.get("Swap", 0), tightest("memory.swap.max")),
        tightest("memory.memsw.limit_in_bytes"),
    )


def _folders(root: Path, controller: str) -> Iterator[Path]:
    """Those of the group and its parents, wherever that controller's hierarchy is mounted."""
    groups = {}
    for line in _lines(root / "proc/self/cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _lines(root / "proc/self/mountinfo"):
        *place, kind, _, options = line.split(" ")
        if kind in groups and (kind == "cgroup2" or controller in options.split(",")):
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
