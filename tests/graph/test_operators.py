"""Python's own operators on tensors: NumPy's result or an error, and never something else."""

import operator

import numpy as np
import pytest

import tilework as tw
from tests.support.harness import normal, run

COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
PIXELS = np.array([0, 128, 255], np.uint8)


@pytest.fixture
def g():
    return tw.Graph()


def test_arithmetic_takes_arrays_and_numbers_on_either_side():
    a, c = normal(np.random.default_rng(0), 2, 3, 3)

    def formula(x):
        return (2 - x) * c + c / (x * x + 1) - (c @ x) @ c + -x / 4

    np.testing.assert_allclose(run(lambda g, x: formula(x), a), formula(a), rtol=1e-5, atol=1e-6)


def test_where_takes_a_comparison():
    x = np.array([0, 1, 2], np.float32)
    got = run(lambda g, x: (g.where(x == 0, -1.0, x), g.where(x != 0, x, -1.0)), x)
    assert [y.tolist() for y in got] == [[-1, 1, 2]] * 2


@pytest.mark.parametrize("compare", COMPARISONS)
@pytest.mark.parametrize("dtype", ["float32", "float16", "float64", "int64", "uint8"])
def test_comparisons_with_anything_on_either_side(compare, dtype):
    a, b = np.array([[0, 1, 2], [2, 1, 0]], dtype)
    others = [1, 1.0, True, np.float32(1), np.int64(1), np.array(1), b, b.tolist(), (2, 1, 0)]

    def formulas(x, y):
        pairs = [(x, other) for other in (*others, y, x)]
        return [compare(*pair[::order]) for pair in pairs for order in (1, -1)]

    for got, expected in zip(run(lambda g, *x: formulas(*x), a, b), formulas(a, b), strict=True):
        np.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float16", "float64"])
def test_a_number_is_compared_in_the_type_of_the_tensor(dtype):
    x = np.array([0.1, 0.3, np.nan], dtype)
    got = run(lambda g, x: (x == 0.1, x <= 0.3, x != x), x)
    assert [y.tolist() for y in got] == [[1, 0, 0], [1, 1, 0], [0, 0, 1]]


def test_masks_combine():
    def formulas(x, y):
        return (x > 0) & (x < 200), ~(x == y) | (x == 0), True ^ (x != y), ~x, 15 & x

    for got, expected in zip(
        run(lambda g, *x: formulas(*x), PIXELS, PIXELS[::-1]),
        formulas(PIXELS, PIXELS[::-1]),
        strict=True,
    ):
        np.testing.assert_array_equal(got, expected, strict=True)


def test_containers_find_tensors_by_identity_and_add_nothing(g):
    x, y, other = g.input("x", (3,)), g.input("y", (3,)), g.input("other", (5,), "int8")
    z, foreign = g.add(x, y, name="sum"), tw.Graph().input("x", (3,))
    node = g.nodes["sum"]
    assert y in node.inputs
    assert (node.inputs.index(y), node.inputs.count(x), node.outputs.index(z)) == (1, 1, 0)
    assert node.inputs == (x, y) != (y, x)
    assert not any(t in node.inputs for t in (z, other, foreign, None, "x"))
    assert other in g.inputs.values()
    assert {x: 1, y: 2}[y] == 2
    assert (x == None, x != None, x == "x") == (False, True, False)  # noqa: E711
    assert list(g.nodes) == ["sum"]


def test_a_comparison_of_two_tensors_is_one_node_with_the_hints_of_its_place(g):
    x, y = g.input("x", (3,)), g.input("y", (3,))
    with g.hints(target="cpu"):
        same = x == y
    with pytest.raises(tw.ModelError):
        g.stack([x, same], axis=5)
    g.output("picked", g.where(same, x, 0) + g.cast(same, "float32"))
    assert (same.shape, same.dtype, same.name) == ((3,), bool, "equal")
    assert [node.target for node in g.nodes.values()] == ["cpu", None, None, None]
    assert same in g.nodes["where"].inputs
    assert tw.compile(g, outputs=[same])([1, 2, 3], [1, 0, 3]).tolist() == [True, False, True]
    with pytest.raises(tw.ModelError, match="do not broadcast"):
        g.output("y", x == g.input("longer", (4,)))


