"""Unique, against NumPy."""

import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import tilework as tw
from tests.support.networks import model_from

VALUES = {
    "float": ("float32", [-1.5, -0.0, 0.0, 2.0, np.inf]),
    "int64": ("int64", [-(2**63), -1, 2**63 - 2, 2**63 - 1]),
    "bool": ("bool", [False, True]),
}


@functools.cache
def unique(kind, axis, in_order):
    where = "" if axis is None else f", axis = {axis}"
    return tw.compile(
        model_from(f"""g ({kind}[A, B, C] x) => ({kind}[] y, int64[] i, int64[] j, int64[] n)
        {{ y, i, j, n = Unique<sorted = {in_order}{where}>(x) }}""")
    )


@pytest.mark.parametrize(
    ("kind", "axis", "in_order"),
    [("float", None, 1), ("int64", None, 0), ("bool", 0, 1), ("float", -2, 0)],
)
@given(data=st.data())
def test_unique(kind, axis, in_order, data):
    dtype, values = VALUES[kind]
    shapes = array_shapes(min_dims=3, max_dims=3, max_side=3)
    x = data.draw(arrays(dtype, shapes, elements=st.sampled_from(values), fill=st.nothing()))
    _, first, inverse, counts = np.unique(x, True, True, True, axis)
    moved = np.arange(len(first)) if in_order else np.argsort(first)
    expected = np.take(x, first[moved], axis), first[moved], np.argsort(moved)[inverse.ravel()]
    for got, right in zip(unique(kind, axis, in_order)(x), (*expected, counts[moved]), strict=True):
        np.testing.assert_array_equal(got, right, strict=True)


def test_nothing_and_nans():
    model = unique("float", None, 1)
    assert [y.shape for y in model(np.zeros((0, 2, 2), "f"))] == [(0,)] * 4
    y, _, _, counts = model(np.array([[[np.nan, 1, np.nan]]], "f"))
    np.testing.assert_array_equal(y, [1, np.nan])
    assert counts.tolist() == [1, 2]
