"""Indexing and Python's operators, against NumPy."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, basic_indices

import tilework as tw
from tests.support.harness import matrix_rows, model_of, normal, run


@given(st.data(), array_shapes(max_dims=4, max_side=5), st.booleans())
def test_basic_indexing(data, shape, is_dynamic):
    key = data.draw(basic_indices(shape, allow_newaxis=True))
    x, g = np.arange(np.prod(shape)).reshape(shape), tw.Graph()
    g.output("y", g.input("x", tuple("abcd"[: x.ndim]) if is_dynamic else shape, x.dtype)[key])
    np.testing.assert_array_equal(tw.compile(g)(x), x[key], strict=True)


@pytest.mark.parametrize("key", [np.s_[-9::-1], np.s_[9:-9:-2], np.s_[:-9:-1], np.s_[9:]])
def test_bounds_past_a_dynamic_axis(key):
    g = tw.Graph()
    g.output("y", g.input("x", ("n",), "int64")[key])
    model = tw.compile(g)
    for x in map(np.arange, (0, 4, 9, 12)):
        np.testing.assert_array_equal(model(x), x[key])


@pytest.mark.parametrize("key", [3, (0, 0, 0), [0, 1], True, 0.5, (..., ...), np.s_[::0]])
def test_other_keys_are_refused(key):
    with pytest.raises(tw.ModelError):
        tw.Graph().input("x", (3, 2))[key]


def test_a_position_past_a_dynamic_axis_fails_the_run():
    g = tw.Graph()
    g.output("y", g.input("x", ("n",))[3])
    with pytest.raises(tw.InputError):
        tw.compile(g)(np.zeros(2))


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_arithmetic(dtype):
    def formulas(a, b):
        return [a // b, a % b, -7 // b, a**2, 2 ** (b * b), a < b, a <= 2, 1 > a, a >= b]  # noqa: SIM300

    a, b = np.arange(-7, 8, dtype=dtype)[:, None], np.array([-3, -1, 2, 4], dtype)
    for got, expected in zip(run(lambda g, *x: formulas(*x), a, b), formulas(a, b), strict=True):
        np.testing.assert_allclose(got, expected, 1e-6, strict=True)


def test_floor_division_of_floats_is_not_the_floor_of_a_rounded_quotient():
    a, b = np.float32([1, 6, -1, 0.3]), np.float32([0.1, 0.2, 0.1, 0.1])
    np.testing.assert_array_equal(run(lambda g, a, b: a // b, a, b), a // b)


def test_squeeze_and_log_softmax():
    x = np.float32([[[0, -200, 90]], [[1, 2, 3]]])
    got = run(lambda g, x: g.log_softmax(g.squeeze(x)), x)
    np.testing.assert_allclose(got, torch.from_numpy(x[:, 0]).log_softmax(-1), 1e-6, 1e-6)


def test_precision_is_a_hint_of_one_node():
    x, w = normal(np.random.default_rng(0), 1, 8, 4, 4), np.eye(8)[..., None, None]

    def build(g, x):
        y = g.conv2d(x, w, activation="relu", precision="float16", conv_method="direct")
        return g.conv2d(y, w.astype(np.float16))

    model = model_of(build, x)
    first, second = matrix_rows(model)
    assert ("paired" in first.kernel, first.precision) == (True, "float16")
    assert (second.precision, "precision=" in second.note) == ("float32", True)
    np.testing.assert_allclose(model(x), np.maximum(x, 0), 1e-3, 1e-7, strict=True)
