"""How Tilework tells what it is doing: the log, and a line on a terminal while a wait is long."""

from __future__ import annotations

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tilework.errors import printable

LOG = logging.getLogger("tilework")

_PATIENCE = 1.0  # Seconds.
_INTERVAL = 0.1
_WIDTH = 79
_ERASE = "\r\x1b[K"


class Progress:
    """Of work that may come in several spells. Its line shows once those add up to a long wait."""

    def __init__(self, doing: str) -> None:
        self._doing, self._about, self._is_shown = doing, "", False
        self._patience, self._due = _PATIENCE, 0.0

    @contextmanager
    def working(self, about: str = "") -> Iterator[None]:
        """Inside, `now_at` tells this one. The line lasts no longer."""
        start, outer = time.monotonic(), _current.set(self)
        self._due, self._about = start + self._patience, about and f" {about}"
        try:
            yield
        finally:
            _current.reset(outer)
            self._patience -= time.monotonic() - start
            if self._is_shown:
                self._write("")

    def _now_at(self, part: str) -> None:
        if (now := time.monotonic()) >= self._due and sys.stderr and sys.stderr.isatty():
            self._due = now + _INTERVAL
            self._write(printable(f"Tilework is {self._doing}{self._about}: {part}")[:_WIDTH])

    def _write(self, line: str) -> None:
        print(_ERASE + line, end="", file=sys.stderr, flush=True)
        self._is_shown = bool(line)


_current: ContextVar[Progress | None] = ContextVar("progress", default=None)


def now_at(part: str) -> None:
    """Names what the current work has come to."""
    if progress := _current.get():
        progress._now_at(part)
