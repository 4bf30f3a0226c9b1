"""Chooses the next token from a row of logits."""

from __future__ import annotations

import math
import random

import numpy as np

from tilework.errors import ModelError
from tilework.graph.dtypes import Array

_GROUP = 256


class Sampler:
    """The temperature applies first, then top-k, and then top-p to what is left."""

    def __init__(
        self, temperature: float, top_k: int | None, top_p: float, seed: int | None
    ) -> None:
        self._temperature = np.float32(min(max(temperature, 1e-30), 1e30))
        self._top_k, self._top_p = top_k, top_p
        self._random = random.Random(seed) if temperature and top_k != 1 else None

    def __call__(self, logits: Array) -> int:
        best = int(logits.argmax())  # Or the first NaN.
        if not math.isfinite(largest := logits[best]):
            raise ModelError(f"the model gave a logit of {largest}")
        if self._random is None:
            return best
        ids = None
        if self._top_k and self._top_k < len(logits):
            ids = _largest(logits, self._top_k)
            logits = logits[ids]
        with np.errstate(over="ignore", under="ignore"):
            weights = np.exp((logits - largest) / self._temperature)
        if self._top_p < 1:
            kept = _nucleus(weights, self._top_p)
            ids, weights = kept if ids is None else ids[kept], weights[kept]
        chosen = _draw(weights, self._random.random(), self._random.random())
        return chosen if ids is None else int(ids[chosen])


def _largest(values: Array, count: int) -> Array:
    """Their positions. Of equal values the first are taken."""
    least = np.partition(values, -count)[-count]
    above = np.flatnonzero(values > least)
    return np.concatenate([above, np.flatnonzero(values == least)[: count - len(above)]])


def _nucleus(weights: Array, share: float) -> Array:
    """The fewest positions that hold that share. Only weights above a falling floor are sorted."""
    needed = share * float(weights.sum())
    for floor in (*(4.0**-power for power in range(2, 11)), 0):  # The largest weight is 1.
        candidates = np.flatnonzero(weights > floor)
        if weights[candidates].sum() >= needed:
            break
    sums = np.sort(weights[candidates])[::-1].cumsum(dtype=np.float64)
    count = min(int(np.searchsorted(sums, needed)) + 1, len(candidates))
    kept: Array = candidates[_largest(weights[candidates], count)]
    return kept


def _draw(weights: Array, for_group: float, for_member: float) -> int:
    """A group and then a member, since a running sum over the whole vocabulary is slow."""
    totals = np.add.reduceat(weights, np.arange(0, len(weights), _GROUP))
    start = _GROUP * _quantile(totals, for_group)
    return start + _quantile(weights[start : start + _GROUP], for_member)


def _quantile(weights: Array, fraction: float) -> int:
    sums = weights.cumsum(dtype=np.float64)
    return int(np.searchsorted(sums, (1 - fraction) * sums[-1]))
