"""Concatenations whose parts are written in place, and batches that go a few images at a time."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tilework as tw
from tests.support.harness import normal, seeds
from tests.support.image_graphs import conv, random_graph
from tilework import passes
from tilework.backends.cpu.primitive import CpuPrimitive
from tilework.runtime import compiler


@pytest.fixture
def cache_of(monkeypatch):
    def pretend(size):
        monkeypatch.setattr(CpuPrimitive, "cache_for_images", lambda p: size)

    return pretend


@given(
    seed=seeds,
    count=st.integers(2, 14),
    cache=st.sampled_from([1, 50_000]),
    options=st.sampled_from([{}, {"conv_method": "winograd"}, {"fast_math": True}]),
)
def test_neither_changes_a_bit(monkeypatch, cache_of, seed, count, cache, options):
    rng = np.random.default_rng(seed)
    g, skipped = random_graph(rng, count), (passes.concat_in_place, passes.view_slices)
    with monkeypatch.context() as patch:
        kept = [p for p in passes.FOR_THIS_MACHINE if p not in skipped]
        patch.setattr(compiler, "FOR_THIS_MACHINE", kept)
        cache_of(0)
        plain = tw.compile(g, **options)
    cache_of(cache)
    model = tw.compile(g, **options)
    for batch, width in [(5, 9), (1, 1), (0, 4), (2, 17)]:
        feed = {"x": normal(rng, batch, 5, 6, width)}
        np.testing.assert_equal(model.run(feed), plain.run(feed))


def copies_in(g, x):
    rows = tw.compile(g).profile({"x": x}, runs=1)
    return [row.op for row in rows if row.op in ("concat", "slice") and row.seconds]


def test_the_blocks_of_detectors_and_densenets_copy_nothing():
    rng, g = np.random.default_rng(0), tw.Graph()
    x = conv(g, rng, g.input("x", ("batch", 8, 6, 6)), 32)
    parts = list(g.split(x, 2, axis=1))
    parts.append(g.relu(conv(g, rng, parts[1], 16, 3)) + parts[1])
    small = g.max_pool2d(conv(g, rng, g.concat(parts, axis=1), 32), 2)
    dense = [g.resize(small, scale=2), conv(g, rng, parts[2], 16)]
    for _ in range(3):
        dense.append(conv(g, rng, g.relu(g.concat(dense, axis=1)), 16, 3))
    g.output("y", conv(g, rng, g.concat(dense, axis=1), 4))
    assert copies_in(g, normal(rng, 2, 8, 6, 6)) == []


def test_a_batch_of_large_images_needs_little_more_than_its_ends():
    rng, g = np.random.default_rng(0), tw.Graph()
    x = g.relu(conv(g, rng, g.input("x", ("batch", 3, 512, 512)), 64, 3))
    g.output("y", g.mean(conv(g, rng, x, 64, 3), (2, 3), keepdims=True))
    model = tw.compile(g, threads=2)
    one, many = (model.memory({"x": (batch, 3, 512, 512)}) for batch in (1, 100))
    assert many < 1.1 * one
