"""Gathers, scatters and what is built on them, against NumPy."""

import math
from fractions import Fraction

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tilework as tw
from tests.support.harness import COMPILE_OPTIONS, at_page_end, normal, seeds
from tests.support.networks import model_from

RNG = np.random.default_rng(0)
TYPES = ["float32", "float64", "float16", "int8", "int32", "int64"]
COMBINE = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}
shapes = st.permutations([2, 9, 600]).flatmap(lambda sizes: st.sampled_from([sizes, sizes[:2]]))


def run(operator, *arrays):
    """Every size is dynamic."""
    names = [f"x{i}" for i in range(len(arrays))]
    model = model_from(f"g () => (float[] y) {{ y = {operator}({', '.join(names)}) }}", 29)
    for name, x in zip(names, arrays, strict=True):
        code = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, code, [None] * x.ndim))
    return tw.compile(model, **COMPILE_OPTIONS)(*map(at_page_end, arrays))


@settings(max_examples=20)
@given(shapes, st.sampled_from(TYPES), st.sampled_from(list(COMBINE)), seeds)
def test_elements(shape, dtype, reduction, seed):
    rng = np.random.default_rng(seed)
    axis = rng.integers(len(shape))
    x = rng.integers(-3, 4, shape).astype(dtype)
    indices = rng.integers(-shape[axis], shape[axis], shape)
    got = run(f"GatherElements<axis = {axis}>", x, indices)
    np.testing.assert_array_equal(got, np.take_along_axis(x, indices, axis), strict=True)

    positions, updates = list(np.indices(shape)), rng.integers(-2, 3, shape).astype(dtype)
    positions[axis], expected = indices, x.copy()
    COMBINE[reduction].at(expected, tuple(positions), updates)
    got = run(f'ScatterElements<axis = {axis}, reduction = "{reduction}">', x, indices, updates)
    np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize("rest", [(), (3,), (20,)])
def test_tuples(rest):
    x, indices = normal(RNG, 30, 40, *rest), np.argwhere(RNG.random((30, 40)) < 0.6) - [30, 0]
    taken = run("GatherND", x, indices)
    np.testing.assert_array_equal(taken, x[tuple(indices.T)])
    expected = np.zeros_like(x)
    expected[tuple(indices.T)] = taken
    np.testing.assert_array_equal(run("ScatterND", np.zeros_like(x), indices, taken), expected)


@pytest.mark.parametrize("index", [5, -6, 2**63 - 1, -(2**63), -(2**63) + 4, 2**32])
def test_an_index_out_of_range_is_named(index):
    indices = np.zeros((3, 700), np.int64)
    indices[2, 601] = index
    with pytest.raises(tw.InputError, match="index is out of range"):
        run("GatherElements<axis = 1>", normal(RNG, 3, 5), indices)


@pytest.mark.parametrize("dtype", ["float16", "float64", "int8", "int64", "uint64"])
def test_a_mean_does_not_overflow(dtype):
    is_float = np.dtype(dtype).kind == "f"
    limits = np.finfo(dtype) if is_float else np.iinfo(dtype)
    values = np.array([limits.max, limits.min // 2, limits.max - 1, limits.min, 5, 2], dtype)
    x, updates, indices = values[:4], values[[2, 2, 4, 3, 5, 3]], np.array([0, 0, 0, 1, 1, 3])
    terms = [[x[i].item(), *updates[indices == i].tolist()] for i in range(4)]
    means = [sum(map(Fraction, each)) / len(each) for each in terms]
    got = run('ScatterElements<reduction = "mean">', x, indices, updates)
    if is_float:
        np.testing.assert_allclose(got, list(map(float, means)), 1e-3)
    else:
        assert got.tolist() == list(map(math.floor, means))


def test_sequences_are_reversed_up_to_their_lengths(backend):
    x, lengths = normal(RNG, 4, 3, 10), np.array([4, 0, 2])
    expected = x.copy()
    for batch, length in enumerate(lengths):
        expected[:length, batch] = x[:length, batch][::-1]
    np.testing.assert_array_equal(run("ReverseSequence", x, lengths), expected)
    for faulty in ([5, 0, 2], [4, -1, 2], [4]):
        with pytest.raises(tw.InputError):
            run("ReverseSequence", x, np.array(faulty))


def test_a_cache_wraps_round_only_if_it_is_circular():
    arrays = np.zeros((2, 1, 4, 1)), np.arange(1.0, 5).reshape(2, 1, 2, 1), np.array([1, 3])
    got = run('TensorScatter<mode = "circular">', *arrays)
    assert got.squeeze().tolist() == [[0, 1, 2, 0], [4, 0, 0, 3]]
    with pytest.raises(tw.InputError, match="index is out of range"):
        run("TensorScatter", *arrays)
    with pytest.raises(tw.InputError, match="index"):
        run("TensorScatter", *arrays[:2], np.array([-1, 0]))


@pytest.mark.parametrize("order", [0, 1, 6])
def test_determinants(order):
    x = normal(RNG, 2, 3, order, order)
    x[0, 0], x[0, 1, :, :1] = np.eye(order)[::-1], 0
    np.testing.assert_allclose(run("Det", x), np.linalg.det(x.astype(np.float64)), 1e-6)


@pytest.mark.parametrize("bits", [16, 32])
def test_a_bit_cast_keeps_every_bit(backend, bits):
    x = np.arange(2**16, dtype=f"uint{bits}") * (2**16 + 1 if bits == 32 else 1)
    floats = run(f"BitCast<to = {10 if bits == 16 else 1}>", x)
    assert (floats.dtype, floats.tobytes()) == (f"float{bits}", x.tobytes())


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("function", ["Max", "Min"])
def test_the_last_of_equal_extremes(backend, function, axis):
    x = RNG.choice(np.float32([-np.inf, -1, -0.0, 0]), (70, 37))
    got = run(f"Arg{function}<axis = {axis}, keepdims = 0, select_last_index = 1>", x)
    from_the_end = getattr(np, f"arg{function.lower()}")(np.flip(x, axis), axis)
    np.testing.assert_array_equal(got, x.shape[axis] - 1 - from_the_end)
