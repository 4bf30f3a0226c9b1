"""Attention on a cache, against the definition in float64."""

import itertools

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import tilework as tw
from tests.support import reference
from tests.support.harness import FLUSHES_HALVES, assert_within, at_page_end, normal, seeds
from tests.support.values import QUIET_REFERENCES
from tilework.graph import nodes
from tilework.graph.builder import core_of
from tilework.graph.dtypes import BFLOAT16, FLOAT16, FLOAT32

pytestmark = QUIET_REFERENCES
PAGE = nodes.CachedAttention.PAGE
LOWEST = np.finfo(np.float32).min
STORAGES = [FLOAT32, BFLOAT16] if FLUSHES_HALVES else [FLOAT32, FLOAT16, BFLOAT16]


class Layer:
    """One node, and a cache whose every float starts as NaN."""

    def __init__(self, q, k, v, mask=None, *, pages=3, threads=None, **attributes):
        plain = {"causal": True, "guard": "masked", "storage": FLOAT32}
        op = nodes.CachedAttention(q.shape[-1] ** -0.5, **plain | attributes)
        shape = op.cache_shape(pages * PAGE, k.shape, v.shape)
        self.cache = at_page_end(np.full(shape, 0xFF, np.uint8))
        g = tw.Graph()
        operands = [
            g.input(name, (*x.shape[:2], length, x.shape[3]))
            for name, x, length in zip("qkv", (q, k, v), "snn", strict=True)
        ]
        operands += [g.input("cache", shape, "uint8"), g.input("past", q.shape[:1], "int64")]
        if mask is not None:
            operands.append(g.input("mask", (*mask.shape[:2], "s", "columns")))
        g.output("y", core_of(g).add_op(op, operands))
        self.model = tw.compile(g, threads=threads)

    def __call__(self, q, k, v, past, *mask):
        pasts = np.broadcast_to(past, q.shape[:1]).astype(np.int64)
        return self.model(*map(at_page_end, (q, k, v)), self.cache, pasts, *map(at_page_end, mask))


def operands(seed, length, *, batch=1, heads=(2, 3), features=(16, 16)):
    """Every type of cache holds the keys and values exactly."""
    rng = np.random.default_rng(seed)
    k, v = (np.round(32 * normal(rng, batch, heads[0], length, n)) / 32 for n in features)
    return normal(rng, batch, heads[0] * heads[1], length, features[0]), k, v


def expected(q, k, v, mask=0.0, *, causal=True, window=None):
    (queries, keys), group = (q.shape[2], k.shape[2]), q.shape[1] // k.shape[1]
    back = np.arange(keys - queries, keys)[:, None] - np.arange(keys)
    visible = (back >= 0) & (back < (window or keys)) if causal else back == back
    mask = np.where(visible, mask, -np.inf)
    return reference.attention(q, k.repeat(group, 1), v.repeat(group, 1), mask)


def part(arrays, start, stop):
    return [x[:, :, start:stop] for x in arrays]


def hiding_mask(rng, kind, batch, heads, length):
    """Padding on the left, whose own queries see nothing, and what a causal mask hides."""
    padding = rng.integers(length, size=(batch, 1, 1, 1))
    visible = np.tri(length, dtype=bool) & (np.arange(length) >= padding)
    return np.where(visible, normal(rng, 1, heads, 1, length), kind).astype(np.float32)


@settings(max_examples=min(settings().max_examples, 15))
@given(
    past=st.sampled_from([0, 1, 31, 255, 256, 300, 511]),
    new=st.sampled_from([1, 2, 19, 70]),
    heads=st.tuples(st.integers(1, 3), st.sampled_from([1, 3, 7])),
    features=st.tuples(*[st.sampled_from([1, 9, 32, 80])] * 2),
    storage=st.sampled_from(STORAGES),
    window=st.sampled_from([None, None, 1, 40]),
    seed=seeds,
)
@example(300, 1, (3, 3), (64, 64), STORAGES[1], None, 0)
@example(255, 2, (1, 2), (256, 96), STORAGES[1], None, 0)
def test_steps_after_a_past(isa, past, new, heads, features, storage, window, seed):
    q, k, v = x = operands(seed, past + new, heads=heads, features=features)
    layer = Layer(*x, storage=storage, window=window)
    layer(q[:, :, :1], *part([k, v], 0, past), 0)
    got = layer(*part(x, past, None), past)
    assert_within(got, expected(q[:, :, past:], k, v, window=window), 1e-5)


