"""Spelled-out operators become one step with the same meaning, and near misses stay as they are."""

import itertools
import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tilework as tw
from tests.support import reference
from tests.support.harness import COMPILE_OPTIONS, model_of, normal, seeds
from tilework.graph.builder import core_of
from tilework.graph.layers.operands import arange

RNG = np.random.default_rng(0)
X = normal(RNG, 2, 5, 8)


def ops(model):
    return [row.op for row in model.explain() if row.kernel != "view" and row.nodes]


def erf_gelu(g, x, divisor=2**0.5):
    return x * (g.apply("erf", x / divisor) + 1) * 0.5


def tanh_gelu(g, x):
    return 0.5 * x * (1 + g.apply("tanh", math.sqrt(2 / math.pi) * (x + 0.044715 * (x * x * x))))


@pytest.mark.parametrize(
    ("name", "build"),
    [
        ("gelu", erf_gelu),
        ("gelu", lambda g, x: x * (0.5 * (1 + g.apply("erf", x * 0.5**0.5)))),
        ("gelu_tanh", tanh_gelu),
        ("swish", lambda g, x: g.activation(x, "sigmoid") * x),
        ("mish", lambda g, x: x * g.apply("tanh", g.activation(x, "softplus"))),
        ("hard_swish", lambda g, x: x * g.activation(x + 3, "relu6") / 6),
    ],
)
def test_activations(name, build):
    model = model_of(build, X)
    assert ops(model) == [name]
    np.testing.assert_allclose(model(X), reference.ACTIVATIONS[name](reference.wide(X)), atol=1e-6)


@pytest.mark.parametrize("divisor", [1.4, 1.414])
def test_other_constants_are_no_gelu(divisor):
    model = model_of(lambda g, x: erf_gelu(g, x, divisor), X)
    assert "gelu" not in " ".join(ops(model))
    np.testing.assert_allclose(
        model(X), X * (reference.ACTIVATIONS["erf"](X / divisor) + 1) / 2, atol=1e-6
    )


@pytest.mark.parametrize("centre", [True, False])
@pytest.mark.parametrize("axis", [1, 2])
def test_norms(centre, axis):
    def build(g, x):
        d = x - g.mean(x, axis, True) if centre else x
        return d / g.apply("sqrt", g.mean(d * d, axis, True) + 0.1) * 2

    model = model_of(build, X)
    assert ops(model) == [f"{'layer' if centre else 'rms'}_norm + scale"]
    np.testing.assert_allclose(model(X), 2 * reference.normalized(X, axis, 0.1, centre), atol=2e-6)


def test_a_norm_of_halves_takes_in_its_casts():
    x, scale = (300 * X).astype(np.float16), normal(RNG, 8, dtype="float16")

    def build(g, x):
        wide = g.cast(x, "float32")
        y = wide * (1 / g.apply("sqrt", g.mean(wide * wide, 2, True) + 0.1))
        return scale * g.cast(y, "float16")

    model = model_of(build, x)
    assert ops(model) == ["rms_norm + scale"]
    expected = scale * reference.normalized(x, 2, 0.1, centre=False)
    np.testing.assert_allclose(model(x), expected, rtol=2**-11)


def test_a_product_between_reshapes_takes_in_what_follows():
    w, bias = normal(RNG, 8, 8), normal(RNG, 8)

    def build(g, x):
        return g.relu(g.reshape(g.gemm(g.reshape(x, (-1, 8)), w, bias), x.shape) + x)

    model = model_of(build, X)
    assert ops(model) == ["matmul + bias + residual + relu"]
    np.testing.assert_allclose(model(X), np.maximum(X @ w + bias + X, 0), atol=1e-5)


def test_a_mean_along_another_axis_is_not_the_norms_own():
    def build(g, x):
        d = x - g.mean(x, 1, True)
        return d / g.apply("sqrt", g.mean(d * d, 2, True) + 0.1)

    expected = reference.normalized(X - X.mean(1, keepdims=True), 2, 0.1, centre=False)
    np.testing.assert_allclose(model_of(build, X)(X), expected, atol=2e-6)


@pytest.mark.parametrize("guard", [None, "nan", "mask"])
@pytest.mark.parametrize("exposed", [False, True])
def test_attention_keeps_the_meaning_of_a_masked_row(guard, exposed):
    mask = np.where(RNG.random((5, 5)) < 0.3, -np.inf, 0).astype(np.float32)
    mask[:, 0], mask[3] = 0, -np.inf

    def build(g, x, mask):
        p = g.softmax(x @ g.transpose(x, (0, 2, 1)) / 8**0.5 + mask)
        if guard == "nan":
            p = g.where(g.apply("not_equal", p, p), 0, p)
        if guard == "mask":
            p = g.where(g.apply("equal", g.reduce(mask, "maximum", 1, True), -np.inf), 0, p)
        return p @ x, p if exposed else x

    model, expected = model_of(build, X, mask), reference.attention(X, X, X, mask)
    assert (ops(model) == ["attention"]) != exposed
    expected[:, 3] = 0 if guard else np.nan
    np.testing.assert_allclose(model(X, mask)[0], expected, atol=2e-6)


