"""Refuses a run that needs more memory than it may have, before any is allocated."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from pathlib import Path

from tilework.backends.control_groups import memory_capacity
from tilework.backends.interface import DeviceMemory
from tilework.errors import DeviceError


def check_need(need: Mapping[Hashable, int], limit: int | None) -> None:
    """`need` has the bytes in each memory. A limit holds for their sum."""
    if limit is not None:
        _require(sum(need.values()), limit, "memory_limit is")
        return
    for memory, size in need.items():
        if isinstance(memory, DeviceMemory):
            _require(size, memory.capacity, "the device has")
        else:
            _require(size, memory_capacity(Path("/")), "this process can have")


def _require(size: int, most: float, bound: str) -> None:
    if size > most:
        raise DeviceError(f"not enough memory: this run needs {size:,} bytes, and {bound} {most:,}")
