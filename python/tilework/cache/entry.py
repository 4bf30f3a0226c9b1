"""One file of the cache: a label and a list of parts, under a digest of them all.

    mark | digest of all that follows | length of the table | table, in JSON | parts

The table has the key, the label and the parts' sizes. Each part starts on a cache line.
"""

from __future__ import annotations

import json
import mmap
import os
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any, BinaryIO

from tilework.cache.digests import DIGEST_BYTES, digest_from

_MARK = b"tilework cache\n\0"
_HEADER = struct.Struct(f"<{len(_MARK)}s{DIGEST_BYTES}sQ")
_DIGESTED = len(_MARK) + DIGEST_BYTES
_CACHE_LINE = 64
_HUGE_PAGE = 2 << 20


class DamagedError(Exception):
    pass


def write(file: BinaryIO, key: str, label: str, parts: Sequence[memoryview]) -> None:
    table = json.dumps({"key": key, "label": label, "sizes": [x.nbytes for x in parts]}).encode()
    head = memoryview(_HEADER.pack(_MARK, b"", len(table)) + table)
    for page in _huge_pages(_padded([head, *parts])):
        file.write(page)
    file.flush()
    os.pwrite(file.fileno(), digest_from(file.fileno(), _DIGESTED), len(_MARK))


def read(file: BinaryIO, key: str) -> list[memoryview]:
    """The parts, in a mapping that all processes share."""
    digest, table = _header(file)
    if digest != digest_from(file.fileno(), _DIGESTED):
        raise DamagedError("its digest is wrong")
    if table["key"] != key:
        raise DamagedError("it belongs to another name")
    mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    with suppress(AttributeError, OSError):
        mapping.madvise(mmap.MADV_HUGEPAGE)
    whole, sizes = memoryview(mapping), table["sizes"]
    starts = accumulate(map(_in_lines, [file.tell(), *sizes]))
    return [whole[start : start + size] for start, size in zip(starts, sizes, strict=False)]


def label_of(file: BinaryIO) -> str:
    return str(_header(file)[1].get("label"))


def _header(file: BinaryIO) -> tuple[bytes, dict[str, Any]]:
    try:
        mark, digest, length = _HEADER.unpack(file.read(_HEADER.size))
        if mark != _MARK or length > os.fstat(file.fileno()).st_size:
            raise DamagedError("its header is wrong")
        return digest, dict(json.loads(file.read(length)))
    except (struct.error, ValueError, TypeError, RecursionError) as error:
        raise DamagedError("its header is wrong") from error


def _in_lines(size: int) -> int:
    return size + -size % _CACHE_LINE


def _padded(parts: Iterable[memoryview]) -> Iterator[memoryview]:
    for part in parts:
        yield part
        yield memoryview(bytes(-part.nbytes % _CACHE_LINE))


def _huge_pages(parts: Iterable[memoryview]) -> Iterator[memoryview]:
    """Linux keeps a file in huge pages if it is written so, which speeds up its weights."""
    page, filled = memoryview(bytearray(_HUGE_PAGE)), 0
    for part in parts:
        while part:
            size = min(len(part), _HUGE_PAGE - filled)
            page[filled : filled + size], part = part[:size], part[size:]
            filled = (filled + size) % _HUGE_PAGE
            if not filled:
                yield page
    yield page[:filled]
