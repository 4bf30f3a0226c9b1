"""Tells whether tensors still hold what was frozen of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from tilework.cache.digests import digest_of
from tilework.graph.dtypes import Array

_ALL_COMPARED = 1 << 20  # Bytes. Of larger weights, a few cache lines of each tensor are.
_LINES, _LINE_BYTES = 4, 64
_TORCH: Any = torch._C  # Its stubs lack these functions.


class Watch:
    """PyTorch counts each tensor's changes, but not those by way of `.data` or NumPy.

    It does note any access for writing to storage that is marked copy-on-write, and copies nothing
    if no clone is left. Samples serve for the memory that it does not own, and so cannot mark.
    """

    def __init__(self, tensors: Sequence[torch.Tensor]) -> None:
        self._whole = [_bytes_of(x) for x in tensors]  # They keep addresses from being used again.
        is_small = sum(x.size for x in self._whole) <= _ALL_COMPARED
        self._samples = self._whole if is_small else list(map(_sampled, self._whole))
        self._marks, self._contents = _marks(tensors), self._read()
        marked = (i for i, x in enumerate(tensors) if not is_small and _mark_copy_on_write(x))
        self._digests = {i: digest_of(self._whole[i].data) for i in marked}

    def is_fresh(self, tensors: Sequence[torch.Tensor]) -> bool:
        if _marks(tensors) != self._marks or self._read() != self._contents:
            return False
        for i, digest in self._digests.items():
            if not _TORCH._is_cow_tensor(tensors[i]):
                if digest_of(self._whole[i].data) != digest:
                    return False
                _mark_copy_on_write(tensors[i])
        return True

    def _read(self) -> list[bytes]:
        return [sample.tobytes() for sample in self._samples]


def _mark_copy_on_write(x: torch.Tensor) -> bool:
    try:
        torch._lazy_clone(x.detach())
    except RuntimeError:
        return False
    return True


def _marks(tensors: Sequence[torch.Tensor]) -> list[tuple[int, int]]:
    return [(_TORCH._data_address(x), 0 if x.is_inference() else x._version) for x in tensors]


def _bytes_of(x: torch.Tensor) -> Array:
    """All from its first element to its last."""
    reach = sum((size - 1) * stride for size, stride in zip(x.shape, x.stride(), strict=True))
    return x.detach().as_strided([reach + 1 if x.numel() else 0], [1]).numpy().view(np.uint8)


def _sampled(data: Array) -> Array:
    if data.size <= _LINES * _LINE_BYTES:
        return data
    apart = (data.size - _LINE_BYTES) // (_LINES - 1)
    return np.lib.stride_tricks.as_strided(data, (_LINES, _LINE_BYTES), (apart, 1))