def test_a_mask_is_not_expanded_to_the_square():
    def build(g, x, keep):
        square = g.expand(g.reshape(keep, (2, 1, 5)), (2, 5, 5))
        return g.attention(x, x, x, (1 - g.cast(square, "float32")) * -1e30)

    keep = np.array([[1, 1, 1, 0, 0], [1, 0, 1, 1, 1]])
    model = model_of(build, X, keep)
    assert "expand" not in ops(model)
    np.testing.assert_allclose(
        model(X, keep), reference.attention(X, X, X, keep[:, None] == 1), atol=2e-6
    )


def test_a_mask_may_stretch_one_query():
    g = tw.Graph()
    q, mask = g.input("q", ("s", 8)), g.input("mask", ("r", 5))
    g.output("y", g.softmax(q @ X[0].T / 8**0.5 + mask) @ X[1])
    inputs = normal(RNG, 1, 8), normal(RNG, 3, 5)
    expected = reference.attention(inputs[0], *X, inputs[1])
    np.testing.assert_allclose(tw.compile(g)(*inputs), expected, atol=2e-6)


def test_a_mask_may_be_expanded_to_sizes_of_another_name():
    g = tw.Graph()
    q, mask, rows = g.input("q", ("s", 8)), g.input("mask", (5,)), g.input("rows", ("r",))
    square = g.expand(mask, (*rows.shape, 5))
    g.output("y", g.softmax(q @ X[0].T / 8**0.5 + square) @ X[1])
    model = tw.compile(g)
    assert "attention" in ops(model)
    for queries in (1, 3):
        q, mask = normal(RNG, queries, 8), normal(RNG, 5)
        expected = reference.attention(q, *X, np.tile(mask, (3, 1)))
        np.testing.assert_allclose(model(q, mask, np.zeros(3)), expected, atol=2e-6)


def test_two_masks_become_one():
    bias, mask = normal(RNG, 5, 5), normal(RNG, 2, 1, 5)

    def build(g, x, mask):
        return g.softmax(mask + (x @ g.transpose(x, (0, 2, 1)) / 8**0.5 + bias)) @ x

    model = model_of(build, X, mask)
    assert ops(model) == ["add", "attention"]
    np.testing.assert_allclose(model(X, mask), reference.attention(X, X, X, bias + mask), atol=2e-6)


def notes(model):
    return [row.note for row in model.explain() if row.note]


class NumPy:
    """Runs what builds a graph."""

    where, transpose, reshape, expand = map(
        staticmethod, (np.where, np.transpose, np.reshape, np.broadcast_to)
    )
    cast = staticmethod(lambda x, dtype: x)
    softmax = staticmethod(lambda x, axis=-1: reference.softmax(x, axis))
    activation = staticmethod(lambda x, name: reference.ACTIVATIONS[name](x))


# What models do to the scores s, with a bias, a mask of booleans and a factor for each head.
SCORINGS = [
    lambda g, s, bias, keep, factor: s + bias,
    lambda g, s, bias, keep, factor: s - bias,
    lambda g, s, bias, keep, factor: s / 3,
    lambda g, s, bias, keep, factor: factor * s,
    lambda g, s, bias, keep, factor: g.where(keep, s, -7.0),
    lambda g, s, bias, keep, factor: g.where(g.transpose(keep, (0, 1, 3, 2)), bias, s),
]


@given(st.lists(st.sampled_from(SCORINGS), max_size=4), st.booleans(), seeds)
def test_attention_with_any_scales_and_masks(scorings, joined, seed):
    def build(g, q, k, v, *terms):
        if joined:
            q, k, v = (g.reshape(x, (6, 5, 4)) for x in (q, k, v))
            s = g.reshape(q @ g.transpose(k, (0, 2, 1)), (2, 3, 5, 5))
        else:
            s = q @ g.transpose(k, (0, 1, 3, 2))
        for scoring in scorings:
            s = scoring(g, s, *terms)
        return g.reshape(g.softmax(s), (*v.shape[:-1], 5)) @ v

    rng = np.random.default_rng(seed)
    terms = normal(rng, 3, 5, 5), rng.random((2, 1, 5, 5)) < 0.5, normal(rng, 3, 1, 1)
    arrays = *normal(rng, 3, 2, 3, 5, 4), *terms
    model = model_of(build, *arrays)
    assert "attention" in ops(model)
    np.testing.assert_allclose(model(*arrays), build(NumPy, *arrays), atol=1e-4)


