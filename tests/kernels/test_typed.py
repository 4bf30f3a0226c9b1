"""The kernels for any type of element, against NumPy."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tilework as tw
from tests.support.harness import FLUSHES_HALVES, assert_within, model_of, run, seeds, sizes
from tests.support.values import KINDS, QUIET_REFERENCES, floats, integers

pytestmark = QUIET_REFERENCES

INTEGERS = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
FLOATS = ["float32", "float64"] + ["float16"] * (not FLUSHES_HALVES)
any_types = st.sampled_from([*INTEGERS, *FLOATS, "bool"])
shapes = st.lists(sizes(19), min_size=1, max_size=3).map(tuple)


def values(rng, shape, dtype):
    if dtype in FLOATS:
        return floats(rng, rng.choice(KINDS), *shape, dtype=dtype) * 4
    return rng.random(shape) < 0.5 if dtype == "bool" else integers(rng, *shape, dtype=dtype)


def assert_same(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)


EXACT = ["add", "subtract", "multiply", "maximum", "minimum", "remainder", "fmod"]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
BITS = ["bitwise_and", "bitwise_or", "bitwise_xor", "left_shift", "right_shift"]


@given(
    shape=shapes,
    dtype=st.sampled_from(INTEGERS),
    name=st.sampled_from(EXACT + COMPARISONS + BITS),
    seed=seeds,
)
def test_integers_wrap_as_in_numpy(backend, shape, dtype, name, seed):
    rng = np.random.default_rng(seed)
    a, b = values(rng, shape, dtype), values(rng, shape[rng.integers(2) :] or (1,), dtype)
    with np.errstate(all="ignore"):
        assert_same(run(lambda g, a, b: g.apply(name, a, b), a, b), getattr(np, name)(a, b))


def test_integer_division_truncates_and_never_traps(backend):
    a = np.array([7, -7, 7, -7, 5, -(2**63), 2**62 + 1])
    b = np.array([2, 2, -2, -2, 0, -1, 1])
    assert run(lambda g, a, b: g.div(a, b), a, b).tolist() == [3, -3, -3, 3, 0, -(2**63), 2**62 + 1]


@given(shape=shapes, dtype=st.sampled_from(INTEGERS), seed=seeds)
def test_quotients_and_means_of_integers_are_exact(backend, shape, dtype, seed):
    rng = np.random.default_rng(seed)
    a, b, axis = values(rng, shape, dtype), values(rng, shape, dtype), int(rng.integers(len(shape)))
    b[(b == 0) | (b.astype(object) == -1)] = 3
    truncated = np.frompyfunc(lambda n, d: int(Fraction(n, d)), 2, 1)
    quotient, mean = run(lambda g, a, b: (g.div(a, b), g.mean(a, axis, True)), a, b)
    assert_same(quotient, truncated(a.astype(object), b.astype(object)).astype(dtype))
    total = a.astype(object).sum(axis, keepdims=True)
    assert_same(mean, truncated(total, shape[axis]).astype(dtype))


@given(shape=shapes, dtype=st.sampled_from(FLOATS), seed=seeds)
def test_exact_functions_of_each_kind_of_float(backend, shape, dtype, seed):
    rng = np.random.default_rng(seed)
    a, b = values(rng, shape, dtype), values(rng, shape, dtype)
    calls = dict.fromkeys((*COMPARISONS, "maximum", "minimum", "fmod", "remainder"), 2)
    calls |= dict.fromkeys(["floor", "ceil", "round", "sign", "negative", "abs"], 1)

    def build(g, *x):
        extremes = [g.reduce(x[0], name, -1) for name in ("maximum", "minimum")]
        return [*extremes, *(g.apply(name, *x[:count]) for name, count in calls.items())]

    expected = [a.max(-1), a.min(-1), *(getattr(np, n)(*(a, b)[:c]) for n, c in calls.items())]
    for name, got, wanted in zip(["max", "min", *calls], run(build, a, b), expected, strict=True):
        np.testing.assert_array_equal(got, np.asarray(wanted), name, strict=True)


@pytest.mark.parametrize(
    "names",
    [("floor", "ceil", "round", "sign", "negative"), ("sin", "cos", "atan", "asinh", "expm1")],
    ids=["exact", "library"],
)
def test_functions_of_floats(backend, names):
    x = np.r_[np.arange(-600, 601) / 40, np.nan, np.inf, -np.inf, 1e-40, -1e-40, 1e8].astype(
        np.float32
    )
    for name, got in zip(names, run(lambda g, x: [g.apply(n, x) for n in names], x), strict=True):
        expected = getattr(np, name.replace("asin", "arcsin").replace("atan", "arctan"))(
            x.astype("f8")
        )
        assert_within(got, expected, 5e-7 * abs(expected) + 1e-9)


@given(shape=shapes, source=any_types, to=any_types, seed=seeds)
def test_cast_and_where(backend, shape, source, to, seed):
    rng = np.random.default_rng(seed)
    x, other, flags = (
        values(rng, shape, source),
        values(rng, (), to),
        values(rng, shape[-1:], "bool"),
    )
    if source in FLOATS and to in INTEGERS:  # Out of range, the result is not defined.
        x = np.nan_to_num(x).clip(np.iinfo(to).min and -127, 127)
    with np.errstate(over="ignore"):
        expected = np.where(flags, x.astype(to), other).T
    other = np.asarray(other)
    assert_same(
        run(lambda g, x, y, c: g.transpose(g.where(c, g.cast(x, to), y)), x, other, flags), expected
    )


@given(shape=shapes, dtype=any_types, seed=seeds)
def test_gather(backend, shape, dtype, seed):
    rng = np.random.default_rng(seed)
    x, axis = values(rng, shape, dtype), int(rng.integers(len(shape)))
    indices = rng.integers(-shape[axis], shape[axis], (3, 5)[rng.integers(3) :], np.int32)
    assert_same(run(lambda g, x, i: g.gather(x, i, axis), x, indices), np.take(x, indices, axis))


@pytest.mark.parametrize("index", [3, -4, 2**32, -(2**63)])
def test_an_index_out_of_range_fails_only_that_run(backend, index):
    table, indices = np.eye(3, dtype=np.float32), np.array([0, 2])
    model = model_of(lambda g, i: g.gather(table, i, name="embedding"), indices)
    with pytest.raises(tw.InputError, match=r"'embedding'.*out of range"):
        model([1, index])
    assert_same(model(indices), table[indices])


@given(shape=shapes, dtype=st.sampled_from(["int8", "int64", "uint32"]), seed=seeds)
def test_scans_and_reductions_of_integers(backend, shape, dtype, seed):
    rng = np.random.default_rng(seed)
    x, axis = values(rng, shape, dtype), int(rng.integers(len(shape)))

    def build(g, x):
        return g.cumsum(x, axis), g.reduce(x, "product", axis, True), g.reduce(x, "maximum")

    expected = x.cumsum(axis, dtype), x.prod(axis, dtype, keepdims=True), np.asarray(x.max())
    for got, wanted in zip(run(build, x), expected, strict=True):
        assert_same(got, wanted)


@given(shape=shapes, dtype=st.sampled_from(["float32", "int8", "uint64"]), seed=seeds)
def test_the_first_of_equals_ranks_first(backend, shape, dtype, seed):
    rng = np.random.default_rng(seed)
    x, axis = values(rng, shape, dtype).round(), int(rng.integers(len(shape)))
    k = int(rng.integers(shape[axis] + 1))
    least, places, best = run(lambda g, x: (*g.top_k(x, k, axis, False), g.argmax(x, axis)), x)
    assert_same(places, np.argsort(x, axis, kind="stable").take(range(k), axis))
    assert_same(least, np.take_along_axis(x, places, axis))
    assert_same(best, np.asarray(x.argmax(axis)))


@given(
    shape=st.tuples(sizes(150), sizes(70)),
    dtype=st.sampled_from(["float32", "float16"]),
    axis=st.integers(0, 1),
    seed=seeds,
)
def test_the_extremes_of_many_rows(isa, shape, dtype, axis, seed):
    rng = np.random.default_rng(seed)
    few = np.array([-np.inf, -2, -1, -0.0, 0, 1, 2, np.inf, np.nan], dtype)
    x = rng.choice(rng.choice(few, 4), shape)
    most, least, first = run(
        lambda g, x: (g.argmax(x, axis), g.argmin(x, axis), g.top_k(x, 1, axis, False)[1]), x
    )
    assert_same(most, x.argmax(axis))
    assert_same(least, x.argmin(axis))
    assert_same(first, np.argsort(x, axis, kind="stable").take([0], axis))


def test_a_nan_is_both_extremes_but_sorts_last(backend):
    x = np.array([[2, np.nan, 1, np.nan], [2, -np.inf, np.inf, 1]], np.float32)
    least, most, order = run(
        lambda g, x: (g.argmin(x, 1), g.argmax(x, 1), g.top_k(x, 4, 1, False)[1]), x
    )
    assert (least.tolist(), most.tolist()) == ([1, 1], [1, 2])
    assert order.tolist() == [[2, 0, 1, 3], [1, 3, 0, 2]]


def test_quantize_rounds_ties_to_even_and_saturates(backend):
    x = np.array([2.5, 2.6, 5.5, 5.9, 62.5, -3, 999], np.float32)

    def build(g, x):
        return g.quantize(x, 1), g.dequantize(g.quantize(x, 2, -1, "int8"), 2, -1)

    steps, restored = run(build, x)
    assert_same(steps, np.array([2, 3, 6, 6, 62, 0, 255], np.uint8))
    assert restored.tolist() == [2, 2, 6, 6, 62, -4, 256]


@pytest.mark.parametrize("dtype", ["float16", "float32", "int8"])
@pytest.mark.parametrize("constant", [False, True], ids=["fed", "folded"])
def test_one_step_gives_results_of_two_types(backend, dtype, constant):
    x = np.random.default_rng(0).permutation(60).reshape(3, 5, 4).astype(dtype)

    def build(g, fed):
        source = g.constant(x, dtype=dtype) if constant else fed
        values, positions = g.top_k(g.transpose(source + source), 2, axis=1)
        return values + g.cast(positions, dtype), positions, g.top_k(source, 1, axis=0)[0]

    doubled = (x + x).T
    positions = np.argsort(-doubled, 1)[:, :2]
    mixed = np.take_along_axis(doubled, positions, 1) + positions.astype(dtype)
    for got, wanted in zip(run(build, x), (mixed, positions, x.max(0)[None]), strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)
