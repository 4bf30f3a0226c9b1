"""What a model repeats, in steps or in copies of a tensor, is done once and means the same."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tilework as tw
from tests.support.harness import COMPILE_OPTIONS, model_of, normal, seeds, sizes
from tests.support.networks import model_from

RNG = np.random.default_rng(0)
X = normal(RNG, 2, 3, 4, 5)


def ops(model):
    return [row.op for row in model.explain() if row.kernel != "view" and row.op != "upload"]


def test_equal_steps_run_once():
    def build(g, x):
        return [g.apply("sin", g.maximum(x, bound)) for bound in (0.5, 0.5, -0.5)]

    model = model_of(build, X)
    assert ops(model).count("maximum + sin") == 2
    results = model(X)
    np.testing.assert_allclose(results, [np.sin(X.clip(b)) for b in (0.5, 0.5, -0.5)], atol=1e-6)
    assert not np.shares_memory(*results[:2])


def test_steps_with_other_hints_stay_apart():
    def build(g, x):
        return [g.matmul(x, g.transpose(x, (0, 1, 3, 2)), fast_math=fast) for fast in (True, False)]

    assert ops(model_of(build, X)).count("matmul") == 2


def test_a_matrix_is_not_copied_for_each_batch(backend):
    w = normal(RNG, 3, 5, 6)

    def build(g, x):
        tiled = g.reshape(g.expand(w, (2, 3, 5, 6)) * g.mean(x), (6, 5, 6))
        return g.reshape(g.transpose(x, (1, 0, 2, 3)), (6, 4, 5)) @ tiled

    x = X.reshape(3, 2, 4, 5)
    model = model_of(build, x)
    assert not {"expand", "relayout"} & set(ops(model))
    expected = x.transpose(1, 0, 2, 3) @ w * x.mean()
    np.testing.assert_allclose(model(x), expected.reshape(6, 4, 6), atol=1e-5)


@given(st.lists(st.booleans(), min_size=4, max_size=4), st.permutations(range(4)), seeds)
def test_views_of_a_broadcast(repeated, perm, seed):
    rng = np.random.default_rng(seed)
    small = normal(rng, *np.where(repeated, 1, X.shape))
    whole = np.broadcast_to(small, X.shape).transpose(perm)
    cuts = sorted(rng.integers(0, 5, 3))
    shape = [int(np.prod(part)) for part in np.split(whole.shape, cuts)]

    def build(g, small):
        return g.reshape(g.transpose(g.expand(small, X.shape), perm), shape) * 2

    np.testing.assert_array_equal(model_of(build, small)(small), whole.reshape(shape) * 2)


@pytest.mark.parametrize("shape", [(2, 7, 1, 1), (1, 7, 4, 1), (7, 1, 5), (2, 1, 4, 5)])
@pytest.mark.parametrize("columns", [5, 9])
def test_indices_are_not_copied_for_each_channel(backend, shape, columns):
    text = f"""g (float[2,3,4,{columns}] x, int64{list(shape)} i) => (float[2,7,4,5] y) {{
        j = Expand(i, whole) y = GatherElements<axis = 1>(x, j) }}"""
    model = tw.compile(model_from(text, whole=np.array([2, 7, 4, 5])), **COMPILE_OPTIONS)
    x, indices = normal(RNG, 2, 3, 4, columns), RNG.integers(-3, 3, shape)
    expected = np.take_along_axis(x[..., :5], np.broadcast_to(indices, (2, 7, 4, 5)), 1)
    np.testing.assert_array_equal(model(x, indices), expected)
    assert ("expand" in ops(model)) == (shape[-3] == 1 or (shape[-1], columns) == (1, 9))


@settings(max_examples=30)
@given(sizes(101), sizes(211), st.sampled_from([0, 1, 33]), st.booleans(), st.booleans(), seeds)
def test_a_product_runs_within_its_gather(rows, columns, depth, shared, constant, seed):
    rng, heads = np.random.default_rng(seed), 1 if shared else 3
    x, w = normal(rng, 2, 3, rows, depth), normal(rng, 3, depth, columns)
    text = f"""g (float[2,3,n,{depth}] x, int64[{heads},n,7] i, float{list(w.shape)} given)
        => (float[] y) {{ s = Shape<end = 3>(x) t = Concat<axis = 0>(s, seven) j = Expand(i, t)
        p = MatMul(x, {"w" if constant else "given"}) y = GatherElements<axis = 3>(p, j) }}"""
    model = tw.compile(model_from(text, w=w, seven=np.array([7])))
    assert "in pieces" in next(row.note for row in model.explain() if row.op == "matmul")
    low = rng.integers(-columns, columns)
    indices = rng.integers(low, rng.integers(low, columns) + 1, (heads, rows, 7))
    expected = np.take_along_axis(x @ w, indices[None], 3)
    np.testing.assert_allclose(model(x, indices, w), expected, atol=2e-5)
    indices[-1, -1, -1] = columns
    with pytest.raises(tw.InputError, match="index is out of range"):
        model(x, indices, w)


@pytest.mark.parametrize("columns", [1, 3, 20])
@pytest.mark.parametrize(("dtype", "numbers"), [("float", np.float32), ("int64", np.int64)])
def test_a_scatter_shares_its_indices_too(columns, dtype, numbers):
    text = f"""g ({dtype}[4,{columns}] x, int64[9,1] i, {dtype}[9,{columns}] u) => ({dtype}[] y) {{
        s = Shape(u) j = Expand(i, s) y = ScatterElements<reduction = "add">(x, j, u) }}"""
    model = tw.compile(model_from(text))
    x, updates = (RNG.integers(0, 99, (rows, columns)).astype(numbers) for rows in (4, 9))
    indices, expected = RNG.integers(-4, 4, (9, 1)), x.copy()
    np.add.at(expected, indices[:, 0], updates)
    np.testing.assert_array_equal(model(x, indices, updates), expected)
    assert ops(model) == ["scatter"]


def test_a_quotient_of_sizes_is_the_size_that_it_stands_for():
    """(n - 1) / 2 + 1 rounds towards zero, so it is a stride's result unless n is 0."""
    text = """g (float[n] x) => (float[m] y) {
        n = Shape(x) a = Sub(n, one) b = Div(a, two) m = Add(b, one) y = ConstantOfShape(m) }"""
    model = tw.compile(model_from(text, one=np.array([1]), two=np.array([2])))
    assert str(model.outputs["y"].shape[0]) == "((n + 1) // 2)"
    assert [len(model(np.zeros(n))) for n in range(5)] == [1, 1, 1, 2, 2]


def test_a_last_row_broadcasts_to_the_size_of_all():
    g = tw.Graph()
    x = g.input("x", ["n"])
    g.output("y", x / g.slice(x, [-1], [None]))
    model = tw.compile(g)
    assert model.outputs["y"].shape == ("n",)
    assert [model(np.arange(1.0, n + 1)).tolist() for n in range(3)] == [[], [1], [0.5, 1]]