def test_a_mask_for_each_window_of_an_image():
    def build(g, x, mask):
        scores = g.reshape(x @ g.transpose(x, (0, 1, 3, 2)), (2, 4, 3, 5, 5)) + mask
        return g.softmax(g.reshape(scores, (8, 3, 5, 5))) @ x

    arrays = normal(RNG, 8, 3, 5, 4), normal(RNG, 4, 1, 5, 5)
    model = model_of(build, *arrays)
    assert ops(model) == ["attention"]
    np.testing.assert_allclose(model(*arrays), build(NumPy, *arrays), atol=1e-5)


@pytest.mark.parametrize("fill", [-1e4, np.finfo(np.float32).min])
def test_a_replaced_score_leaves_no_trace(backend, fill):
    def build(g, q, k, keep):
        return g.softmax(g.where(keep, q @ g.transpose(k, (0, 2, 1)), fill)) @ q

    k, keep = X.copy(), np.tri(5, k=-1, dtype=bool)
    k[:, 4] = np.nan
    model = model_of(build, X, k, keep)
    assert "attention" in ops(model)
    assert len({row.target for row in model.explain()}) == 1
    np.testing.assert_allclose(model(X, k, keep), build(NumPy, X, k, keep), atol=2e-6)


def test_keys_and_values_broadcast_against_each_other(backend):
    g = tw.Graph()
    q, k, v = (g.input(name, (f"{name}_heads", 5, 8)) for name in "qkv")
    g.output("y", g.softmax(q @ g.transpose(k, (0, 2, 1)) / 8**0.5) @ v)
    model = tw.compile(g, **COMPILE_OPTIONS)
    assert ops(model) == ["attention"]
    for heads in itertools.product([1, 2], repeat=3):
        arrays = [normal(RNG, n, 5, 8) for n in heads]
        np.testing.assert_allclose(model(*arrays), reference.attention(*arrays), atol=2e-6)


def test_a_softmax_in_fp32_between_products_in_fp16():
    def build(g, x):
        scores = g.cast(x @ g.transpose(x, (0, 2, 1)), "float32") / 8**0.5
        return g.cast(g.softmax(scores), "float16") @ x

    x = X.astype(np.float16)
    model = model_of(build, x)
    assert ops(model) == ["attention"]
    np.testing.assert_allclose(model(x), reference.attention(x, x, x), atol=3e-3)


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (lambda g, s, x: g.softmax(s, 1) @ x, "not along the keys"),
        (lambda g, s, x: g.softmax(g.activation(s, "tanh")) @ x, "tanh .* and the softmax"),
        (lambda g, s, x: g.softmax(s * np.arange(5.0)) @ x, "each key's score"),
        (lambda g, s, x: (g.softmax(s) * 2) @ x, "multiply .* and the second product"),
        (lambda g, s, x: g.softmax(s) @ x + s @ x, "the scores have another use"),
        (lambda g, s, x: (p := g.softmax(s)) @ x + p @ (x * x), "weights have another use"),
        (lambda g, s, x: g.transpose(x, (0, 2, 1)) @ g.softmax(s), "right operand"),
        (lambda g, s, x: g.softmax(s) @ np.ones((5, 4000)), "constants"),
    ],
)
def test_attention_that_stays_apart_says_why(build, reason):
    def whole(g, x):
        return build(g, x @ g.transpose(x, (0, 2, 1)), x)

    model = model_of(whole, X)
    [note] = notes(model)
    assert re.match(f"attention not fused: .*{reason}", note)
    np.testing.assert_allclose(model(X), whole(NumPy, X), rtol=1e-4, atol=1e-4)


def test_a_norm_that_stays_apart_says_why():
    model = model_of(lambda g, x: x / g.apply("sqrt", g.mean(x * x, (1, 2), True) + 0.1), X)
    assert notes(model) == ["norm not fused: its mean is not along one axis that it keeps"]


@pytest.mark.parametrize("bound", [0, 1])
def test_positions_are_known_to_be_at_least_their_start(bound):
    g = tw.Graph()
    positions = arange(core_of(g), g.input("x", ("n",)).shape[0])
    g.output("y", g.apply("greater_equal", g.reshape(positions, ("n", 1)), bound))
    model = tw.compile(g)
    assert ("range" in ops(model)) == (bound == 1)
    assert model(np.zeros(3)).tolist() == [[bound == 0], [True], [True]]


def test_log_softmax_keeps_a_probability_near_one():
    def build(g, x):
        shifted = x - g.reduce(x, "maximum", 1, True)
        return shifted - g.apply("log", g.reduce(g.apply("exp", shifted), "sum", 1, True))

    x = np.array([[0, -30, -np.inf], [5, 5, 5]], np.float32)
    expected = [[-math.exp(-30), -30, -np.inf], [-math.log(3)] * 3]
    np.testing.assert_allclose(model_of(build, x)(x), expected, rtol=1e-6)
