"""Recurrent layers against float64, on every microkernel and every way of sharing the work."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tilework as tw
from tests.support.harness import model_of, normal, options_for, run, seeds, sizes
from tests.support.recurrent import GATES, operands, reference
from tilework.graph.dtypes import BFLOAT16, FLOAT16

FLAGS = {"lstm": ["input_forget"], "gru": ["linear_before_reset"], "rnn": []}
EVERYTHING = ("bias", "lengths", "initial_h", "initial_c", "peepholes")
DIRECTIONS = {"forward": 1, "reverse": 1, "bidirectional": 2}
each_cell = pytest.mark.parametrize("cell", GATES)


def layer(cell, constants, fed=(), **options):
    def build(g, x, *tensors):
        return getattr(g, cell)(x, **constants | dict(zip(fed, tensors, strict=True)), **options)

    return build


def assert_close(got, expected, tolerance=1e-5):
    for result, wanted in zip(got, expected, strict=True):
        np.testing.assert_allclose(result, wanted, tolerance, tolerance)


@given(
    cell=st.sampled_from(list(GATES)),
    shape=st.tuples(st.integers(1, 5), st.sampled_from([1, 2, 7, 13]), sizes(19)),
    units=sizes(65),
    direction=st.sampled_from(list(DIRECTIONS)),
    optional=st.sets(st.sampled_from(EVERYTHING)),
    clip=st.sampled_from([None, 0.7]),
    flag=st.booleans(),
    feeds_everything=st.booleans(),
    seed=seeds,
)
def test_every_option(
    isa, cell, shape, units, direction, optional, clip, flag, feeds_everything, seed
):
    rng = np.random.default_rng(seed)
    x, arrays = operands(rng, cell, shape, units, DIRECTIONS[direction], optional)
    options = {"direction": direction, "clip": clip} | dict.fromkeys(FLAGS[cell], flag)
    fed = arrays if feeds_everything else {}
    got = run(layer(cell, arrays, fed, **options), x, *fed.values())
    assert_close(got, reference(cell, x, arrays, **options))


@each_cell
def test_every_microkernel(microkernel, cell):
    x, arrays = operands(np.random.default_rng(0), cell, (4, 15, 22), 54, 2, EVERYTHING)
    build = layer(cell, arrays, direction="bidirectional")
    model = model_of(build, x, **options_for(microkernel))
    tolerance = {BFLOAT16: 3e-2, FLOAT16: 4e-3}.get(microkernel.weight_type, 1e-5)
    assert_close(model(x), reference(cell, x, arrays, "bidirectional"), tolerance)
    assert [row.kernel for row in model.explain()] == [f"{cell} {microkernel}"]


@each_cell
@pytest.mark.parametrize(
    ("shape", "units", "direction"),
    [
        pytest.param((3, 1, 5), 300, "reverse", id="threads share the units"),
        pytest.param((3, 2, 5), 300, "bidirectional", id="threads share the units of two streams"),
        pytest.param((7, 131, 3), 5, "bidirectional", id="blocks of sequences"),
        pytest.param((200, 1, 3), 5, "reverse", id="chunks of time"),
    ],
)
def test_threads_change_no_bit(cell, shape, units, direction):
    rng = np.random.default_rng(0)
    x, arrays = operands(rng, cell, shape, units, DIRECTIONS[direction], EVERYTHING)
    arrays["lengths"][0] = shape[0]
    for flag in (False, True):
        options = {"direction": direction} | dict.fromkeys(FLAGS[cell], flag)
        alone, shared = (run(layer(cell, arrays, **options), x, threads=n) for n in (1, 4))
        assert_close(alone, reference(cell, x, arrays, **options))
        np.testing.assert_equal(shared, alone)


@each_cell
def test_the_batch_may_come_first(backend, cell):
    x, arrays = operands(np.random.default_rng(0), cell, (4, 3, 5), 6, 2, EVERYTHING)
    y, *states = reference(cell, x, arrays, "bidirectional")
    swapped = {k: v.swapaxes(0, 1) for k, v in arrays.items() if k.startswith("initial")}
    build = layer(cell, arrays | swapped, direction="bidirectional", batch_first=True)
    got = run(build, x.swapaxes(0, 1).copy())
    assert_close(got, [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)])


@each_cell
def test_dynamic_sizes_survive_pickling(cell):
    rng, g = np.random.default_rng(0), tw.Graph()
    _, arrays = operands(rng, cell, (1, 1, 5), 21, 1, ["bias"])
    for i, result in enumerate(layer(cell, arrays)(g, g.input("x", ("time", "batch", 5)))):
        g.output(f"y{i}", result)
    model = pickle.loads(pickle.dumps(tw.compile(g)))
    for time, batch in [(3, 2), (1, 9), (0, 2), (2, 0)]:
        x = normal(rng, time, batch, 5)
        assert_close(model(x), reference(cell, x, arrays))


@each_cell
def test_a_sequence_spoils_no_other_and_nothing_past_its_length_is_read(isa, cell):
    x, arrays = operands(np.random.default_rng(0), cell, (4, 3, 5), 19, 2)
    arrays["lengths"] = np.array([4, 2, 4])
    expected = reference(cell, x, arrays, "bidirectional")
    x[1, 0, 2], x[2:, 1] = np.nan, np.nan
    got = run(layer(cell, arrays, direction="bidirectional"), x)
    assert all(np.isnan(state[:, 0]).all() for state in got[1:])
    assert_close([y[..., 1:, :] for y in got], [y[..., 1:, :] for y in expected])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights": np.zeros((1, 24, 4))}, "along axis 2 of weights"),
        ({"recurrent_weights": np.zeros((24, 6))}, "recurrent weights"),
        ({"bias": np.zeros((1, 24))}, "along axis 1 of bias"),
        ({"initial_c": np.zeros((1, 3, 6))}, "along axis 1 of initial_c"),
        ({"lengths": np.ones(2) / 2}, "int"),
        ({"direction": "bidirectional"}, "along axis 0 of weights"),
        ({"direction": "both"}, "direction"),
        ({"activations": ["tanh"]}, "3 activations"),
        ({"clip": -1}, "clip above 0"),
    ],
)
def test_a_faulty_call_names_its_cause(change, message):
    x, arrays = operands(np.random.default_rng(0), "lstm", (4, 2, 5), 6, 1)
    with pytest.raises(tw.ModelError, match=message):
        model_of(layer("lstm", arrays | change), x)


@pytest.mark.parametrize("length", [-1, 5])
def test_a_length_out_of_range_is_refused(length):
    x, arrays = operands(np.random.default_rng(0), "lstm", (4, 2, 5), 6, 1)
    with pytest.raises(tw.InputError, match=r"lstm.*from 0 to 4"):
        run(layer("lstm", arrays, ["lengths"]), x, np.array([1, length]))


@each_cell
@pytest.mark.parametrize("mode", ["float16 tensors", "precision", "fast math"])
def test_between_other_layers_in_16_bits(backend, cell, mode):
    rng = np.random.default_rng(0)
    x, arrays = operands(rng, cell, (4, 3, 6), 10, 2, EVERYTHING)
    before, after = normal(rng, 6, 6) / 2, normal(rng, 20, 5) / 4

    def build(g, x):
        y, h, *_ = layer(cell, arrays, direction="bidirectional")(g, x @ before)
        return g.reshape(g.transpose(y, (0, 2, 1, 3)), (4, 3, 20)) @ after, h * 2

    y, h, *_ = reference(cell, x @ before, arrays, "bidirectional")
    options = {"precision": {"precision": "float16"}, "fast math": {"fast_math": True}}
    fed = x.astype(np.float16) if mode == "float16 tensors" else x
    got = run(build, fed, **options.get(mode, {}))
    assert {result.dtype for result in got} == {fed.dtype}
    expected = y.transpose(0, 2, 1, 3).reshape(4, 3, 20) @ after, h * 2
    assert_close(got, expected, 5e-2 if mode == "fast math" else 1e-2)


def test_check_ranks_a_recurrent_layer():
    x, arrays = operands(np.random.default_rng(0), "gru", (4, 3, 6), 10, 1, EVERYTHING)
    g = tw.Graph()
    g.output("y", g.gru(g.input("x", x.shape), **arrays, name="memory")[0])
    [row] = tw.check(g, {"x": x}, precision="float16")
    assert (row.node, row.op) == ("memory", "gru")
    assert 1e-5 < row.error < 3e-3
