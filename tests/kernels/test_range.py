"""Values at both ends of their type's range."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import tilework as tw
from tests.support.harness import run

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]


def test_denormals_count_outside_products(isa):
    """There are enough of them for every thread to get some."""
    x = np.resize(np.array([1e-40, 1.4e-45, 1.1e-38], np.float32), 300_000)

    def build(g, x):
        after_a_product = g.reshape(g.reshape(x, (-1, 4)) @ np.zeros((4, 4)), x.shape) + 1
        return g.apply("log", x), x / x, x * 2, g.apply("sqrt", x), g.mean(x), after_a_product

    log, ratio, twice, root, mean, _ = run(build, x)
    np.testing.assert_allclose(log, np.log(x.astype(np.float64)), rtol=3e-7)
    np.testing.assert_array_equal(ratio, 1)
    np.testing.assert_array_equal(twice, x * 2)
    np.testing.assert_array_equal(root, np.sqrt(x))
    np.testing.assert_allclose(mean, x.astype(np.float64).mean(), rtol=1e-5)


def test_exp_goes_down_through_the_denormals(isa):
    x = np.linspace(-110, -80, 301, dtype=np.float32)
    got = run(lambda g, x: g.apply("exp", x), x)
    np.testing.assert_allclose(got, np.exp(x.astype(np.float64)), rtol=5e-7, atol=1.5e-45)


def test_float64_denormals(isa):
    assert run(lambda g, x: g.apply("sqrt", x), np.array([1e-310])) == np.sqrt(1e-310)


@st.composite
def integer_rows(draw):
    limits = np.iinfo(draw(st.sampled_from(INTEGERS)))
    ends = [limits.min, limits.min + 1, 0, 1, limits.max - 1, limits.max]
    values = st.sampled_from(ends) | st.integers(limits.min, limits.max)
    row = draw(st.lists(values, min_size=1, max_size=9))
    return np.array(row * draw(st.sampled_from([1, 70])), limits.dtype)


@given(row=integer_rows())
@example(row=np.full(3, 10**9, np.int32))
@example(row=np.full(16, 200, np.uint8))
@example(row=np.array([2**63 - 1, 2**63 - 1, -2], np.int64))
@example(row=np.array([6, -1, -1], np.int64))
@example(row=np.array([-6, 1, 1], np.int64))
def test_the_mean_of_integers_does_not_wrap(backend, row):
    got = run(lambda g, x: g.mean(x), row)
    assert got.dtype == row.dtype
    assert int(got) == int(Fraction(sum(row.tolist()), len(row)))


@pytest.mark.parametrize("shape", [(1, 37, 3, 2), (2, 3, 150, 300)])
def test_a_mean_does_not_overflow_where_its_sum_would(backend, shape):
    x = np.random.default_rng(0).uniform(2e38, 3e38, shape).astype(np.float32)
    x[0, 0], x[0, 1, 0, 0], x[0, 2, :2] = np.finfo(np.float32).min, np.inf, 1

    def build(g, x):
        return g.mean(x, 3), g.mean(x, 2), g.global_avg_pool(x), g.avg_pool2d(x, (3, 2))

    wide = x.astype(np.float64)
    windows = wide.reshape(*shape[:2], shape[2] // 3, 3, shape[3] // 2, 2)
    means = wide.mean(3), wide.mean(2), wide.mean((2, 3), keepdims=True), windows.mean((3, 5))
    for got, expected in zip(run(build, x), means, strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-5)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16"])
def test_nan_is_quantised_to_the_zero_point(backend, dtype):
    def build(g, x):
        return g.quantize(x, 0.5, 7, dtype), g.quantize(x, [0.5] * 3, [7] * 3, dtype, 0)

    for got in run(build, np.float32([np.nan, -np.nan, 1])):
        assert got.tolist() == [7, 7, 9]


def test_the_mean_of_flags_is_refused():
    with pytest.raises(tw.ModelError, match="cast"):
        run(lambda g, x: g.mean(x), np.ones(3, bool))


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64", "float64", "bool"])
def test_nearest_resizing_keeps_any_value(backend, dtype):
    x = np.random.default_rng(0).integers(0, 2**63, (2, 3, 4, 5)) * (np.arange(5) != 1)
    x = x.astype(dtype)
    got = run(lambda g, x: g.resize(x, (8, 3)), x)
    np.testing.assert_array_equal(got, x.repeat(2, 2)[..., [0, 1, 3]], strict=True)
