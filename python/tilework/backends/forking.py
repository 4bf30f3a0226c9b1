"""A forked child lacks the threads and locks of a driver that its parent has used."""

from __future__ import annotations

import os

from tilework.errors import DeviceError

_used: set[str] = set()
_used_by_a_parent: set[str] = set()
os.register_at_fork(after_in_child=lambda: _used_by_a_parent.update(_used))


def refuse_after_fork(api: str) -> None:
    """Call it before any use of a driver."""
    if api in _used_by_a_parent:
        raise DeviceError(
            f"{api} cannot be used after fork; start workers with multiprocessing's 'spawn', or "
            f"fork before the first use of {api}"
        )
    _used.add(api)
