"""Tells whether tensors still hold what was frozen of them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch

from tilework.graph.dtypes import Array

_ALL_COMPARED = 1 << 20  # Bytes. Of larger weights, a few cache lines of each tensor are.
_LINES, _LINE_BYTES = 4, 64


class Watch:
    """PyTorch counts each tensor's changes, but not those by way of `.data` or NumPy."""

    def __init__(self, tensors: Sequence[torch.Tensor]) -> None:
        whole = [_bytes_of(x) for x in tensors]  # They keep each address from being used again.
        is_small = sum(x.size for x in whole) <= _ALL_COMPARED
        self._samples = whole if is_small else list(map(_sampled, whole))
        self._marks, self._contents = _marks(tensors), self._read()

    def is_fresh(self, tensors: Sequence[torch.Tensor]) -> bool:
        return _marks(tensors) == self._marks and self._read() == self._contents

    def _read(self) -> list[bytes]:
        return [sample.tobytes() for sample in self._samples]


def _marks(tensors: Sequence[torch.Tensor]) -> list[tuple[int, int]]:
    return [(x.data_ptr(), 0 if x.is_inference() else x._version) for x in tensors]


def _bytes_of(x: torch.Tensor) -> Array:
    """All from its first element to its last."""
    reach = sum((size - 1) * stride for size, stride in zip(x.shape, x.stride(), strict=True))
    return x.detach().as_strided([reach + 1 if x.numel() else 0], [1]).numpy().view(np.uint8)


def _sampled(data: Array) -> Array:
    if data.size <= _LINES * _LINE_BYTES:
        return data
    apart = (data.size - _LINE_BYTES) // (_LINES - 1)
    return np.lib.stride_tricks.as_strided(data, (_LINES, _LINE_BYTES), (apart, 1))
