"""128-bit digests, at the speed of memory. They tell contents apart, and are no signatures."""

from __future__ import annotations

import functools
import os
import threading
from contextlib import suppress
from pathlib import Path

from xxhash import xxh3_128

import tilework

DIGEST_BYTES = 16

_STRETCH = 16 << 20  # What one thread takes at a time.
_PIECE = 256 << 10  # It stays in L2 between being read and being hashed.
_MOST_THREADS = 4


def digest_of(*parts: bytes | memoryview) -> bytes:
    return xxh3_128(b"".join(xxh3_128(part).digest() for part in parts)).digest()


def file_digest(path: Path) -> bytes:
    with path.open("rb", buffering=0) as file:
        return digest_from(file.fileno(), 0)


def digest_from(handle: int, start: int) -> bytes:
    """Of the rest of a file. It is read and not mapped, so that no fault in it is a signal."""
    stretches = range(start, os.fstat(handle).st_size, _STRETCH)
    found: dict[int, bytes] = {}
    pending = iter(stretches)

    def work() -> None:
        with suppress(OSError):  # The caller's thread meets it again below.
            for first in pending:
                found[first] = _stretch_digest(handle, first)

    # An executor would refuse once the main thread has ended, as a server's may.
    count = min(len(stretches), _MOST_THREADS, os.cpu_count() or 1) - 1
    helpers = [threading.Thread(target=work) for _ in range(count)]
    for helper in helpers:
        helper.start()
    work()
    for helper in helpers:
        helper.join()
    return digest_of(*(found.get(first) or _stretch_digest(handle, first) for first in stretches))


def _stretch_digest(handle: int, start: int) -> bytes:
    state, piece = xxh3_128(), memoryview(bytearray(_PIECE))
    for offset in range(start, start + _STRETCH, _PIECE):
        if not (size := os.preadv(handle, [piece], offset)):
            break
        state.update(piece[:size])
    return state.digest()


@functools.cache
def build_digest() -> bytes:
    """Of all the files of this installation, which may change while its version stays."""
    state = xxh3_128()
    for root in tilework.__path__:
        for folder, inner, names in os.walk(root):
            inner[:] = sorted(set(inner) - {"__pycache__"})
            for name in sorted(names):
                with open(f"{folder}/{name}", "rb", buffering=0) as file:  # noqa: PTH123
                    while piece := file.read(_PIECE):
                        state.update(piece)
    return state.digest()
