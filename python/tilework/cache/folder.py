"""Entries by key, within a bound. No fault of the disk or of an entry reaches the caller."""

from __future__ import annotations

import fcntl
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeAlias, cast

from tilework.cache import entry
from tilework.errors import DeviceError, ModelError
from tilework.notices import LOG

Place: TypeAlias = "bool | str | os.PathLike[str] | None"

_DEFAULT_LIMIT = 16 << 30
# The folder may hold other files, which are never touched.
_ENTRY = re.compile(r"[0-9a-f]{32}\.tilework")
_DRAFT = re.compile(r"[0-9a-f]{32}\.\w+\.tilework-draft")


class Listed(NamedTuple):
    path: Path
    size: int
    last_used: float

    @property
    def label(self) -> str:
        try:
            with self.path.open("rb") as file:
                return entry.label_of(file)
        except (OSError, entry.DamagedError):
            return "(damaged)"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.limit = path.absolute(), _limit()

    @classmethod
    def default(cls) -> Folder:
        if chosen := os.environ.get("TILEWORK_CACHE_DIR"):
            return cls(Path(chosen))
        import platformdirs

        return cls(platformdirs.user_cache_path("tilework"))

    @classmethod
    def at(cls, place: Place) -> Folder | None:
        """As the `cache` option gives it."""
        if place is None or isinstance(place, bool):
            return cls.default() if place else None
        name = os.fspath(place) if isinstance(place, (str, os.PathLike)) else None
        if not (name and isinstance(name, str)) or "\0" in name:
            raise ModelError(f"expected True, False or a folder for cache, got {place!r}")
        return cls(Path(name).expanduser())

    def read(self, key: bytes) -> list[memoryview] | None:
        path = self._path(key)
        try:
            with path.open("rb") as file:
                parts = entry.read(file, key.hex())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, entry.DamagedError) as error:
            self.discard(key, error)
            return None
        with suppress(OSError):
            os.utime(path)
        return parts

    def discard(self, key: bytes, cause: Exception) -> None:
        LOG.warning("the cache entry %s cannot be used: %s", self._path(key), cause)
        with suppress(OSError):
            self._path(key).unlink()

    def write(self, key: bytes, label: str, parts: Sequence[memoryview]) -> None:
        """Of writers that race, the first one's file stays, as it may already be mapped."""
        import tempfile  # A hit does not wait for it.

        path, size = self._path(key), sum(part.nbytes for part in parts)
        if size > self.limit:
            LOG.warning("%r is not cached, as it is larger than TILEWORK_CACHE_LIMIT", label)
            return
        try:
            self.path.mkdir(0o700, parents=True, exist_ok=True)
            self._shrink_to(self.limit - size)
            handle, draft = tempfile.mkstemp(".tilework-draft", f"{key.hex()}.", self.path)
            try:
                with os.fdopen(handle, "r+b") as file:
                    fcntl.flock(handle, fcntl.LOCK_EX)  # It tells that the writer lives.
                    entry.write(cast(BinaryIO, file), key.hex(), label, parts)
                    # Whoever may enter the folder may read it. A change would reach running models.
                    os.fchmod(handle, 0o444 & self.path.stat().st_mode | 0o400)
                    if not path.exists():
                        Path(draft).replace(path)
            finally:
                Path(draft).unlink(missing_ok=True)
            self._shrink_to(self.limit)
        except OSError as error:
            LOG.warning("%r is not cached in %s: %s", label, self.path, error.strerror or error)

    def entries(self) -> list[Listed]:
        """From the one used last."""
        found = []
        for path in self._named(_ENTRY):
            with suppress(FileNotFoundError):
                status = path.stat()
                found.append(Listed(path, status.st_size, status.st_mtime))
        return sorted(found, key=lambda listed: -listed.last_used)

    def clear(self) -> None:
        """A process that has mapped an entry keeps it."""
        self._shrink_to(-1)

    def _shrink_to(self, most: int) -> None:
        for draft in self._named(_DRAFT):
            with suppress(OSError), draft.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                draft.unlink()
        total = 0
        for listed in self.entries():
            if (total := total + listed.size) > most:
                listed.path.unlink(missing_ok=True)

    def _named(self, pattern: re.Pattern[str]) -> Iterator[Path]:
        if self.path.is_dir():
            yield from (x for x in self.path.iterdir() if pattern.fullmatch(x.name))

    def _path(self, key: bytes) -> Path:
        return self.path / f"{key.hex()}.tilework"


def _limit() -> int:
    if not (setting := os.environ.get("TILEWORK_CACHE_LIMIT")):
        return _DEFAULT_LIMIT
    if not (match := re.fullmatch(r"([0-9]{1,18})([KMG]?)", setting)):
        raise DeviceError(
            f"expected TILEWORK_CACHE_LIMIT in bytes, or with K, M or G, got {setting!r}"
        )
    return int(match[1]) << 10 * " KMG".index(match[2] or " ")