@pytest.mark.parametrize("hidden", [-np.inf, LOWEST, -10000.0])
@pytest.mark.parametrize("queries", [2, 290])
def test_a_mask_longer_than_the_keys(isa, hidden, queries):
    q, k, v = operands(0, 290, batch=2, heads=(1, 2), features=(4, 4))
    mask = hiding_mask(np.random.default_rng(1), hidden, 2, 2, 290)[:, :, :queries]
    longer = np.concatenate([mask, np.full((2, 2, queries, 9), np.nan, np.float32)], 3)
    got = Layer(q, k, v, mask, causal=False)(q[:, :, :queries], k, v, 0, longer)
    bound = 2e-3 if hidden == -10000 else 1e-5  # Which FP32 rounds the scores to.
    assert_within(got, expected(q[:, :, :queries], k, v, mask, causal=False), bound)


@pytest.mark.parametrize("window", [None, 5])
def test_padded_queries_may_average_all_values(isa, window):
    q, k, v = x = operands(0, 300, heads=(1, 2), features=(4, 4))
    padded = np.arange(300) < 280
    mask = np.where(padded, LOWEST, np.zeros((1, 1, 30, 1))).astype(np.float32)
    layer = Layer(*x, mask, window=window, even_if_hidden=True)
    layer(q[:, :, :30], *part([k, v], 0, 270), 0, mask)
    hidden = padded | ~np.tri(30, 300, 270, bool) | np.tri(30, 300, 270 - (window or 300), bool)
    whole = expected(q[:, :, 270:], k, v, np.where(hidden, LOWEST, 0), causal=False)
    assert_within(layer(*part(x, 270, None), 270, mask), whole, 1e-5)


@pytest.mark.parametrize("storage", STORAGES, ids=str)
def test_bits_depend_on_neither_threads_nor_capacity_nor_chunks(isa, storage):
    x = operands(0, 530, heads=(1, 2), features=(8, 8))
    whole = Layer(*x, storage=storage, threads=1)(*x, 0)
    layer = Layer(*x, storage=storage, threads=3, pages=5)
    cuts = [0, 1, 77, 256, 257, 500, 529, 530]
    chunks = [layer(*part(x, a, b), a) for a, b in itertools.pairwise(cuts)]
    np.testing.assert_array_equal(np.concatenate(chunks, 2), whole)
    mask = np.where(np.tri(530), 0, LOWEST).astype(np.float32)[None, None]
    np.testing.assert_array_equal(
        Layer(*x, mask, storage=storage, causal=False)(*x, 0, mask), whole
    )


def test_each_row_of_a_batch_has_its_own_length(isa):
    q, k, v = x = operands(0, 300, batch=3)
    layer, pasts = Layer(*x, storage=STORAGES[1]), [299, 0, 130]
    layer(q[:, :, :1], k, v, 0)
    new = operands(1, 2, batch=3)
    got = layer(*new, pasts)
    for row, past in enumerate(pasts):
        joined = (np.concatenate([x[i][:, :, :past], new[i]], 2)[[row]] for i in (1, 2))
        assert_within(got[[row]], expected(new[0][[row]], *joined), 1e-5)


@pytest.mark.parametrize("storage", STORAGES, ids=str)
def test_cross_attention_appends_nothing_and_sees_nothing_stale(isa, storage):
    q, k, v = x = operands(0, 300)
    k[:, :, 271:] = v[:, :, 271:] = np.nan
    layer = Layer(*x, storage=storage, causal=False)
    layer(q[:, :, :1], k, v, 0)
    got = layer(q[:, :, :2], *part([k, v], 0, 0), 271)
    assert_within(got, expected(q[:, :, :2], *part([k, v], 0, 271), causal=False), 1e-5)
    assert not layer(q[:, :, :2], *part([k, v], 0, 0), 0).any()


def test_a_cache_of_halves_keeps_large_values_finite(isa):
    q, k, v = operands(0, 5)
    got = Layer(q, k, v, storage=FLOAT16)(q, k * 1e6, v * 1e6, 0)
    limited = (np.clip(x * 1e6, -65504, 65504).astype(np.float16) for x in (k, v))
    assert_within(got, expected(q, *limited), 1)


@pytest.mark.parametrize("past", [-1, PAGE - 1, 2**63 - 1, -(2**63)])
def test_a_length_that_does_not_fit_is_refused(past):
    x = operands(0, 2, batch=2)
    layer = Layer(*x, pages=1)
    with pytest.raises(tw.InputError, match=f"past of {past} positions .* a cache of {PAGE}"):
        layer(*x, [0, past])
    assert (layer.cache == 0xFF).all()


def test_a_short_mask_and_a_cache_that_cannot_be_written_are_refused():
    x, mask = operands(0, 2), np.zeros((1, 1, 2, 6), np.float32)
    layer = Layer(*x, mask)
    with pytest.raises(tw.InputError, match="do not fit a mask of 6"):
        layer(*x, 5, mask)
    layer.cache.flags.writeable = False
    with pytest.raises(ValueError, match="writable array"):
        layer(*x, 0, mask)
