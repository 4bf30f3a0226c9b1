"""A forked child lacks the threads and locks of a driver that its parent has used."""

from __future__ import annotations

import os

from tilework.errors import DeviceError

_owners: dict[str, int] = {}


def refuse_after_fork(api: str) -> None:
    """Call it before any use of a driver."""
    if _owners.setdefault(api, process := os.getpid()) != process:
        raise DeviceError(
            f"{api} cannot be used after fork; start workers with multiprocessing's 'spawn', or "
            f"fork before the first use of {api}"
        )
