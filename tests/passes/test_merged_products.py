"""Products of one input become one, are read where they lie, and keep their meaning."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tilework as tw
from tests.support import reference
from tests.support.block_weights import random_weights
from tests.support.harness import matrix_rows, model_of, normal, options_for, seeds, sizes
from tests.support.reference import wide
from tilework.graph.block_weights import GGUF_SCHEMES

RNG = np.random.default_rng(0)
X = normal(RNG, 2, 5, 32)


def steps(model):
    return [row.op for row in model.explain() if row.kernel != "view" and row.nodes]


def projections(rng, *widths, depth=32):
    return [normal(rng, width, depth) / np.float32(depth**0.5) for width in widths]


def heads(g, x):
    return g.transpose(g.reshape(x, (*x.shape[:2], x.shape[2] // 8, 8)), (0, 2, 1, 3))


def attended(q, k, v):
    q, k, v = (x.reshape(*x.shape[:2], -1, 8).swapaxes(1, 2) for x in (q, k, v))
    return reference.attention(q, *(np.repeat(x, q.shape[1] // x.shape[1], 1) for x in (k, v)))


def self_attention(g, x, weights, **options):
    parts = (
        g.fully_connected(x, w, name=name, **options.get(name, {}))
        for name, w in zip("qkv", weights, strict=True)
    )
    return g.attention(*(heads(g, part) for part in parts))


@pytest.mark.parametrize("rows", [1, 19])
def test_queries_keys_and_values_are_one_product(backend, rows):
    """Only some have a bias or a scale, and one has its weights the other way round."""
    x, (wq, wk, wv), bias = normal(RNG, 2, rows, 32), projections(RNG, 32, 16, 16), normal(RNG, 16)

    def build(g, x):
        q = g.fully_connected(x, wq, name="q") * np.linspace(1, 2, 32)
        k, v = g.matmul(x, wk.T, name="k"), g.fully_connected(x, wv, bias, name="v")
        return g.attention(*(heads(g, part) for part in (q, k, v)))

    model = model_of(build, x)
    assert steps(model) == ["matmul + scale + bias", "attention"]
    assert set("qkv") <= set(matrix_rows(model)[0].nodes)
    expected = attended(wide(x) @ wq.T * np.linspace(1, 2, 32), wide(x) @ wk.T, x @ wv.T + bias)
    np.testing.assert_allclose(model(x), expected, atol=1e-5)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))(x), model(x))


def test_a_product_with_other_hints_stays_apart():
    weights = projections(RNG, 16, 16, 16)
    model = model_of(lambda g, x: self_attention(g, x, weights, k={"fast_math": True}), X)
    assert sorted(row.nodes for row in matrix_rows(model)) == [("k",), ("q", "v")]


def test_only_weights_of_one_scheme_merge():
    weights, floats = zip(
        *(random_weights(GGUF_SCHEMES[name], 16, 32) for name in ("Q4_0", "Q4_0", "Q8_0")),
        strict=True,
    )
    model = model_of(lambda g, x: self_attention(g, x, weights), X)
    assert [row.nodes for row in matrix_rows(model)] == [("q", "k"), ("v",)]
    alone = model_of(lambda g, x: [g.fully_connected(x, w) for w in weights], X)
    np.testing.assert_allclose(
        model(X), attended(*map(wide, alone(X))), atol=1e-4 * abs(floats[2]).max() * 32
    )


def test_products_whose_readers_would_need_a_copy_stay_apart():
    a, b = projections(RNG, 16, 16)
    model = model_of(lambda g, x: [g.softmax(g.fully_connected(x, w)) for w in (a, b)], X)
    assert steps(model) == ["matmul", "softmax"] * 2


@pytest.mark.parametrize("also_alone", [False, True])
def test_shared_weights_are_held_once(also_alone):
    weights = projections(RNG, 32, 32, 32)

    def build(g, x):
        shared = [g.constant(w.T) for w in weights]
        for _ in range(2):
            y = g.attention(*(heads(g, x @ w) for w in shared))
            x = g.reshape(g.transpose(y, (0, 2, 1, 3)), x.shape)
        return x @ shared[0] if also_alone else x

    model = model_of(build, X)
    assert len(matrix_rows(model)) == (7 if also_alone else 2)
    assert model.explain().weight_bytes == sum(w.nbytes for w in weights)


@pytest.mark.parametrize("also_returned", [False, True])
def test_slices_of_one_product_are_views(backend, also_returned):
    """As GPT-2 and timm split theirs."""
    [w] = projections(RNG, 48)
    g = tw.Graph()
    y = g.fully_connected(g.input("x", ("n", "length", 32)), w)
    parts = g.split(g.transpose(g.reshape(y, ("n", "length", 3, 2, 8)), (2, 0, 3, 1, 4)), 3)
    q, k, v = (g.reshape(part, part.shape[1:]) for part in parts)
    g.output("y", g.attention(q, k, v))
    g.output("v", v if also_returned else g.constant(0))
    model = tw.compile(g, target="opencl" if backend == "opencl" else "cpu")
    assert steps(model) == ["matmul", "attention"]
    for x in (X, X[:1, :1], X[:, :0]):
        sums = np.split(wide(x) @ w.T, 3, -1)
        y, v = model(x)
        if x.size:
            np.testing.assert_allclose(y, attended(*sums), atol=1e-5)
        if also_returned:
            np.testing.assert_allclose(v.swapaxes(1, 2).reshape(sums[2].shape), sums[2], atol=1e-5)


def gated(g, x, gate, up, activation, biases=(None, None)):
    gates, ups = (g.fully_connected(x, *terms) for terms in zip((gate, up), biases, strict=True))
    return g.activation(gates, activation) * ups


def is_fused(model):
    return any("computed in pieces" in row.note for row in matrix_rows(model))


@given(
    rows=sizes(101),
    depth=sizes(48).map(lambda n: 2 * n),
    width=st.sampled_from([64, 128, 320]),
    activation=st.sampled_from(["swish", "gelu", "gelu_tanh", "relu", "logistic"]),
    seed=seeds,
)
def test_a_gate_runs_within_its_product(microkernel, rows, depth, width, activation, seed):
    rng, options = np.random.default_rng(seed), options_for(microkernel)
    x, (gate, up) = normal(rng, rows, depth), projections(rng, width, width, depth=depth)
    biases = normal(rng, width), None
    model = model_of(lambda g, x: gated(g, x, gate, up, activation, biases), x, **options)
    assert is_fused(model)
    gates, ups = wide(x) @ gate.T + biases[0], wide(x) @ up.T
    error = (1e-6 if microkernel.weight_type == np.float32 else 2e-2) * (2 + abs(gates) + abs(ups))
    assert np.all(abs(model(x) - reference.ACTIVATIONS[activation](gates) * ups) <= error)


@pytest.mark.parametrize("scheme", GGUF_SCHEMES)
@pytest.mark.parametrize("rows", [1, 3, 40])
def test_a_gate_on_blocks_has_the_bits_of_separate_steps(scheme, rows):
    x = normal(RNG, rows, 256)
    gate, up = (random_weights(GGUF_SCHEMES[scheme], 192, 256, seed=i)[0] for i in range(2))
    model = model_of(lambda g, x: gated(g, x, gate, up, "silu"), x)
    apart = model_of(
        lambda g, x: [g.fully_connected(x, gate, activation="silu"), g.fully_connected(x, up)], x
    )
    assert is_fused(model)
    np.testing.assert_array_equal(model(x), np.multiply(*apart(x)))


@pytest.mark.parametrize("width", [64, 7])
@pytest.mark.parametrize("half", [0, 1])
def test_a_gate_on_the_halves_of_one_product(backend, half, width):
    """As in Phi-3. Halves that are no whole panels take a step of their own."""
    [w], bias = projections(RNG, 2 * width), normal(RNG, 2 * width)

    def build(g, x):
        halves = g.split(g.fully_connected(x, w, bias), 2, -1)
        return halves[1 - half] * g.activation(halves[half], "gelu")

    model, halves = model_of(build, X), np.split(wide(X) @ w.T + bias, 2, -1)
    assert is_fused(model) == (width == 64 and backend != "opencl")
    expected = reference.ACTIVATIONS["gelu"](halves[half]) * halves[1 - half]
    np.testing.assert_allclose(model(X), expected, atol=1e-5)
