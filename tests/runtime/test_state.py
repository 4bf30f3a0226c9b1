"""State that a context feeds back as arrays."""

import pickle

import numpy as np
import pytest

import tilework as tw
from tests.support.harness import normal

RNG = np.random.default_rng(0)


def running_sum():
    g = tw.Graph()
    total = g.input("x", (None, 3)) + g.input("state", (None, 3))
    g.output("y", total * 2)
    g.output("stateN", total)
    return g


def history():
    """It gives back all that it was fed, and all that was filled in."""
    g = tw.Graph()
    ids = g.input("input_ids", ("batch", "new"), "int64")
    g.output("mask", g.input("attention_mask", ("batch", "total"), "int64"))
    g.output("positions", g.input("position_ids", ("batch", "new"), "int32"))
    g.output("slots", g.input("cache_position", ("new",), "int64"))
    whole = g.concat([g.input("past.0", ("batch", "past"), "int64"), ids], 1)
    g.output("all", g.gather(np.arange(100), whole))
    g.output("present.0", whole)
    return tw.compile(g, state="auto")


@pytest.mark.parametrize("state", ["auto", {"state": "stateN"}])
def test_a_state_of_fixed_shape_starts_at_zero(state):
    model, xs = tw.compile(running_sum(), state=state), normal(RNG, 4, 2, 3)
    assert (list(model.inputs), list(model.outputs)) == (["x"], ["y"])
    one, other = model.context(), pickle.loads(pickle.dumps(model)).context()
    for x, total in zip(xs, xs.cumsum(0), strict=True):
        np.testing.assert_allclose(one.run({"x": x})["y"], 2 * total, rtol=1e-6)
        np.testing.assert_allclose(other.run({"x": -x})["y"], -2 * total, rtol=1e-6)
    one.reset()
    np.testing.assert_array_equal(one.run({"x": xs[:, 0]})["y"], 2 * xs[:, 0])


def test_a_state_that_is_asked_for_is_the_callers_copy():
    context = tw.compile(running_sum(), state="auto", outputs=["stateN"]).context()
    context.run({"x": [[1.0, 2, 3]]})["stateN"][:] = 0
    assert context.run({"x": [[1.0, 1, 1]]})["stateN"].tolist() == [[2, 3, 4]]


def test_masks_and_positions_are_filled_in():
    context = history().context()
    first = context.run({"input_ids": [[0, 5], [6, 7]], "attention_mask": [[0, 1], [1, 1]]})
    assert first["positions"].tolist() == [[0, 0], [0, 1]]
    second = context.run({"input_ids": [[8], [9]]})
    assert {name: y.tolist() for name, y in second.items()} == {
        "mask": [[0, 1, 1], [1, 1, 1]],
        "positions": [[1], [2]],
        "slots": [2],
        "all": [[0, 5, 8], [6, 7, 9]],
    }
    assert context.length == 3
    context.truncate(1)
    third = context.run({"input_ids": [[1], [2]]})
    assert (third["mask"].tolist(), third["all"].tolist()) == ([[0, 1], [1, 1]], [[0, 1], [6, 2]])


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        ({"input_ids": [[100]]}, "100"),
        ({"input_ids": [[1], [2]]}, "expected a batch of 1"),
        ({"input_ids": [1]}, "expected shape"),
        ({"input_ids": [[1]], "attention_mask": [[1]]}, r"expected shape \(1, 3\), for 2 past"),
        ({"input_ids": [[1]], "attention_mask": [[1, 2, 1]]}, "only zeros and ones"),
        ({"input_ids": [[1]], "position_ids": [[1, 2]]}, r"expected shape \(1, 1\)"),
        ({"input_ids": np.ones((1, 0), np.int64)}, "at least one new position"),
        ({"input_ids": [[1]], "past.0": [[1]]}, "is state"),
        ({"ids": [[1]]}, "unknown input 'ids'"),
        ({}, "'input_ids' is missing"),
        ([[1]], "expected a mapping"),
    ],
)
def test_a_refused_run_leaves_the_state(feed, message):
    context = history().context()
    context.run({"input_ids": [[3, 4]]})
    with pytest.raises(tw.InputError, match=message):
        context.run(feed)
    assert context.profile({"input_ids": [[9]]}, runs=1).seconds > 0
    assert context.run({"input_ids": [[5]]})["all"].tolist() == [[3, 4, 5]]


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (True, "expected 'auto' or a mapping"),
        ({"stat": "stateN"}, "unknown input 'stat'"),
        ({"state": "z"}, "unknown output 'z'"),
        ({"state": "wide"}, "cannot return as input 'state'"),
    ],
)
def test_faulty_pairs(state, message):
    g = running_sum()
    g.output("wide", g.concat([g.outputs["y"]] * 2, 1))
    with pytest.raises(tw.ModelError, match=message):
        tw.compile(g, state=state)


def test_misuse():
    model = history()
    for call in (lambda: model.run({"input_ids": [[1]]}), lambda: model([[1]])):
        with pytest.raises(tw.InputError, match="runs in a context"):
            call()
    for length in (1, -1, 0.0):
        with pytest.raises(tw.InputError, match="length"):
            model.context().truncate(length)
    with pytest.raises(tw.ModelError, match="has no state"):
        tw.compile(running_sum()).context()
    g = tw.Graph()
    g.output("x_out", g.input("x_in", (1,)) + 1)
    with pytest.raises(tw.ModelError, match="no input is named as the past"):
        tw.compile(g, state="auto")
