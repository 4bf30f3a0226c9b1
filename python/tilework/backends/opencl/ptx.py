"""Gets a program's PTX from NVIDIA's driver, or sooner from its compiler in another process."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from contextlib import suppress

from tilework.errors import DeviceError

_HIT_SECONDS = 0.1  # The driver takes less if its cache has the program.


class PtxRace:
    """The driver's cache has only what the driver built. So if no other cache will have a program,
    the driver is asked first, and finishes in the background if it is slow."""

    def __init__(self) -> None:
        self._overdue: threading.Thread | None = None

    def first(
        self, by_driver: Callable[[], bytes], apart: Callable[[], bytes | None], is_kept: bool
    ) -> bytes:
        if is_kept or os.environ.get("CUDA_CACHE_DISABLE") == "1":
            return apart() or by_driver()
        built: list[bytes] = []

        def build() -> None:
            with suppress(DeviceError):  # The last resort raises it again.
                built.append(by_driver())

        (driver := threading.Thread(target=build)).start()
        driver.join(0 if self._overdue and self._overdue.is_alive() else _HIT_SECONDS)
        if driver.is_alive():
            self._overdue = driver
            if ptx := apart():
                return ptx
            driver.join()
        return built[0] if built else by_driver()
