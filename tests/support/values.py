"""The values that real tensors hold besides bell-shaped ones."""

import numpy as np
import pytest
from hypothesis import strategies as st

from tests.support.harness import FLUSHES_HALVES, normal

# For a test whose references compute with NaN and infinities on purpose.
QUIET_REFERENCES = pytest.mark.filterwarnings("ignore:.* encountered in :RuntimeWarning")


def _few(rng, shape):
    """Marks one to three places, so that most results stay unaffected and can show a leak."""
    marks = np.zeros(shape, bool)
    if marks.size:
        marks.flat[rng.integers(marks.size, size=rng.integers(1, 4))] = True
    return marks


def _mask(rng, x):
    return rng.random(x.shape) < rng.choice([0.02, 0.3])


def _hidden(rng, x):
    """An additive mask, as attention takes."""
    return np.where(rng.random(x.shape) < rng.choice([0.02, 0.5]), -np.inf, x)


def _outliers(rng, x):
    size = 1e3 if x.dtype == np.float16 else 1e8
    return np.where(_few(rng, x.shape), np.copysign(size, x) + x * size / 16, x)


def _non_finite(rng, x):
    return np.where(_few(rng, x.shape), rng.choice([np.nan, np.inf, -np.inf], x.shape), x)


def _denormals(rng, x):
    if FLUSHES_HALVES and x.dtype == np.float16:
        return x
    small = x * (np.finfo(x.dtype).smallest_normal / 8)
    return np.where(rng.random(x.shape) < rng.choice([0.3, 1]), small, x)


_KINDS = {
    "normal": lambda rng, x: x,
    "mask": _mask,
    "hidden": _hidden,
    "outliers": _outliers,
    "non-finite": _non_finite,
    "denormals": _denormals,
}
KINDS = list(_KINDS)
kinds = st.sampled_from(KINDS)


def floats(rng, kind, *shape, dtype="float32"):
    return np.asarray(_KINDS[kind](rng, normal(rng, *shape, dtype=dtype))).astype(dtype)


def integers(rng, *shape, dtype):
    """A third each are small, near a limit of their type, and of any size."""
    limits = np.iinfo(dtype)
    any_size = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    small = rng.integers(max(limits.min, -3), 4, shape, dtype)
    edges = np.array(
        [limits.min, limits.min + 1, limits.max // 2 + 1, limits.max - 1, limits.max], dtype
    )
    return np.asarray(
        np.choose(rng.integers(3, size=shape), [small, rng.choice(edges, shape), any_size])
    )
