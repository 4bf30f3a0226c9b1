"""Whether memory that is a private mapping of a file still shows that file.

A write to such a page replaces it by an anonymous one, which `/proc/self/pagemap` tells. That takes
a page fault, so there is no need to ask while the process has had none.
"""

from __future__ import annotations

import mmap
import os
import resource
from bisect import bisect
from contextlib import ExitStack
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

_ENTRY = np.dtype("u8")
_FLAGS = _ENTRY.type(61)  # From this bit on: of a file, swapped, present.
_OF_A_FILE = 1


class _Area(NamedTuple):
    start: int
    end: int
    inode: int
    path: str  # Empty unless it is a private mapping of a file.


class PrivateMapping:
    def __init__(self, address: int, size: int, path: str, inode: int) -> None:
        self._pages = range(address // mmap.PAGESIZE, -(-(address + size) // mmap.PAGESIZE))
        self._path, self._inode = path, inode
        self._stamp: tuple[int, int] | None = None
        self._faults = -1  # The process's, when it was last found unwritten.

    def is_untouched(self, pages: Pages) -> bool:
        """Since the last such question, by a write to the memory or to the file."""
        before, self._stamp = self._stamp, None
        try:
            status = pages.status_of(self._path)
            if pages.faults != self._faults and pages.any_anonymous(self._pages):
                return False
        except OSError:
            return False
        if status.st_ino == self._inode:
            self._stamp, self._faults = (status.st_ctime_ns, status.st_size), pages.faults
        return before is not None and before == self._stamp


class Pages(ExitStack):
    """This process's, for a moment."""

    def __init__(self) -> None:
        super().__init__()
        usage = resource.getrusage(resource.RUSAGE_SELF)
        self.faults, self.status_of = usage.ru_minflt + usage.ru_majflt, cache(os.stat)

    def any_anonymous(self, numbers: range) -> bool:
        size = _ENTRY.itemsize
        entries = os.pread(self._pagemap, len(numbers) * size, numbers.start * size)
        if len(entries) != len(numbers) * size:
            raise OSError("the kernel gave too few entries")
        flags = np.frombuffer(entries, _ENTRY) >> _FLAGS
        return bool(((flags != 0) & (flags & _OF_A_FILE == 0)).any())

    def private_mapping(self, address: int, size: int) -> PrivateMapping | None:
        before = self._areas[: bisect(self._areas, address, key=lambda area: area.start)]
        if size and before and (area := before[-1]).path and address + size <= area.end:
            return PrivateMapping(address, size, area.path, area.inode)
        return None

    @cached_property
    def _pagemap(self) -> int:
        return self.enter_context(Path("/proc/self/pagemap").open("rb", buffering=0)).fileno()

    @cached_property
    def _areas(self) -> list[_Area]:
        try:
            lines = os.fsdecode(Path("/proc/self/maps").read_bytes()).rstrip().split("\n")
        except OSError:
            return []
        areas = []
        for span, rights, _, _, inode, *path in (line.split(maxsplit=5) for line in lines):
            start, end = (int(x, 16) for x in span.split("-"))
            is_private_file = rights.endswith("p") and int(inode)
            areas.append(_Area(start, end, int(inode), path[0] if is_private_file else ""))
        return areas
