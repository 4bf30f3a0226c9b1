"""Every microkernel against float64. Operands are rounded as the kernel rounds them, so that only
the FP32 sums are left to bound."""

import functools

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.support import reference
from tests.support.harness import (
    FLUSHED,
    assert_sum,
    at_page_end,
    matrix_rows,
    model_of,
    normal,
    options_for,
    run,
    seeds,
    sizes,
)
from tests.support.reference import wide
from tests.support.values import KINDS, QUIET_REFERENCES, floats, kinds
from tilework.graph.dtypes import BFLOAT16, FLOAT16

pytestmark = QUIET_REFERENCES

PLAIN = {"activation": "relu", "values": ["normal", "normal"], "seed": 0}


def served_depth(microkernel, depth):
    """Paired FP16 weights are only chosen for even depths."""
    paired = microkernel.weight_type == FLOAT16
    return depth + (depth % microkernel.native.format.kr if paired else 0)


@given(
    m=sizes(65),
    k=sizes(257),
    n=sizes(257),
    c_shape=st.sampled_from(["none", "full", "row", "column", "scalar"]),
    constant=st.booleans(),
    trans_b=st.booleans(),
    activation=st.sampled_from(["identity", "relu", "leaky_relu"]),
    values=kinds.flatmap(lambda kind: st.permutations([kind, "normal"])),
    seed=seeds,
)
@example(m=1, k=67, n=801, c_shape="row", constant=True, trans_b=True, **PLAIN)
@example(m=3, k=9, n=800, c_shape="full", constant=True, trans_b=True, **PLAIN)
@example(m=14, k=4500, n=17, c_shape="full", constant=False, trans_b=False, **PLAIN)
def test_gemm(microkernel, m, k, n, c_shape, constant, trans_b, activation, values, seed):
    rng, k = np.random.default_rng(seed), served_depth(microkernel, k)
    a, b = floats(rng, values[0], m, k), floats(rng, values[1], k, n)
    if microkernel.weight_type == FLOAT16:
        a, b = (np.where(np.isfinite(x), np.clip(x, -6e4, 6e4), x) for x in (a, b))
    c = normal(rng, *{"full": (m, n), "row": (n,), "column": (m, 1)}.get(c_shape, ()))
    alpha, beta = 0.75, {"none": 0.0, "row": 1.0}.get(c_shape, -1.5)
    given_b = np.ascontiguousarray(b.T) if trans_b else b

    def build(g, x, fed_b, z):
        weights = given_b if constant else fed_b
        return g.gemm(x, weights, z, alpha, beta, trans_b=trans_b, activation=activation)

    model = model_of(build, a, given_b, c, **options_for(microkernel))
    assert matrix_rows(model)[0].kernel == f"gemm {microkernel}"
    got = model(*map(at_page_end, (a, given_b, c)))
    a, b = wide(a.astype(microkernel.a_type)), wide(b.astype(microkernel.weight_type))
    expected = reference.ACTIVATIONS[activation](alpha * a @ b + beta * wide(c))
    assert_sum(got, expected, (abs(a) + FLUSHED) @ (abs(b) + FLUSHED) + abs(beta * c) + FLUSHED, k)


@pytest.mark.parametrize("values", KINDS)
@pytest.mark.parametrize("m", [1, 37])
def test_each_kind_of_value_stays_in_its_row_or_column(backend, m, values):
    rng = np.random.default_rng(0)
    wild, tame = floats(rng, values, m, 67), normal(rng, 67, 41)
    for a, b in ((wild, tame), (tame.T, wild.T)):
        for got in (run(lambda g, x, y: x @ y, a, b), run(lambda g, x, b=b: x @ b, a)):
            assert_sum(got, wide(a) @ wide(b), abs(wide(a)) @ abs(wide(b)) + FLUSHED, 67)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((2, 3, 7, 10), (10, 9)),
        ((7, 10), (2, 3, 10, 9)),
        ((2, 1, 7, 10), (3, 10, 17)),
        ((10,), (3, 10, 5)),
        ((3, 4, 10), (10,)),
        ((10,), (10,)),
    ],
)
def test_matmul_broadcasts(backend, left, right):
    rng = np.random.default_rng(0)
    a, b = normal(rng, *left), normal(rng, *right)
    for got in (run(lambda g, x, y: x @ y, a, b), run(lambda g, x: x @ b, a)):
        assert_sum(got, np.asarray(wide(a) @ wide(b)), abs(a) @ abs(b), 10)


