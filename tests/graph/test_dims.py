"""Symbolic dimensions against plain integer arithmetic."""

import functools
import itertools
import mmap
import operator
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tilework as tw
from tilework.graph.builder import core_of
from tilework.graph.dims import Expression, Replacing, Sizes, either, symbol

N, H = symbol("n"), symbol("h")
OPERATORS = [operator.add, operator.sub, operator.mul, operator.floordiv]
trees = st.recursive(
    st.sampled_from(["n", "h"]) | st.integers(-9, 9),
    lambda branch: st.tuples(st.sampled_from(OPERATORS), branch, branch),
    max_leaves=10,
)


def evaluate(tree, values):
    if isinstance(tree, tuple):
        return tree[0](evaluate(tree[1], values), evaluate(tree[2], values))
    return values.get(tree, tree)


@given(st.lists(trees, min_size=5, max_size=5), st.integers(0, 300), st.integers(0, 300))
def test_simplifying_keeps_the_value(forest, n, h):
    for tree in forest:
        try:
            expected = evaluate(tree, {"n": n, "h": h})
        except ZeroDivisionError:
            continue
        assert Sizes({"n": n, "h": h})[evaluate(tree, {"n": N, "h": H})] == expected


def test_equal_sizes_compare_equal():
    assert (H + 2 - 3) // 2 + 1 == (H + 1) // 2
    assert ((H + 1) // 2 + 1) // 2 == (H + 3) // 4
    assert N * (H + 1) * 6 // (2 * N) == 3 * H + 3
    assert either(either(N, H), N) == either(H, N)
    assert N + 1 - N == 1


def test_a_bare_name_equals_its_string():
    assert (N, 3) == ("n", 3)
    assert {N: 1}["n"] == 1
    assert N + 1 != "n + 1"
    assert repr(2 * N - 1) == "'2*n - 1'"


def test_broadcast_sizes_follow_their_values():
    assert Replacing({"n": 1, "h": N})[either(N, H)] == N
    assert [Sizes({"n": n, "h": 1})[either(N, H)] for n in (0, 1, 5)] == [0, 1, 5]


def test_skip_connections_do_not_blow_expressions_up():
    size = H
    for _ in range(60):
        size = either(size, 2 * (size // 2))
    assert len(str(size)) < 200
    assert Sizes({"h": 64})[size] == 64
    assert Replacing({"h": N})[size].names == {"n"}


def test_sizes_take_only_integers():
    for combine in OPERATORS:
        with pytest.raises(TypeError):
            combine(N, 0.5)


@given(st.lists(st.tuples(st.sampled_from(OPERATORS), *[st.integers(0, 5)] * 2), max_size=12))
def test_large_polynomials_keep_their_value(steps):
    values = {f"n{i}": i % 3 for i in range(30)}
    pairs = [
        (sum(map(symbol, names)), sum(map(values.get, names)))
        for names in (list(values)[i::6] for i in range(6))
    ]
    for combine, i, j in steps:
        (a, x), (b, y) = pairs[~i], pairs[~j]
        if (y or combine is not operator.floordiv) and abs(combine(x, y)) < 2**63:
            pairs.append((combine(a, b), combine(x, y)))
            assert Sizes(values)[pairs[-1][0]] == pairs[-1][1]


@pytest.fixture
def terms_made(monkeypatch):
    """The number of terms of each expression that is made."""
    counts, make = [], Expression.__init__
    monkeypatch.setattr(Expression, "__init__", lambda e, t: counts.append(len(t)) or make(e, t))
    return counts


def test_a_long_chain_of_slices(terms_made):
    inner = tw.Graph()
    x = inner.input("x", ["long"])
    for _ in range(400):
        x = inner.slice(x, [1], [-1])
    inner.output("y", x)
    g = tw.Graph()
    g.output("y", g.include(inner, {"x": g.input("x", ["longer"])})["y"])
    model = pickle.loads(pickle.dumps(tw.compile(g)))
    assert model(np.arange(803.0)).tolist() == [400, 401, 402]
    assert model(np.arange(5.0)).shape == (0,)
    assert sum(terms_made) < 400 * 200


@pytest.mark.parametrize("offset", [0, 1])
def test_a_size_that_is_squared_again_and_again(terms_made, offset):
    g = tw.Graph()
    x = g.input("x", ["squared"])
    size = x.shape[0] - offset
    for _ in range(100):
        size *= size
    g.output("y", g.expand(g.mean(x), [size]))
    model = tw.compile(g)
    assert model([2.0] * (1 + offset)).tolist() == [2]
    with pytest.raises(tw.InputError, match="too large"):
        model([1.0] * 4)
    assert sum(terms_made) < 100 * 20


@pytest.mark.parametrize("join", ["concat", "add"])
def test_many_dynamic_inputs(terms_made, join):
    g = tw.Graph()
    parts = [g.input(f"{join}{i}", [None]) for i in range(500)]
    g.output("y", g.concat(parts) if join == "concat" else functools.reduce(g.add, parts))
    got = tw.compile(g)(*(np.ones(1 + i % 2) for i in range(500)))
    assert got.tolist() == ([1] * 750 if join == "concat" else [500, 500])
    assert sum(terms_made) < 500 * 40


LARGE = [sign * (n + d) for sign in (1, -1) for n in (0, 2**31, 2**32, 2**40) for d in (-1, 0, 3)]
bounds = st.sampled_from([*LARGE, 2**63 - 1, -(2**63)])


@given(st.lists(st.tuples(bounds, bounds, bounds.filter(bool)), min_size=10, max_size=10))
def test_large_bounds_of_a_slice(cases):
    for size, dynamic in itertools.product([7, 2**31 + 4096, 2**40], [False, True]):
        g = tw.Graph()
        x, sizes = g.input("x", ["n" if dynamic else size], "uint8"), Sizes({"n": size})
        for start, end, step in cases:
            g.slice(x, [start], [end], steps=[step])
            [span] = list(core_of(g).nodes.values())[-1].op.spans
            first = sizes[span.start]
            got = range(first, first + sizes[span.length] * span.step, span.step)
            # Python gives nothing for a backward start before the first element; ONNX clamps it.
            expected = range(size)[max(start, -size) : end : step]
            assert (len(got), *got[:2]) == (len(expected), *expected[:2])


def test_a_slice_beyond_two_gigabytes():
    g = tw.Graph()
    x = g.input("x", ["n"], "uint8")
    g.output("y", g.slice(x, [2**31], [2**31 + 3]))
    g.output("z", g.slice(x, [2**31 + 1], [None], steps=[2**63 - 1]))
    data = np.frombuffer(mmap.mmap(-1, 2**31 + 4096), np.uint8)  # Only one page is touched.
    data[2**31 :][:3] = 1, 2, 3
    assert [y.tolist() for y in tw.compile(g)(data)] == [[1, 2, 3], [2]]
