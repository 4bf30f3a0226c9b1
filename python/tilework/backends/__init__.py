"""Back ends, by the name of their target."""

from __future__ import annotations

import importlib
import re
from typing import TYPE_CHECKING, Protocol, cast

from tilework import _native
from tilework.backends.cpu import CpuBackend
from tilework.backends.interface import Backend, DeviceMemory
from tilework.errors import DeviceError, ModelError, expected_one_of
from tilework.graph import arguments

if TYPE_CHECKING:
    from tilework.cache.folder import Folder

# Each is a folder here with a `factory` module, which loads when its target is first asked for.
_DEVICE_BACKENDS = ("opencl", "gles")


class _Factory(Protocol):
    def open_backend(self, index: int, threads: int | None, cache: Folder | None, /) -> Backend:
        """Takes the number of a device, the host's threads, and where to keep built kernels."""

    def device_names(self) -> list[str]:
        """Raises if there are none, and says what to install."""


def _factory(kind: str) -> _Factory:
    return cast(_Factory, importlib.import_module(f"{__name__}.{kind}.factory"))


def devices() -> tuple[dict[str, str], dict[str, str]]:
    """The name of each target's device, and why any kind of target is absent."""
    found: dict[str, str] = {}
    absent: dict[str, str] = {}
    for kind in _DEVICE_BACKENDS:
        try:
            found |= {f"{kind}:{i}": name for i, name in enumerate(_factory(kind).device_names())}
        except DeviceError as error:
            absent[kind] = str(error)
    return found, absent


def parse_target(target: object) -> tuple[str, int]:
    """The kind of back end, and the number of its device."""
    match = re.fullmatch(r"([a-z]+)(?::([0-9]{1,9}))?", arguments.text(target, "target"))
    if not match or (target != "cpu" and match[1] not in _DEVICE_BACKENDS):
        numbered = [spelling for kind in _DEVICE_BACKENDS for spelling in (kind, f"{kind}:N")]
        raise DeviceError(expected_one_of("target", target, ["cpu", *numbered]))
    return match[1], int(match[2] or 0)


class Backends:
    """Opens each target's back end once, when it is first asked for."""

    def __init__(self, threads: int | None, cache: Folder | None = None) -> None:
        if threads is not None and arguments.integer(threads, "threads", 1) > _native.MAX_THREADS:
            raise ModelError(f"expected at most {_native.MAX_THREADS} threads, got {threads}")
        self.threads, self._cache = threads and int(threads), cache
        self._opened: dict[tuple[str, int], Backend] = {}

    def __call__(self, target: str) -> Backend:
        kind, index = key = parse_target(target)
        if key not in self._opened:
            threads = self.threads
            opened = (
                CpuBackend(threads)
                if kind == "cpu"
                else _factory(kind).open_backend(index, threads, self._cache)
            )
            self._opened.setdefault(key, opened)
        return self._opened[key]

    def target_of(self, memory: DeviceMemory) -> str:
        return next(f"{kind}:{i}" for (kind, i), x in self._opened.items() if x.memory is memory)
