"""Tells a user at a terminal why a first run is slow."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

_PATIENCE = 1.0  # Seconds. Builds that the driver has in its cache rarely add up to that.
_ERASE = "\r\x1b[K"


class Progress:
    def __init__(self) -> None:
        self._seconds, self._count = 0.0, 0

    @contextmanager
    def building(self, name: str) -> Iterator[None]:
        """Its line lasts only as long as the build."""
        self._count += 1
        start = time.monotonic()
        if shown := self._seconds >= _PATIENCE and sys.stderr and sys.stderr.isatty():
            _write(f"Tilework is building kernel {self._count}: {name}")
        try:
            yield
        finally:
            self._seconds += time.monotonic() - start
            if shown:
                _write(_ERASE)


def _write(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)
