"""A shortcut round a product on an image's pixels."""

import numpy as np
import pytest

from tests.support.harness import model_of, normal

RNG = np.random.default_rng(0)
X, W, SCALE = normal(RNG, 2, 8, 3, 5), normal(RNG, 8, 8), normal(RNG, 8)
BRANCH = (X.transpose(0, 2, 3, 1) @ W * SCALE).transpose(0, 3, 1, 2)


def branch(g, x):
    return g.transpose(g.transpose(x, (0, 2, 3, 1)) @ W * SCALE, (0, 3, 1, 2))


@pytest.mark.parametrize("first", [False, True])
def test_it_joins_the_products_epilogue(backend, first):
    model = model_of(lambda g, x: x + branch(g, x) if first else branch(g, x) + x, X)
    assert "add" not in [row.op for row in model.explain()]
    np.testing.assert_allclose(model(X), X + BRANCH, atol=1e-5)


def test_a_branch_with_another_reader_stays_apart():
    model = model_of(lambda g, x: (y := branch(g, x), x + y), X)
    np.testing.assert_allclose(model(X), (BRANCH, X + BRANCH), atol=1e-5)
