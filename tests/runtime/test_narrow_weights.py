"""Weights in blocks and in 16 bits stay so in a model, once each, and `weights=` makes them."""

import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import tilework as tw
from tests.support.block_weights import random_weights
from tests.support.harness import matrix_rows, model_of, normal
from tests.support.networks import relative_error
from tilework.graph.block_weights import GGUF_SCHEMES, Scheme
from tilework.graph.dtypes import BFLOAT16, FLOAT16, FLOAT32
from tilework.graph.weights import LazyRows

RNG = np.random.default_rng(0)
IDS = np.array([[3, -1, 0], [7, 7, 20]])
Q4 = replace(GGUF_SCHEMES["Q4_0"], rounds_by="")
ROUNDED = 0.015  # What 8 bits cost normal activations, twice over.


def tied(weights, transposed=False):
    def build(g, ids, x):
        w = g.constant(weights)
        w = g.transpose(w, (1, 0)) if transposed else w
        return g.gather(w, ids), x @ g.transpose(w, (1, 0))

    return build


def notes(model):
    return " ".join(row.note for row in model.explain())


@pytest.mark.parametrize("name", GGUF_SCHEMES)
@pytest.mark.parametrize("rounds", [False, True])
def test_a_tied_table_of_each_scheme_is_held_once(name, rounds):
    scheme = GGUF_SCHEMES[name] if rounds else replace(GGUF_SCHEMES[name], rounds_by="")
    (data, floats), x = random_weights(scheme, 80, 512), normal(RNG, 3, 512)
    model = model_of(tied(data), IDS, x)
    rows, y = model(IDS, x)
    np.testing.assert_allclose(rows, floats[IDS], 1e-6, 1e-6)
    assert relative_error(y, x @ floats.T) < (ROUNDED if rounds else 1e-5)
    assert model.explain().weight_bytes < floats.size * (scheme.bits + 1.1) / 8
    assert f"{name} weights" in notes(model)
    assert ("nor an option" in notes(model)) != rounds

    copy = pickle.loads(saved := pickle.dumps(model))
    assert len(saved) < floats.size * (0.8 if scheme.bits == 4 else 1.3)
    assert copy.explain() == model.explain()
    np.testing.assert_array_equal(copy(IDS, x)[1], y)


@pytest.mark.parametrize(
    ("scheme", "depth", "is_narrow"),
    [
        (Scheme("int2", 2, 16, 2), 77, True),
        (Scheme("int4", 4, 96, None, scale_type=FLOAT32), 200, True),
        (Scheme("int4", 4, 64, 0, True, FLOAT32), 130, True),
        (Scheme("int8", 8, 2**40, 3), 77, True),
        (Scheme("int4", 4, 8, 8), 64, False),
    ],
)
def test_other_schemes_take_a_format_that_holds_them(scheme, depth, is_narrow):
    (data, floats), x = random_weights(scheme, 37, depth), normal(RNG, 2, depth)
    model = model_of(tied(data), IDS, x)
    for each in (model, pickle.loads(pickle.dumps(model))):
        rows, y = each(IDS, x)
        np.testing.assert_allclose(rows, floats[IDS], 1e-6, 1e-6)
        assert relative_error(y, x @ floats.T) < 1e-5
        assert ("held as floats" not in notes(each)) == is_narrow


