"""Attention and the norms, against their definitions in float64."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import reference
from tests.support.harness import (
    FLUSHED,
    assert_sum,
    assert_within,
    dtypes,
    model_of,
    normal,
    run,
    seeds,
    sizes,
)
from tests.support.reference import wide
from tests.support.values import QUIET_REFERENCES, floats, kinds

pytestmark = QUIET_REFERENCES


@given(
    lengths=st.tuples(sizes(65), sizes(101)),
    features=st.tuples(sizes(33), sizes(33)),
    masking=st.sampled_from([None, "keys", "pairs", "float", "hidden"]),
    causal=st.booleans(),
    dtype=dtypes,
    seed=seeds,
)
def test_attention(backend, lengths, features, masking, causal, dtype, seed):
    """The heads lie side by side in the queries, and share their keys."""
    rng, (queries, keys) = np.random.default_rng(seed), lengths
    q = normal(rng, 2, queries, 3, features[0], dtype=dtype)
    k, v = (normal(rng, 2, 1, keys, size, dtype=dtype) for size in features)
    masks = {
        None: [],
        "keys": [rng.random((2, 1, 1, keys)) < 0.7],
        "pairs": [rng.random(lengths) < 0.3],
        "float": [normal(rng, 3, queries, keys, dtype=dtype)],
        "hidden": [floats(rng, "hidden", 3, queries, keys, dtype=dtype)],
    }[masking]

    def build(g, q, *others):
        return g.attention(g.transpose(q, (0, 2, 1, 3)), *others, causal=causal)

    expected = reference.attention(q.swapaxes(1, 2), k, v, *masks, causal=causal)
    # Tensor cores round the weights to FP16.
    assert_within(run(build, q, k, v, *masks), expected, 1e-5 if dtype == "float32" else 4e-3)


@pytest.mark.parametrize("mask_heads", [1, 6])
def test_groups_of_heads_share_keys_that_begin_with_a_past(backend, mask_heads):
    rng = np.random.default_rng(0)
    q, (k, v) = normal(rng, 2, 6, 3, 8), normal(rng, 2, 2, 2, 7, 8)
    mask = normal(rng, mask_heads, 3, 7)
    got = run(lambda g, *x: g.attention(*x, mask, causal="bottom_right"), q, k, v)
    hidden = np.where(np.tri(3, 7, 4), mask, -np.inf)
    assert_within(got, reference.attention(q, k.repeat(3, 1), v.repeat(3, 1), hidden), 1e-5)


@pytest.mark.parametrize("operand", range(3), ids=["queries", "keys", "values"])
@given(lengths=st.tuples(sizes(33), sizes(65)), values=kinds, seed=seeds)
def test_attention_of_each_kind_of_value(backend, operand, lengths, values, seed):
    rng = np.random.default_rng(seed)
    q, k, v = (
        floats(rng, values if port == operand else "normal", 2, length, 9)
        for port, length in enumerate((*lengths, lengths[1]))
    )
    got, expected = run(lambda g, *x: g.attention(*x), q, k, v), reference.attention(q, k, v)
    # A score's rounding error is a relative error of its weight, unless that is 0 or 1 by far.
    magnitude = reference.attention(q, k, abs(v)) + FLUSHED
    assert_sum(got, expected, magnitude, 64 + lengths[1])


@pytest.mark.parametrize("hiding", ["causal", "mask"])
def test_hidden_values_that_are_not_finite_still_spoil_attention(isa, hiding):
    q, k, v = normal(np.random.default_rng(0), 3, 2, 300, 4)
    v[1, 290, 2], causal = np.nan, hiding == "causal"
    masks = [] if causal else [np.tri(300, dtype=bool)]
    got = run(lambda g, *x: g.attention(*x, causal=causal), q, k, v, *masks)
    assert_within(got, reference.attention(q, k, v, causal=True), 1e-5)


def test_attention_averages_the_largest_values(isa):
    q, k = normal(np.random.default_rng(0), 2, 600, 4)
    v = np.full((600, 3), 3e38, np.float32)
    assert_within(run(lambda g, *x: g.attention(*x), q[:2] / 100, k, v), v[:2], 1e33)


@pytest.mark.parametrize("queries", [1, 60])
def test_filled_and_guarded_attention_over_several_pages(isa, queries):
    rng = np.random.default_rng(0)
    q, (k, v) = normal(rng, 3, queries, 4), normal(rng, 2, 3, 530, 4)
    hidden = rng.random((3, queries, 530)) < 0.5
    hidden[0, 0], q[1, 0, 0], q[2, 0, 0], v[2, 400, 1] = True, np.nan, np.nan, np.nan

    def build(g, q, k, v, hidden):
        weights = g.softmax(g.where(hidden, -np.inf, q @ g.transpose(k, (0, 2, 1))))
        return g.where(weights != weights, 0.0, weights) @ v

    model = model_of(build, q, k, v, hidden)
    assert [row.op for row in model.explain()].count("attention") == 1
    weights = reference.softmax(np.where(hidden, -np.inf, wide(q) @ k.swapaxes(1, 2)), -1)
    assert_within(model(q, k, v, hidden), np.nan_to_num(weights) @ v, 1e-5)


def test_attention_in_many_blocks_with_fast_math(backend, monkeypatch):
    if backend == "opencl":
        monkeypatch.setattr("tilework.backends.opencl.attention_products.BLOCK_SCORES", 1)
        monkeypatch.setattr("tilework.backends.opencl.attention.FUSED_ON", ())
    q, k, v = normal(np.random.default_rng(0), 3, 2, 150, 16)
    got = run(lambda g, *x: g.attention(*x, causal=True), q, k, v, fast_math=True)
    assert_within(got, reference.attention(q, k, v, causal=True), 3e-2)


def test_attention_over_no_keys_is_zero(backend):
    q, k = np.ones((2, 3, 4), np.float32), np.ones((2, 0, 4), np.float32)
    np.testing.assert_array_equal(run(lambda g, q, k: g.attention(q, k, k), q, k), 0 * q)


@given(
    shape=st.lists(sizes(33), min_size=1, max_size=3),
    centre=st.booleans(),
    values=kinds,
    dtype=dtypes,
    seed=seeds,
)
def test_layer_and_rms_norm(backend, shape, centre, values, dtype, seed):
    rng = np.random.default_rng(seed)
    axis = int(rng.integers(len(shape)))
    x, residual = floats(rng, values, *shape, dtype=dtype), normal(rng, *shape, dtype=dtype)
    scale, axes = normal(rng, *shape[axis:], dtype=dtype), tuple(range(axis, len(shape)))

    def build(g, x, residual):
        return (g.layer_norm if centre else g.rms_norm)(x, scale, axis=axis, eps=0.01) + residual

    expected = reference.normalized(x, axes, 0.01, centre) * scale
    # Unfused, the steps between round to FP16 too.
    slack = 32 if dtype == "float32" else 2**14
    assert_sum(run(build, x, residual), expected + residual, abs(expected) + 1, slack)


def test_a_norm_keeps_a_small_spread_round_a_large_mean(backend):
    x = 1e4 + normal(np.random.default_rng(0), 3, 768)
    got = run(lambda g, x: g.layer_norm(x, eps=0), x)
    assert_within(got, reference.normalized(x, 1, 0), 5e-3)


@pytest.mark.parametrize("groups", [2, 6])
def test_group_norm_after_a_convolution(backend, groups):
    rng = np.random.default_rng(0)
    x, w, (scale, bias) = normal(rng, 2, 3, 5, 7), normal(rng, 6, 3, 1, 1), normal(rng, 2, 6)
    model = model_of(lambda g, x: g.group_norm(g.conv2d(x, w), groups, scale, bias), x)
    y = reference.normalized(reference.conv(x, w).reshape(2, groups, -1), 2, 1e-5)
    assert_within(
        model(x), y.reshape(2, 6, 5, 7) * wide(scale)[:, None, None] + bias[:, None, None], 1e-5
    )
