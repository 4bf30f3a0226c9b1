"""Resizing, RoiAlign and non-maximum suppression, against their definitions."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.support.harness import ROUNDOFF, assert_within, dtypes, normal, run, seeds, sizes
from tests.support.reference import wide
from tests.support.values import QUIET_REFERENCES, floats, kinds

pytestmark = QUIET_REFERENCES


def interpolated(x, axis, positions):
    """A position on a pixel reads that pixel alone."""
    positions = np.clip(positions, 0, x.shape[axis] - 1)
    below, above = (x.take(side(positions).astype(int), axis) for side in (np.floor, np.ceil))
    share = (positions % 1).reshape(-1, *[1] * (x.ndim - 1 - axis))
    return np.where(share == 0, below, below * (1 - share) + above * share)


@given(
    shape=st.tuples(sizes(33), sizes(9), sizes(9)),
    size=st.tuples(sizes(19), sizes(19)),
    values=kinds,
    dtype=dtypes,
    seed=seeds,
)
def test_resize(backend, shape, size, values, dtype, seed):
    x = floats(np.random.default_rng(seed), values, 2, *shape, dtype=dtype)
    nearest, linear = run(
        lambda g, x: [g.resize(x, size, mode=m) for m in ("nearest", "linear")], x
    )
    picked, blended = x, np.stack([wide(x), abs(wide(x))])
    for axis, length in enumerate(size, 2):
        picked = picked.take(np.arange(length) * x.shape[axis] // length, axis)
        blended = interpolated(
            blended, axis + 1, (np.arange(length) + 0.5) * x.shape[axis] / length - 0.5
        )
    np.testing.assert_array_equal(nearest, picked)
    expected, magnitude = blended  # Each of the two passes rounds to the type.
    assert_within(linear, expected, 8 * ROUNDOFF[dtype] * (magnitude + 2**-14))


@given(channels=sizes(33), samples=st.integers(1, 3), seed=seeds)
def test_roi_align(isa, channels, samples, seed):
    rng = np.random.default_rng(seed)
    x, images = normal(rng, 2, channels, 9, 9), rng.integers(2, size=4)
    boxes = np.sort(rng.uniform(0, 18, (4, 2, 2)), 1).reshape(4, 4).astype(np.float32)
    got = run(lambda g, *inputs: g.roi_align(*inputs, 3, 0.5, samples), x, boxes, images)
    shares = (np.arange(3 * samples) + 0.5) / (3 * samples)
    for result, image, (left, top, right, bottom) in zip(
        got, images, wide(boxes) / 2 - 0.5, strict=True
    ):
        rows = interpolated(wide(x[image]), 1, top + shares * (bottom - top))
        grid = interpolated(rows, 2, left + shares * (right - left))
        assert_within(result, grid.reshape(channels, 3, samples, 3, samples).mean((2, 4)), 2e-5)


def overlap(a, b):
    shared = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
    return shared / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - shared)


@given(count=sizes(37), most=st.sampled_from([None, 0, 1, 5]), seed=seeds)
def test_non_max_suppression(isa, count, most, seed):
    rng = np.random.default_rng(seed)
    boxes = np.sort(rng.random((2, count, 2, 2), np.float32), 2).reshape(2, count, 4)
    scores = rng.random((2, 2, count), np.float32).round(1)
    expected = []
    for image, label in np.ndindex(2, 2):
        kept, own = [], scores[image, label]
        for i in np.argsort(-own, kind="stable"):
            if own[i] > 0.25 and all(overlap(*wide(boxes[image, [i, j]])) <= 0.3 for j in kept):
                kept.append(i)
        expected += [[image, label, i] for i in kept[:most]]
    got = run(lambda g, *inputs: g.non_max_suppression(*inputs, most, 0.3, 0.25), boxes, scores)
    assert got.tolist() == expected