FORMS = {
    "fully_connected": lambda g, x, w: g.relu(g.fully_connected(x, w, np.zeros(48))),
    "gemm": lambda g, x, w: g.gemm(x, w, trans_b=True, activation="relu"),
    "transposed": lambda g, x, w: g.relu(x @ g.transpose(g.cast(w, x.dtype), (1, 0))),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("options", [{}, {"precision": "float16"}, {"fast_math": True}])
def test_every_form_of_product_keeps_the_blocks(form, dtype, options):
    (data, floats), x = random_weights(Q4, 48, 48), normal(RNG, 5, 48, dtype=dtype)
    layer = FORMS[form]
    model = model_of(lambda g, x: layer(g, layer(g, x, data), data), x, **options)
    expected = np.maximum(np.maximum(x @ floats.T, 0) @ floats.T, 0)
    assert relative_error(model(x), expected) < (1e-2 if options or dtype == "float16" else 1e-5)
    assert ["Q4_0" in row.kernel for row in matrix_rows(model)] == [True, True]


@pytest.mark.parametrize("target", ["cpu", pytest.param("opencl", marks=pytest.mark.opencl)])
def test_whoever_cannot_use_blocks_gets_their_floats(target):
    (data, floats), x = random_weights(Q4, 32, 32), normal(RNG, 32, 32)

    def build(g, x):
        w = g.constant(data)
        return x @ w, w @ x, x + w, g.fully_connected(x, w)

    model = model_of(build, x, target=target)
    for each in (model, pickle.loads(pickle.dumps(model))):
        expected = x @ floats, floats @ x, x + floats, x @ floats.T
        assert max(map(relative_error, each(x), expected)) < 1e-5


@pytest.mark.parametrize(
    ("stored", "transposed"),
    [(FLOAT32, False), (FLOAT32, True), (FLOAT16, False), (BFLOAT16, False)],
)
def test_tied_floats_are_held_once_and_as_narrow_as_they_come(stored, transposed):
    table, x = normal(RNG, 80, 64).astype(stored), normal(RNG, 3, 64)
    given = table.T if transposed else table
    data = LazyRows(given.shape, FLOAT32, lambda: lambda start, stop: given[start:stop], stored)
    model = model_of(tied(data, transposed), IDS, x)
    for each in (model, pickle.loads(pickle.dumps(model))):
        rows, y = each(IDS, x)
        np.testing.assert_array_equal(rows, table.astype(FLOAT32)[IDS])
        assert relative_error(y, x @ table.astype(FLOAT32).T) < 1e-6
        assert each.explain().weight_bytes == table.nbytes
    with pytest.raises(tw.InputError, match="80"):
        model(IDS + 60, x)


@pytest.mark.opencl
def test_a_table_that_is_tied_through_a_transpose_on_a_device():
    table, x = normal(RNG, 80, 64), normal(RNG, 3, 64)
    model = model_of(tied(table.T, transposed=True), IDS, x, target="opencl", weights="int8")
    rows, y = model(IDS, x)
    np.testing.assert_array_equal(rows, table[IDS])
    assert relative_error(y, x @ table.T) < 1e-6
    assert "opencl has no kernel for blocks" in notes(model)


def test_a_lookup_that_is_spared_does_not_read_a_narrowed_head():
    table, x = normal(RNG, 80, 64), normal(RNG, 3, 64)

    def build(g, ids, x):
        w = g.constant(table)
        return g.gather(w, ids, fast_math=False), g.fully_connected(x, w)

    rows, _ = model_of(build, IDS, x, precision="float16")(IDS, x)
    np.testing.assert_array_equal(rows, table[IDS])


@pytest.mark.parametrize("weights", [None, "int4"])
def test_rows_pass_through_memory_a_few_at_a_time(weights):
    row, x = normal(RNG, 1, 512), normal(RNG, 1, 512)
    data = LazyRows((16384, 512), FLOAT32, lambda: lambda start, stop: row.repeat(stop - start, 0))
    tracemalloc.start()
    try:
        model_of(tied(data), IDS, x, weights=weights)
        alone = model_of(lambda g, ids: g.gather(data, ids), IDS)
        assert tracemalloc.get_traced_memory()[1] < 16384 * 512 * 4 / 4
    finally:
        tracemalloc.stop()
    np.testing.assert_array_equal(alone(IDS), row[IDS * 0])


def effective(w, weights):
    """What a model makes of them. Any rounding leaves the rows of the identity as they are."""
    eye = np.eye(len(w), dtype=np.float32)
    model = model_of(lambda g, x: x @ g.constant(w), eye, weights=weights)
    return model(eye), model


@pytest.mark.parametrize("size", [1e-30, 1e-6, 1, 1e6, 1e30])
@pytest.mark.parametrize(("weights", "bound"), [("int8", 0.0058), ("int4", 0.083)])
def test_quantising_loses_little_at_any_magnitude(weights, bound, size):
    """To scale each block's extreme to the last code would lose 0.086 in 4 bits."""
    w = normal(RNG, 250, 192) * np.float32(size)
    w[:, 3], w[:32, 5] = 0, 0
    got, model = effective(w, weights)
    assert relative_error(got, w) < bound
    assert not got[w == 0].any()
    assert model.explain().weight_bytes < w.size * (int(weights[3]) + 1.5) / 8
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))(np.eye(250)), got)


def test_a_small_channel_keeps_its_digits():
    w = normal(RNG, 64, 8) * np.float32([1, 1, 1e-9, 1, 1, 1, 1, 1])
    assert relative_error(effective(w, "int8")[0][:, 2], w[:, 2]) < 0.01


def _with(value):
    w = np.ones((64, 8), np.float32)
    w[40, 2] = value
    return w


STAYS = {
    "not finite": lambda g, x: [x @ g.constant(_with(np.inf)), x @ g.constant(_with(np.nan))],
    "shorter than a block": lambda g, x: g.reshape(x, (16, 16)) @ g.constant(normal(RNG, 16, 9)),
    "batch of matrices": lambda g, x: x @ g.constant(normal(RNG, 2, 64, 9)),
    "fast_math is off": lambda g, x: g.matmul(x, normal(RNG, 64, 9), fast_math=False),
    "right side": lambda g, x: g.conv2d(g.reshape(x, (1, 64, 2, 2)), normal(RNG, 3, 64, 1, 1)),
    "table is small": lambda g, x: g.gather(normal(RNG, 64, 64), g.argmax(x, 1)),
    "factors": lambda g, x: x * g.gather(np.ones((2**14, 64)) / 3, g.argmax(x, 1)),
}


@pytest.mark.parametrize("reason", STAYS)
def test_what_stays_in_floats_says_why(reason):
    g, x = tw.Graph(), normal(RNG, 4, 64)
    results = STAYS[reason](g, g.input("x", x.shape))
    outputs = results if isinstance(results, list) else [results]
    model = tw.compile(g, outputs=outputs, weights="int4")
    np.testing.assert_array_equal(model(x), tw.compile(g, outputs=outputs)(x))
    assert reason in notes(model)


@pytest.mark.parametrize("value", ["int5", 4, np.int8, ["int4"], ""])
def test_a_bad_value_of_weights_is_refused(value):
    with pytest.raises(tw.ModelError, match=r"weights.*int8"):
        effective(np.ones((32, 2)), value)


def test_check_measures_what_quantising_costs():
    g = tw.Graph()
    g.output("y", g.fully_connected(g.input("x", (9, 128)), normal(RNG, 64, 128)))
    report = tw.check(g, {"x": normal(RNG, 9, 128)}, weights="int4")
    assert 0.06 < report[0].error < 0.1
    assert report.outputs["y"] == pytest.approx(report[0].error, rel=1e-3)
