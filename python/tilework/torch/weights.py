"""Tells what tensors hold, without reading them again unless something may have written there.

PyTorch's version counters miss writes by way of `.data`, NumPy or DLPack. So there are two other
witnesses, and memory that has neither is read on every call.

- PyTorch notes any access for writing to storage that is marked copy-on-write, and copies nothing
  if no clone is left. That serves while nothing else holds the storage, and so its address.
- Linux notes a write to a private mapping of a file, as of safetensors.
"""

from __future__ import annotations

import ctypes
import functools
import threading
import weakref
from collections.abc import Hashable, Sequence
from typing import Any

import torch

from tilework.cache.digests import digest_of
from tilework.notices import LOG
from tilework.torch.mappings import Pages, PrivateMapping

_TORCH: Any = torch._C  # Its stubs lack these functions.
_WORTH_A_WARNING = 16 << 20  # Bytes that each call has to read.


class _Known:
    """Of one storage. There is one mark to go round, so all that watch the storage share this."""

    def __init__(self, place: tuple[int, int], mapping: PrivateMapping | None) -> None:
        self.place, self.mapping = place, mapping
        self.digest, self.is_marked = b"", False


_known: weakref.WeakKeyDictionary[torch.UntypedStorage, _Known] = weakref.WeakKeyDictionary()
_lock = threading.Lock()


def contents_of(tensors: Sequence[torch.Tensor]) -> list[Hashable]:
    """Two of these are equal only if the tensors' elements are."""
    found: dict[torch.UntypedStorage, _Known] = {}
    contents: list[Hashable] = []
    unwitnessed = 0
    with _lock, Pages() as pages:
        for x in tensors:
            storage = x.untyped_storage()
            if storage not in found:
                found[storage] = known = _known_of(x, storage, pages)
                if not _is_untouched(x, known, pages):
                    was_known = bool(known.digest)
                    _read(x, storage, known)
                    unwitnessed += known.place[1] * (was_known and not known.is_marked)
            contents.append((found[storage].digest, x.storage_offset(), x.stride()))
    if unwitnessed >= _WORTH_A_WARNING:
        _warn()
    return contents


def _known_of(x: torch.Tensor, storage: torch.UntypedStorage, pages: Pages) -> _Known:
    place = _TORCH._data_address(x), storage.nbytes()
    if not (known := _known.get(storage)) or known.place != place:
        known = _known[storage] = _Known(place, pages.private_mapping(*place))
    return known


def _is_untouched(x: torch.Tensor, known: _Known, pages: Pages) -> bool:
    if known.mapping:
        return known.mapping.is_untouched(pages) and bool(known.digest)
    return known.is_marked and bool(_TORCH._is_cow_tensor(x))


def _read(x: torch.Tensor, storage: torch.UntypedStorage, known: _Known) -> None:
    known.is_marked = not known.mapping and _is_alone(storage) and _mark_copy_on_write(x)
    address, size = known.place  # Any other way to its bytes would count as a write.
    known.digest = digest_of(memoryview((ctypes.c_char * size).from_address(address)))


def _is_alone(storage: torch.UntypedStorage) -> bool:
    lone = torch.empty(1)
    return _holders(storage) <= _holders(lone.untyped_storage())


def _holders(storage: torch.UntypedStorage) -> int:
    return int(_TORCH._storage_Use_Count(storage._cdata))


def _mark_copy_on_write(x: torch.Tensor) -> bool:
    try:
        torch._lazy_clone(x.detach())
    except RuntimeError:  # PyTorch does not own the memory.
        return False
    return True


@functools.cache
def _warn() -> None:
    LOG.warning(
        "each call has to read weights to find changes, since their memory is shared, as with a "
        "NumPy array, a state dict or a file; `p.data = p.data.clone()` for each ends that"
    )
