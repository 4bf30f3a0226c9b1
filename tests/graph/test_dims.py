"""Symbolic dimensions against plain integer arithmetic."""

import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tilework.graph.dims import Sizes, either, substitute, symbol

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
    assert substitute(either(N, H), {"n": 1, "h": N}) == N
    assert [Sizes({"n": n, "h": 1})[either(N, H)] for n in (0, 1, 5)] == [0, 1, 5]


def test_skip_connections_do_not_blow_expressions_up():
    size = H
    for _ in range(60):
        size = either(size, 2 * (size // 2))
    assert len(str(size)) < 200
    assert Sizes({"h": 64})[size] == 64
    assert substitute(size, {"h": N}).names == {"n"}


def test_sizes_take_only_integers():
    for combine in OPERATORS:
        with pytest.raises(TypeError):
            combine(N, 0.5)
