"""Back ends, by the name of their target."""

from __future__ import annotations

import re
from collections.abc import Callable

from tilework import _native
from tilework.backends.cpu import CpuBackend
from tilework.backends.interface import Backend
from tilework.errors import DeviceError, ModelError, expected_one_of
from tilework.graph import arguments


def _opencl(index: int, threads: int | None) -> Backend:
    from tilework.backends.opencl.factory import OpenClBackend

    return OpenClBackend(index, threads)


# Each takes the number of a device, and the host's threads.
_DEVICE_BACKENDS: dict[str, Callable[[int, int | None], Backend]] = {"opencl": _opencl}


def parse_target(target: object) -> tuple[str, int]:
    """The kind of back end, and the number of its device."""
    match = re.fullmatch(r"([a-z]+)(?::([0-9]{1,9}))?", arguments.text(target, "target"))
    if not match or (target != "cpu" and match[1] not in _DEVICE_BACKENDS):
        numbered = [spelling for kind in _DEVICE_BACKENDS for spelling in (kind, f"{kind}:N")]
        raise DeviceError(expected_one_of("target", target, ["cpu", *numbered]))
    return match[1], int(match[2] or 0)


class Backends:
    """Opens each target's back end once, when it is first asked for."""

    def __init__(self, threads: int | None) -> None:
        if threads is not None and arguments.integer(threads, "threads", 1) > _native.MAX_THREADS:
            raise ModelError(f"expected at most {_native.MAX_THREADS} threads, got {threads}")
        self._threads = threads and int(threads)
        self._opened: dict[tuple[str, int], Backend] = {}

    def __call__(self, target: str) -> Backend:
        kind, index = key = parse_target(target)
        if key not in self._opened:
            threads = self._threads
            opened = (
                CpuBackend(threads) if kind == "cpu" else _DEVICE_BACKENDS[kind](index, threads)
            )
            self._opened.setdefault(key, opened)
        return self._opened[key]
