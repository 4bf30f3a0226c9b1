"""Sorting and scattering on the device, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tilework as tw
from tests.support.harness import model_of, seeds
from tests.support.networks import model_from

pytestmark = pytest.mark.opencl
COMBINE = {"none": lambda x, y: y, "add": np.add, "max": np.maximum}


def on_device(model):
    assert {row.target for row in model.explain()} == {"opencl"}
    return model


def compiled(operator, *arrays):
    x, i, u = (f"[{','.join(map(str, array.shape))}]" for array in arrays)
    text = f"g (float{x} x, int64{i} i, float{u} u) => (float[] y) {{ y = {operator}(x, i, u) }}"
    return on_device(tw.compile(model_from(text, 18), target="opencl"))


@pytest.mark.parametrize(("length", "k"), [(1, 1), (8, 8), (9, 3), (65, 64), (700, 1), (700, 90)])
@pytest.mark.parametrize("axis", [0, 2])
def test_the_best_survive_every_round(length, k, axis):
    x = np.random.default_rng(0).integers(-9, 9, (length, 2, 3)).swapaxes(0, axis).astype("f4")
    model = model_of(lambda g, x: (*g.top_k(x, k, axis), g.argmin(g.transpose(x), 2 - axis)), x)
    values, positions, least = on_device(model)(x)
    np.testing.assert_array_equal(positions, np.argsort(-x, axis, "stable").take(range(k), axis))
    np.testing.assert_array_equal(values, np.take_along_axis(x, positions, axis))
    np.testing.assert_array_equal(least, x.argmin(axis).T)


def test_the_last_of_equals_may_win():
    text = "g (float[2,9] x) => (int64[] y) { y = ArgMax<axis = 1, select_last_index = 1>(x) }"
    model = on_device(tw.compile(model_from(text, 18), target="opencl"))
    assert model(np.float32([[1] * 9, [2, 2] + [0] * 7])).tolist() == [[8], [1]]


@settings(max_examples=4)
@given(st.sampled_from(list(COMBINE)), st.integers(0, 2), st.sampled_from([0, 1, 70]), seeds)
def test_elements_that_meet_are_applied_in_order(reduction, axis, count, seed):
    rng, shape = np.random.default_rng(seed), [2, 3, 4]
    x, shape[axis] = rng.standard_normal((3, 3, 4), "f4"), count
    indices, updates = rng.integers(-3, 3, shape), rng.standard_normal(shape, "f4")
    expected = x.copy()
    for item in np.ndindex(*shape):
        to = (*item[:axis], indices[item], *item[axis + 1 :])
        expected[to] = COMBINE[reduction](expected[to], updates[item])
    operator = f'ScatterElements<axis = {axis}, reduction = "{reduction}">'
    got = compiled(operator, x, indices, updates)(x, indices, updates)
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("batches", [(), (5, 4)])
def test_slices_are_scattered_by_tuples(batches):
    rng = np.random.default_rng(0)
    x, updates = rng.standard_normal((3, 2, 6), "f4"), rng.standard_normal((*batches, 6), "f4")
    indices, expected = rng.integers(-2, 2, (*batches, 2)), x.copy()
    np.add.at(expected, tuple(np.moveaxis(indices, -1, 0)), updates)
    model = compiled('ScatterND<reduction = "add">', x, indices, updates)
    with pytest.raises(tw.InputError, match="index is out of range"):
        model(x, np.full_like(indices, 7), updates)
    np.testing.assert_array_equal(model(x, indices, updates), expected)
