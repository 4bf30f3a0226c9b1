"""Reshapes and transposes hide nothing from a product, and cost at most one copy."""

import math

import numpy as np
import pytest
from hypothesis import given

import tilework as tw
from tests.support import reference
from tests.support.harness import model_of, normal, seeds
from tests.support.networks import relative_error

RNG = np.random.default_rng(0)


def work_of(model):
    return [row.op for row in model.explain() if row.kernel != "view"]


@given(seeds)
def test_any_chain_of_views(seed):
    """Some reshapes cut across the factors that a transpose has moved, and cannot be joined."""
    rng, g = np.random.default_rng(seed), tw.Graph()
    primes = rng.choice([1, 2, 2, 3], 7)

    def shape():
        parts = np.split(rng.permutation(primes), np.sort(rng.integers(0, 8, rng.integers(4))))
        return [int(math.prod(part)) for part in parts]

    expected = x = normal(rng, 5, *shape())
    y, outputs = g.input("x", ("n", *x.shape[1:])), {}
    for number in range(4):
        sizes = shape()
        perm = rng.permutation(len(sizes) + 1).tolist()
        y = g.transpose(g.reshape(y, (-1, *sizes)), perm)
        expected = expected.reshape(-1, *sizes).transpose(perm)
        if number == 3 or rng.random() < 0.2:
            g.output(f"y{number}", y)
            outputs[f"y{number}"] = expected
    np.testing.assert_equal(dict(tw.compile(g).run({"x": x})), outputs)


def test_patches_are_cut_and_put_back_with_one_copy_each():
    x, w = normal(RNG, 2, 16, 8, 6), normal(RNG, 16, 16, 1, 1)

    def through_patches(g, y):
        y = g.transpose(g.reshape(y, (128, 2, 3, 2)), (0, 2, 1, 3))
        y = g.transpose(g.reshape(y, (2, 16, 12, 4)), (0, 3, 2, 1))
        y = g.reshape(g.reshape(y, (8, 12, 16)) @ w[..., 0, 0], (2, 4, 12, 16))
        y = g.reshape(g.transpose(y, (0, 3, 2, 1)), (128, 3, 2, 2))
        return g.reshape(g.transpose(y, (0, 2, 1, 3)), x.shape)

    model = model_of(lambda g, x: g.conv2d(through_patches(g, g.conv2d(x, w)), w), x)
    work = work_of(model)
    assert work[work.index("conv2d") :].count("relayout") <= 3  # One is the output's.
    expected = reference.conv(through_patches(np, reference.conv(x, w)), w)
    assert relative_error(model(x), expected) < 1e-6


def test_an_activation_is_lifted_over_any_views():
    x, w = normal(RNG, 2, 16, 8, 6), normal(RNG, 16, 16, 1, 1)

    def tokens(g, y):
        return g.transpose(g.reshape(y, (2, 16, 48)), (0, 2, 1))

    model = model_of(lambda g, x: g.relu(tokens(g, g.conv2d(x, w))), x)
    assert "conv2d + relu" in work_of(model)
    assert relative_error(model(x), np.maximum(tokens(np, reference.conv(x, w)), 0)) < 1e-6


@pytest.mark.parametrize("rows", [(12, 8), (8, 12)], ids=["as they are", "cut anew"])
def test_terms_are_lifted_over_reshapes_that_keep_the_rows(rows):
    x, w, scale = normal(RNG, 2, 6, 8), normal(RNG, 8, 8), normal(RNG, rows[1])

    def build(g, x):
        return g.reshape(g.reshape(x @ w, rows) * scale - scale, x.shape) + x

    model = model_of(build, x)
    assert (work_of(model) == ["matmul + scale + bias + residual"]) == (rows == (12, 8))
    assert relative_error(model(x), build(np, x)) < 1e-6