@pytest.mark.parametrize("m", [1, 2, 50])
def test_results_do_not_depend_on_the_threads(microkernel, m):
    rng = np.random.default_rng(0)
    a, b = normal(rng, m, 300), normal(rng, 300, 333)
    results = [run(lambda g, x: x @ b, a, threads=t, **options_for(microkernel)) for t in (1, 2, 5)]
    for other in results[1:]:
        np.testing.assert_array_equal(results[0], other)


def test_beta_zero_ignores_nan(microkernel):
    a, c = np.ones((7, 8), np.float32), np.full((7, 7), np.nan, np.float32)
    got = run(lambda g, x, z: g.gemm(x, a.T, z, beta=0), a, c, **options_for(microkernel))
    np.testing.assert_array_equal(got, np.full((7, 7), 8))


@pytest.mark.parametrize("m", [1, 13])
def test_the_activation_waits_for_the_whole_sum(microkernel, m):
    a = np.ones((m, 4096), np.float32)
    b = np.repeat([-1, 1], 2048)[:, None] * np.array([1, -1] * 33)
    got = run(lambda g, x: g.gemm(x, b, activation="relu"), a, **options_for(microkernel))
    np.testing.assert_array_equal(got, np.zeros((m, 66)))


@pytest.mark.parametrize("m", [1, 16])
def test_an_empty_depth_gives_the_bias(microkernel, m):
    a, b, bias = np.ones((m, 0), np.float32), np.ones((0, 800), np.float32), np.arange(800)
    for build in (lambda g, x, y: g.gemm(x, y, bias), lambda g, x, y: g.gemm(x, b, bias)):
        got = run(build, a, b, **options_for(microkernel))
        np.testing.assert_array_equal(got, np.tile(bias, (m, 1)))


def ones_among_large_terms(rows):
    """Each row adds up to 1,024. Any partial sum is exact in FP32, but in 16 bits one that holds a
    large term has no room for a one, however the terms are dealt out to lanes or blocks."""
    terms = np.tile(np.repeat(np.float32([1, 4096, -4096]), [1024, 1536, 1536]), (rows, 1))
    return np.random.default_rng(0).permuted(terms, axis=1)


@pytest.mark.parametrize("lanes", [1, 4, 64, 1024])
@pytest.mark.parametrize("narrow", [FLOAT16, BFLOAT16], ids=str)
def test_a_narrow_sum_would_lose_those_ones(narrow, lanes):
    sums = functools.reduce(np.add, ones_among_large_terms(1).astype(narrow).reshape(-1, lanes))
    assert wide(sums).sum() != 1024


@pytest.mark.parametrize("m", [1, 14])
def test_long_sums_are_kept_in_fp32(microkernel, m):
    a = ones_among_large_terms(m)
    got = run(lambda g, x: x @ np.ones((4096, 65)), a, **options_for(microkernel))
    np.testing.assert_array_equal(got, np.full((m, 65), 1024))


def test_long_sums_of_fp16_tensors_are_kept_in_fp32(convolver):
    def build(g, x):
        image, filters = g.reshape(x, (3, 256, 4, 4)), np.ones((5, 256, 4, 4), np.float16)
        convolved = []
        for method in ("gemm", "direct"):
            with g.hints(conv_method=method):
                convolved.append(g.conv2d(image, filters))
        return *convolved, x @ filters.reshape(4096, 5), g.reduce(x, "sum", 1), g.mean(x, 1) * 4096

    for got in run(build, ones_among_large_terms(3).astype(np.float16)):
        np.testing.assert_array_equal(got, 1024)


def test_operands_round_to_nearest_and_keep_nan(microkernel):
    rows, one = np.array([[0.269140877, 0], [0, 0]], np.float32), np.eye(2, 1, dtype=np.float32)
    rows.view(np.uint32)[1, 0] = 0x7F800001
    options = options_for(microkernel)
    as_a = run(lambda g, x: x @ one, rows, **options)[:, 0]
    as_b = run(lambda g, x, y: x @ y, one.T, np.ascontiguousarray(rows.T), **options)[0]
    for got, dtype in ((as_a, microkernel.a_type), (as_b, microkernel.weight_type)):
        assert got[0] == (0.26953125 if dtype == BFLOAT16 else rows[0, 0].astype(dtype))
        assert np.isnan(got[1])


def test_finite_weights_stay_finite(microkernel):
    b = np.array([[-3.4028235e38, 1], [0, 1]], np.float32)
    got = run(
        lambda g, x: x @ b, np.array([[0, 1], [1, 0]], np.float32), **options_for(microkernel)
    )
    assert np.isfinite(got).all()
    assert got[1, 0] <= -65504
