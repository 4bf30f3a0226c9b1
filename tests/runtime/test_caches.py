"""State that attention appends to in place."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tilework as tw
from tests.support.harness import normal
from tests.support.state import count_plans, has_only_caches, state_rows

RNG = np.random.default_rng(0)
TABLE = normal(RNG, 50, 8, 8)  # Of each token: 4 heads of queries, and 2 each of keys and values.


def decoder(dtype="float32", change=lambda g, keys: keys, **attention):
    g = tw.Graph()
    ids = g.input("input_ids", ("batch", "new"), "int64")
    q, *new = g.split(g.transpose(g.gather(TABLE, ids), (0, 2, 1, 3)), [4, 2, 2], 1)
    whole = []
    for part, x in zip(("key", "value"), new, strict=True):
        past = g.input(f"past.{part}", ("batch", 2, "past", 8), dtype)
        g.output(f"present.{part}", present := g.concat([past, g.cast(x, dtype)], 2))
        whole.append(g.cast(present, "float32"))
    attention = {"causal": "bottom_right"} | attention
    g.output("y", g.attention(q, change(g, whole[0]), whole[1], **attention))
    return g


def expected(ids):
    q, k, v = np.split(TABLE[ids].astype(np.float64).transpose(0, 2, 1, 3), [4, 6], 1)
    scores = np.exp(q @ k.repeat(2, 1).swapaxes(2, 3) / 8**0.5) * np.tri(ids.shape[1])
    return scores / scores.sum(3, keepdims=True) @ v.repeat(2, 1)


def fed(context, ids, *cuts):
    return np.concatenate([context.run({"input_ids": x})["y"] for x in np.split(ids, cuts, 1)], 2)


@pytest.mark.parametrize(
    ("dtype", "options", "storage"),
    [
        ("float32", {}, "float32"),
        ("float16", {}, "float16"),
        ("float32", {"fast_math": True}, "float16"),
        ("float32", {"precision": "float16"}, "float16"),
    ],
)
def test_a_cache_grows_and_its_steps_need_no_plans(monkeypatch, dtype, options, storage):
    model, ids = (
        tw.compile(decoder(dtype), state="auto", **options),
        RNG.integers(50, size=(2, 600)),
    )
    [row] = state_rows(model)
    assert (row.nodes, row.kernel, row.storage) == (("past.key", "past.value"), "cache", storage)
    assert "cast" not in [row.op for row in model.explain()]
    plans, context = count_plans(monkeypatch), model.context()
    got = fed(context, ids, *range(200, 600))
    np.testing.assert_allclose(got, expected(ids), atol=1e-5 if storage == "float32" else 3e-2)
    assert (context.length, len(plans)) == (600, 4)  # The prompt's, and one for each capacity.


def test_truncating_profiling_and_failing():
    model = pickle.loads(pickle.dumps(tw.compile(decoder(), state="auto")))
    context, ids = model.context(), RNG.integers(50, size=(1, 300))
    assert has_only_caches(model)
    fed(context, np.concatenate([ids[:, :7], ids[:, 99:120]], 1))
    context.truncate(7)
    with pytest.raises(tw.InputError, match="50"):
        context.run({"input_ids": [[50]]})
    with pytest.raises(tw.RunTimeoutError):
        context.run({"input_ids": np.ones((1, 3000), np.int64)}, timeout=0)
    assert "cached_attention" in [row.op for row in context.profile({"input_ids": [[1, 2]]}, 2)]
    assert context.length == 7
    np.testing.assert_allclose(fed(context, ids[:, 7:], 1, 9), expected(ids)[:, :, 7:], atol=1e-5)


def test_contexts_share_a_model_among_threads():
    model, texts = tw.compile(decoder(), state="auto"), RNG.integers(50, size=(6, 1, 40))
    with ThreadPoolExecutor(3) as pool:
        results = pool.map(lambda ids: fed(model.context(), ids, *range(3, 40)), texts)
    for got, ids in zip(results, texts, strict=True):
        np.testing.assert_allclose(got, expected(ids), atol=1e-5)


def test_a_context_in_use_is_refused():
    context = tw.compile(decoder(), state="auto").context()

    class Meddling:
        def __array__(self, *_, **__):
            with pytest.raises(tw.InputError, match="in use"):
                context.reset()
            return np.ones((1, 2), np.int64)

    context.run({"input_ids": Meddling()})
    assert context.length == 2


def test_a_step_copies_no_cache():
    context = tw.compile(decoder(), state="auto").context()
    fed(context, np.ones((1, 1101), np.int64), 1100)
    tracemalloc.start()
    context.run({"input_ids": [[1]]})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1100 * 2 * 8


def also_added(g, keys):
    g.output("sum", keys + keys)
    return keys


@pytest.mark.parametrize(
    ("given", "outputs", "note"),
    [
        ({"change": also_added}, None, "something other than one attention reads it"),
        ({"change": lambda g, keys: keys * keys}, None, "only one of its attention's keys"),
        ({"causal": True}, None, "does not let the last query see the last key"),
        ({}, ["y", "present.key"], "also an output"),
    ],
)
def test_what_is_no_cache_is_fed_back(given, outputs, note):
    g, ids = decoder(**given), RNG.integers(50, size=(2, 9))
    model = tw.compile(g, state="auto", outputs=outputs)
    assert {row.kernel for row in state_rows(model)} == {"array"}
    assert note in state_rows(model)[1].note
    plain, empty = tw.compile(g), np.zeros((2, 2, 0, 8), np.float32)
    *past, _ = plain(ids[:, :5], empty, empty)
    y = plain(ids[:, 5:], *past[:2])[-1]
    np.testing.assert_array_equal(fed(model.context(), ids, 5)[:, :, 5:], y)


def test_a_device_keeps_its_attention(backend):
    ids = RNG.integers(50, size=(1, 6))
    target = "opencl" if backend == "opencl" else "cpu"
    model = tw.compile(decoder(), state="auto", target=target)
    assert {row.target for row in model.explain() if "attention" in row.op} == {target}
    np.testing.assert_allclose(fed(model.context(), ids, 4, 5), expected(ids), atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "view"),
    [
        (("new", 8), lambda g, x: x),
        (("new", 2, 8), lambda g, x: g.transpose(x, (1, 0, 2))),
        ((2, "new", 12), lambda g, x: g.transpose(g.reshape(x, (2, -1, 3, 4)), (0, 2, 1, 3))),
    ],
)
def test_a_cache_of_any_layout(shape, view):
    g, axis = tw.Graph(), shape.index("new")
    x, whole = g.input("x", shape), []
    for name, new in (("k", x), ("v", x * x)):
        past = g.input(f"past_{name}", ["past" if n == "new" else n for n in shape])
        whole.append(view(g, g.output(f"present_{name}", g.concat([past, new], axis))))
    g.output("y", g.attention(view(g, x), *whole, causal="bottom_right"))
    model, xs = tw.compile(g, state="auto"), normal(RNG, *[7 if n == "new" else n for n in shape])
    assert has_only_caches(model)
    context, empty = model.context(), xs.take([], axis)
    got = np.concatenate([context.run({"x": x})["y"] for x in np.split(xs, [3, 4], axis)], -2)
    np.testing.assert_allclose(got, tw.compile(g)(xs, empty, empty)[-1], atol=1e-5)
