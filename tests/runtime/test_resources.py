"""What a run holds and how soon it stops, in bytes and counts."""

import gc
import weakref

import numpy as np
import pytest

import tilework as tw
from tests.support.harness import model_of, normal
from tests.support.small_network import small_network
from tilework import _native

MIB = 2**20


def arena_bytes(build, shape, dtype="float32"):
    g = tw.Graph()
    g.output("y", build(g, g.input("x", shape, dtype)))
    model = tw.compile(g)
    [program] = model._pipeline.programs
    return program.schedule([shape]).plan.arena_bytes + model.explain().weight_bytes


def test_the_best_positions_need_no_copy_of_their_row():
    assert arena_bytes(lambda g, x: g.argmax(x, 0), (30_000_000,), "uint8") < MIB
    assert arena_bytes(lambda g, x: g.top_k(x, 100)[0], (30_000_000,)) < MIB


def test_the_gaps_of_a_transposed_convolution_take_no_memory():
    w = np.ones((64, 64, 3, 3))
    needed = arena_bytes(
        lambda g, x: g.conv_transpose2d(x, w, stride=2, dilation=63), (1, 64, 8, 8)
    )
    assert needed < 3 * 64 * 141 * 141 * 4


def test_a_plan_for_resizing_holds_no_table():
    """The taps are a step's result, so planning for a length that no memory holds costs nothing."""
    g = tw.Graph()
    g.output("y", g.resize(g.input("x", (1, 1, "n")), scale=3, mode="linear"))
    model = tw.compile(g)
    assert model._pipeline.programs[0].schedule([(1, 1, 2**31 - 1)]).plan.arena_bytes > 2**35
    for n in (4, 9):
        centres = (np.arange(3 * n) + 0.5) / 3 - 0.5
        got = model(np.arange(n, dtype=np.float32).reshape(1, 1, n))
        np.testing.assert_allclose(got.ravel(), centres.clip(0, n - 1), rtol=1e-6)


def test_a_timeout_stops_within_a_step():
    x = np.ones((1, 1, 20_000, 64), np.float32)
    model, out = model_of(lambda g, x: g.attention(x, x, x), x), np.zeros_like(x)
    with pytest.raises(tw.RunTimeoutError):
        model._run((x,), (out,), timeout=0.05)
    assert not out.all()
    small = model_of(lambda g, x: g.attention(x, x, x), x[..., :500, :])
    np.testing.assert_allclose(small(x[..., :500, :]), 1, rtol=1e-5)


def test_a_run_waits_for_a_device_only_as_its_work_adds_up():
    """The first run waits at every step, to time it. However long that took, the next does not."""
    waits, lock = [], _native.RunLock()
    steps = [_native.Callback(lambda _, timed: waits.append(timed), lock) for _ in range(50)]
    runner = _native.Runner([], print, lambda *_: _native.Plan(steps, 0, [], [], []))
    for _ in range(3):
        runner.run(())
    assert waits[:50] == [True] * 50
    assert sum(waits[100:]) <= 1


@pytest.fixture
def no_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("staged", [False, True])
def test_deleting_a_model_frees_it_at_once(convolver, no_collector, staged):
    g, image, _ = small_network()
    if staged:
        g.output("found", g.nonzero(next(iter(g.outputs.values()))))
    model = tw.compile(g, target=convolver if convolver in ("opencl", "gles") else "cpu")
    model(image)
    programs = model._pipeline.programs
    parts = [*programs, *(f for program in programs for f in program.primitives)]
    parts += [held for p in programs for each in p.weights.sizes.values() for held in each]
    alive = [weakref.ref(part) for part in parts if hasattr(part, "__weakref__")]
    del model, programs, parts
    assert [part() for part in alive if part()] == []


def test_a_model_frees_its_own_arenas_and_no_others():
    def softmaxes(rows):
        x = normal(np.random.default_rng(0), rows, 1024)
        model = model_of(lambda g, x: g.softmax(g.softmax(x)), x)
        model(x)
        return model

    large = softmaxes(9000)
    held = _native.idle_arena_bytes()
    softmaxes(1)
    assert _native.idle_arena_bytes() == held >= 9000 * 1024 * 4
    del large
    assert _native.idle_arena_bytes() <= held - 9000 * 1024 * 4
