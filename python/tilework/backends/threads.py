"""How many threads a run uses unless told."""

from __future__ import annotations

import os
import re
from pathlib import Path

from tilework import _native
from tilework.backends.control_groups import cpu_quota
from tilework.errors import DeviceError

_ATOMS = Path("/sys/devices/cpu_atom/cpus")


def default_threads() -> int:
    """TILEWORK_THREADS, or else the fast cores in the affinity mask, within any quota."""
    if setting := os.environ.get("TILEWORK_THREADS"):
        if not setting.isdecimal() or not 1 <= int(setting) <= _native.MAX_THREADS:
            raise DeviceError(
                f"expected TILEWORK_THREADS from 1 to {_native.MAX_THREADS}, got {setting!r}"
            )
        return int(setting)
    return int(min(_fast_cores(), cpu_quota(Path("/")), _native.MAX_THREADS))


def _fast_cores() -> int:
    """A second hardware thread adds no multipliers, and a slow core would be waited for."""
    allowed, slow = _allowed_processors(), _atom_processors()
    processors = [p for p in _native.processors() if p.id in allowed]
    fast = [p for p in processors if not p.is_efficient and p.id not in slow]
    return len({p.core for p in fast or processors} or allowed)


def _allowed_processors() -> set[int]:
    """The workers have the main thread's, even if this one is pinned."""
    if not hasattr(os, "sched_getaffinity"):
        return set(range(os.cpu_count() or 1))
    return {*os.sched_getaffinity(os.getpid()), *os.sched_getaffinity(0)}


def _atom_processors() -> set[int]:
    """Intel's efficiency cores, which cpuinfo does not tell apart. Linux lists them as "4-7,9"."""
    listed = _ATOMS.read_text() if os.access(_ATOMS, os.R_OK) else ""
    ranges = re.findall(r"(\d+)(?:-(\d+))?", listed)
    return {n for first, last in ranges for n in range(int(first), int(last or first) + 1)}
