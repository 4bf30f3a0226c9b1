"""Back ends, by the name of their target."""

from __future__ import annotations

from collections.abc import Callable

from tilework.backends.cpu import CpuBackend
from tilework.backends.interface import Backend
from tilework.errors import DeviceError, expected_one_of

_BACKENDS: dict[str, Callable[[int | None], Backend]] = {"cpu": CpuBackend}


def open_backend(target: str, threads: int | None) -> Backend:
    if target not in _BACKENDS:
        raise DeviceError(expected_one_of("target", target, _BACKENDS))
    return _BACKENDS[target](threads)