@pytest.mark.parametrize(
    "ask",
    [
        bool,
        lambda x: 1 if x == 0 else 2,
        lambda x: 1 if x != 0 else 2,
        lambda x: 0 < x < 1,
        lambda x: max(x, 0),
        lambda x: x in (0, 1),
        lambda x: np.where(x == x, 0, 1),
        lambda x: np.array_equal(x, x),
        np.asarray,
        np.mean,
        np.argmax,
        np.transpose,
    ],
)
def test_a_tensor_has_no_values_yet(g, ask):
    with pytest.raises(tw.ModelError, match="until the model runs"):
        ask(g.input("x", (3,)))


@pytest.mark.parametrize("ask", [np.exp, float, len, list, round])
def test_what_tensors_lack_is_refused(g, ask):
    with pytest.raises(TypeError):
        ask(g.input("x", (3,)))


@pytest.mark.parametrize(
    "divide",
    [
        lambda x: x / 255.0,
        lambda x: x / 255,
        lambda x: 1 / x,
        lambda x: PIXELS / x,
        lambda x: x / x,
    ],
)
@pytest.mark.parametrize("dtype", ["uint8", "int64"])
def test_true_division_of_integers_is_refused(g, divide, dtype):
    with pytest.raises(tw.ModelError, match=r"`cast`.*`g.div`"):
        divide(g.input("x", (3,), dtype))
    assert not g.nodes


def test_the_divisions_that_are_offered():
    def build(g, x):
        steps = g.quantize(g.cast(x, "float32"), 1.0)
        return g.cast(x, "float32") / 255, g.div(x, 255), steps / 255

    real, whole, quantized = run(build, PIXELS)
    np.testing.assert_allclose([real, quantized], [PIXELS / 255] * 2, rtol=1e-6)
    assert whole.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    "build",
    [lambda g, x: x < 0.5, lambda g, x: g.maximum(x, 0.5), lambda g, x: g.where(x > 0, x, -1.0)],
)
def test_numbers_that_the_integers_cannot_hold_are_refused(g, build):
    with pytest.raises(tw.ModelError, match="uint8 cannot hold"):
        build(g, g.input("x", (3,), "uint8"))


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16", "uint32"])
@pytest.mark.parametrize(
    "build",
    [
        lambda g, x: x - 100.0,
        lambda g, x: np.ones(3) + x,
        lambda g, x: g.mul(x, [1, 2.0, 3]),
        lambda g, x: g.apply("power", x, np.float32(2)),
    ],
)
def test_floats_do_not_wrap_as_narrow_integers(g, build, dtype):
    with pytest.raises(tw.ModelError, match=f"{dtype} tensor.*`cast`"):
        build(g, g.input("x", (3,), dtype))
    assert build(g, g.input("wide", (3,), "int64")).dtype == np.int64


@pytest.mark.parametrize(
    "build",
    [
        lambda g, x, n, m: g.where(n == 1, x, 0),
        lambda g, x, n, m: g.where(m != n, x, 0),
        lambda g, x, n, m: x * (n + 1 != 2),
    ],
)
def test_a_comparison_of_dynamic_sizes_is_no_operand(g, build):
    x = g.input("x", ("n", "m"))
    with pytest.raises(tw.ModelError, match="dynamic size"):
        build(g, x, *x.shape)


def test_dynamic_sizes_are_equal_only_if_they_always_are(g):
    x = g.input("x", ("n", "m"))
    n, m = x.shape
    assert (n + m == m + n, n == "n", bool(n == 1), bool(n != m)) == (True, True, False, True)
    with pytest.raises(TypeError):
        g.where(n > 1, x, 0)
    for compare in (lambda: x == n, lambda: n == x):
        with pytest.raises(tw.ModelError, match="got Expression"):
            compare()
