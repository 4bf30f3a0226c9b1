"""Rewrites keep what a graph says about rounding, and FP16 overflows only in a result."""

import numpy as np
import pytest

from tests.support.harness import matrix_rows, model_of, normal, run

RNG = np.random.default_rng(0)
MAGIC = np.float32(12582912)
X = np.concatenate([np.arange(-64, 64), 20 * normal(RNG, 128)]).astype(np.float32).reshape(-1, 8)
BIAS = normal(RNG, 8)

# Each takes a module with NumPy's names, and the result of a product.
ROUNDINGS = {
    "magic": lambda m, y: (y + MAGIC) - MAGIC,
    "magic by adding": lambda m, y: (y + MAGIC) + -MAGIC,
    "to a fraction": lambda m, y: (y + np.float32(49152)) - np.float32(49152),
    "after a bias": lambda m, y: (y + BIAS + MAGIC) - MAGIC,
    "after a scale": lambda m, y: (y * np.float32(0.1) + MAGIC) - MAGIC,
    "scaled between": lambda m, y: (y + MAGIC) * np.float32(0.5) - MAGIC / 2,
    "floor of a quotient": lambda m, y: m("floor", y / np.float32(41)),
    "comparison": lambda m, y: m("less", y / np.float32(41), np.float32(1)),
    "round": lambda m, y: m("round", (y + BIAS) * np.float32(1e6) + np.float32(0.5)),
}


@pytest.mark.parametrize("name", ROUNDINGS)
def test_fusing_keeps_a_rounding(backend, name):
    got = run(lambda g, x: ROUNDINGS[name](g.apply, x @ np.eye(8)), X)
    expected = ROUNDINGS[name](lambda function, *operands: getattr(np, function)(*operands), X)
    np.testing.assert_array_equal(got, expected)


def test_a_rounded_factor_is_no_part_of_an_activation(isa):
    got = run(lambda g, x: ((x + MAGIC) + -MAGIC) * g.activation(x, "sigmoid"), X)
    np.testing.assert_allclose(got, np.round(X) / (1 + np.exp(-X)), rtol=1e-5, atol=1e-30)


def test_other_arithmetic_is_still_regrouped():
    [row] = matrix_rows(model_of(lambda g, x: (x @ np.eye(8) + BIAS) / 41 - 3, X))
    assert len(row.nodes) == 4


HALVES = (900 + 40 * normal(RNG, 2, 4, 6, 8)).astype(np.float16)


def norm(g, x, axes):
    deviation = x - g.mean(x, axes, keepdims=True)
    return deviation / g.apply("sqrt", g.mean(x * x, axes, keepdims=True))


CHAINS = {
    "norm over two axes": (
        lambda g, x: norm(g, x, (1, 2)),
        lambda x: (
            (x - x.mean((1, 2), keepdims=True)) / np.sqrt((x * x).mean((1, 2), keepdims=True))
        ),
    ),
    "through movement": (
        lambda g, x: g.apply("sqrt", g.concat([g.transpose(x * x), g.transpose(x)])),
        lambda x: np.sqrt(np.concatenate([(x * x).T, x.T])),
    ),
    "sum": (lambda g, x: g.reduce(x, "sum") / 1024, lambda x: x.sum() / 1024),
    "scan": (lambda g, x: g.cumsum(x * 64, 3) / 512, lambda x: np.cumsum(x, 3) / 8),
    "after a product": (
        lambda g, x: g.apply("sqrt", g.mean(x @ np.full((8, 8), 64, np.float16), 3)),
        lambda x: np.sqrt(64 * x.sum(3)),
    ),
    "of constants": (
        lambda g, x: (
            x / g.apply("sqrt", g.apply("power", g.constant(HALVES), 2) + g.constant(HALVES))
        ),
        lambda x: x / np.sqrt(x * x + x),
    ),
    "large constants": (lambda g, x: x * 2.0**50 * 2.0**-52, lambda x: x / 4),
}


@pytest.mark.parametrize("name", CHAINS)
def test_fp16_overflows_only_in_a_result(backend, name):
    build, formula = CHAINS[name]
    got = run(build, HALVES)
    assert got.dtype == np.float16
    np.testing.assert_allclose(got, formula(HALVES.astype(np.float64)), rtol=2.0**-10, atol=1e-6)


def test_an_output_that_overflows_spoils_no_other(backend):
    squares, root = run(lambda g, x: (y := x * x, g.apply("sqrt", y)), HALVES)
    assert np.isinf(squares).all()
    np.testing.assert_array_equal(root, HALVES)


def test_a_product_of_squares(isa):
    got = run(lambda g, x: g.apply("sqrt", (x * x) @ np.eye(8, dtype=np.float16)), HALVES)
    np.testing.assert_array_equal(got, HALVES)


def test_a_cast_to_fp16_rounds(backend):
    got = run(lambda g, x: g.cast(g.cast(x, "float16"), "float32") - x, X)
    np.testing.assert_array_equal(got, X.astype(np.float16) - X)


def test_large_constants_keep_their_value_in_fp16(backend):
    x = np.array([0, 2.0**-14, -1, 65504, np.inf], np.float16)

    def build(g, x):
        return x * 2.0**41, g.minimum(x, 1e20), g.apply("less", x, 1e20), x - 1e30

    product, least, less, difference = run(build, x)
    assert product.tolist() == [0, np.inf, -np.inf, np.inf, np.inf]
    np.testing.assert_array_equal(least, x)
    assert less.tolist() == [True] * 4 + [False]
    assert difference.tolist() == [-np.inf] * 4 + [np.inf]


def test_weights_that_fp16_cannot_hold_keep_their_value(backend):
    x = np.full((1, 2), 2.0**-4, np.float16)
    assert run(lambda g, x: x @ np.array([[1e5], [-4e4]]), x).tolist() == [[3750]]


@pytest.mark.parametrize("fused", [False, True])
def test_a_mask_of_the_lowest_float_works_in_fp16(backend, fused):
    x, mask = normal(RNG, 3, 8, dtype="float16"), np.array([[1, 1, 0], [1, 0, 0], [0, 0, 0]], "f2")

    def build(g, x, mask):
        weights = g.softmax(x @ g.transpose(x) + (1 - mask) * -3.4028235e38)
        return weights @ x if fused else weights

    scores = np.where(mask, x.astype(np.float64) @ x.T.astype(np.float64), -1e30)
    weights = np.exp(scores - scores.max(1, keepdims=True))
    weights /= weights.sum(1, keepdims=True)
    np.testing.assert_allclose(run(build, x, mask), weights @ x if fused else weights, atol=4e-3)


def test_tensors_between_products_stay_fp16(isa):
    w = normal(RNG, 4, 4, 1, 1, dtype="float16")

    def build(g, x):
        y = g.max_pool2d(g.relu(g.conv2d(x, w)), 2)
        return g.conv2d(g.relu(g.conv2d(y, w) + y), w)

    assert {row.storage for row in model_of(build, HALVES).explain()} == {"float16"}
