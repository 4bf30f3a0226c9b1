"""Products make only the rows that a later slice or gather takes."""

import numpy as np
import pytest

import tilework as tw
from tests.support import reference
from tests.support.harness import normal
from tests.support.reference import wide

RNG = np.random.default_rng(0)
X, OFFSETS = normal(RNG, 2, 9, 8), normal(RNG, 9, 8)
FIRST, GATE, UP, DOWN, HEAD = normal(RNG, 5, 8, 8) / 3
ONE_ROW = 2 * 2 * 8 * 8  # The operations of a product, for one position of each sequence.


def decoder(g, x):
    """The cumulative sum stands for attention."""
    h = x + g.cumsum(x @ FIRST, 1) @ FIRST + OFFSETS
    n = g.rms_norm(h)
    h = h + (g.activation(n @ GATE, "silu") * g.relu(n @ UP)) @ DOWN
    return g.layer_norm(h) @ HEAD, h


def expected_logits():
    h = X + np.cumsum(wide(X) @ FIRST, 1) @ FIRST + OFFSETS
    n = reference.normalized(h, 2, 1e-5, centre=False)
    h = h + (reference.ACTIVATIONS["swish"](n @ GATE) * np.maximum(n @ UP, 0)) @ DOWN
    return reference.normalized(h, 2, 1e-5) @ HEAD


def rows_multiplied(model, feed):
    rows = model.profile(feed, runs=1)
    timed = (row for row in rows if row.op.startswith("matmul"))
    return round(sum(row.gflops * row.seconds for row in timed) * 1e9 / ONE_ROW)


@pytest.mark.parametrize(
    ("select", "index"),
    [
        (lambda g, y: g.slice(y, [-1], [None], [1]), np.s_[:, -1:]),
        (lambda g, y: g.slice(y, [7], [1], [1], [-3]), np.s_[:, 7:1:-3]),
        (lambda g, y: g.gather(y, -1, axis=1), np.s_[:, -1]),
        (lambda g, y: g.gather(y, [4, 4, 0], axis=1), np.s_[:, [4, 4, 0]]),
    ],
    ids=["last", "backwards", "one index", "indices"],
)
def test_steps_after_the_last_that_mixes_rows_make_only_those_wanted(select, index):
    g = tw.Graph()
    g.output("y", select(g, decoder(g, g.input("x", ("n", 9, 8)))[0]))
    model, expected = tw.compile(g), expected_logits()[index]
    np.testing.assert_allclose(model(X), expected, atol=1e-5)
    assert rows_multiplied(model, {"x": X}) == 9 + 5 * expected.size // 16


def test_a_run_names_its_rows(backend):
    g = tw.Graph()
    logits, _ = decoder(g, g.input("x", X.shape))
    g.output("y", g.gather(logits, g.input("rows", ("count",), "int64") - 1, axis=1, name="pick"))
    model = tw.compile(g, target="opencl" if backend == "opencl" else "cpu")
    for rows in map(np.array, ([0], [3, 1], [1] * 12)):
        np.testing.assert_allclose(model(X, rows), expected_logits()[:, rows - 1], atol=1e-5)
    assert model(X, np.zeros(0, np.int64)).shape == (2, 0, 8)
    if backend != "opencl":
        assert rows_multiplied(model, {"x": X, "rows": np.array([0])}) == 9 + 5
        with pytest.raises(tw.InputError, match="pick"):
            model(X, np.array([10]))


def test_what_another_step_reads_stays_whole():
    g = tw.Graph()
    logits, hidden = decoder(g, g.input("x", X.shape))
    g.output("y", g.slice(logits, [-1], [None], [1]))
    g.output("hidden", hidden)
    model = tw.compile(g)
    np.testing.assert_allclose(model(X)[0], expected_logits()[:, -1:], atol=1e-5)
    assert rows_multiplied(model, {"x": X}) == 5 * 9 + 1


def test_a_gather_that_may_repeat_rows_stays_within_a_model():
    g = tw.Graph()
    spread = g.gather(g.input("x", X.shape) @ FIRST, g.input("rows", ("count",), "int64"), axis=1)
    g.output("y", g.cumsum(spread, 1))
    assert rows_multiplied(tw.compile(g), {"x": X, "rows": np.zeros(100, np.int64)}) == 9


def test_rows_are_picked_through_the_halves_of_a_product():
    g = tw.Graph()
    gate, up = g.split(g.input("x", X.shape) @ np.hstack([GATE, UP]), 2, -1)
    g.output("y", g.gather(gate * up, 3, axis=1))
    model = tw.compile(g)
    np.testing.assert_allclose(model(X), ((X @ GATE) * (X @ UP))[:, 3], atol=1e-5)
    assert rows_multiplied(model, {"x": X}) == 2


def test_a_slice_of_columns_passes_no_norm_and_no_product():
    g = tw.Graph()
    g.output("y", g.slice(decoder(g, g.input("x", X.shape))[0], [2], [5], [2]))
    np.testing.assert_allclose(tw.compile(g)(X), expected_logits()[..., 2:5], atol=1e-5)
