"""An epilogue has one order of terms, and the nodes that follow a product may have any."""

import itertools

import numpy as np
import pytest

from tests.support.harness import model_of, normal

RNG = np.random.default_rng(0)
X, W, V = normal(RNG, 3, 8), normal(RNG, 8, 8), RNG.uniform(1, 2, 8).astype(np.float32)
TERMS = {
    "scale": lambda y, x, relu: y * V,
    "divide": lambda y, x, relu: y / V,
    "bias": lambda y, x, relu: y - V,
    "residual": lambda y, x, relu: y - x,
    "from the residual": lambda y, x, relu: x - y,
    "relu": lambda y, x, relu: relu(y),
}


@pytest.mark.parametrize("first", TERMS)
def test_every_order_of_three_terms(first):
    for rest in itertools.product(TERMS, repeat=2):

        def chain(y, x, relu, names=(first, *rest)):
            for name in names:
                y = TERMS[name](y, x, relu)
            return y

        model = model_of(lambda g, x, chain=chain: chain(g.matmul(x, W), x, g.relu), X)
        expected = chain(X.astype(float) @ W, X, lambda y: np.maximum(y, 0))
        np.testing.assert_allclose(model(X), expected, 1e-5, 1e-5, err_msg=str(rest))
