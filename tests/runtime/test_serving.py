"""`memory_limit`, `memory`, `out=`, `sizes=`, the log and the line of progress."""

import itertools
import logging
import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import tilework as tw
from tests.support.harness import COMPILE_OPTIONS, normal
from tests.support.networks import model_from
from tests.support.small_network import small_network
from tilework import notices
from tilework.backends import control_groups
from tilework.runtime import budget

RNG = np.random.default_rng(0)
X = normal(RNG, 4, 4)


def outer_product(**options):
    """Its one inner tensor, and its second output, grow with the square of the input."""
    g = tw.Graph()
    x = g.input("x", ("n", 4))
    square = g.softmax(x @ g.transpose(x, (1, 0)))
    g.output("sums", g.reduce(g.apply("sin", square), "sum", 1))
    g.output("square", square)
    return tw.compile(g, **COMPILE_OPTIONS, **options)


def test_the_need_is_what_the_limit_is_held_against(backend):
    x = normal(RNG, 300, 4)
    need = outer_product().memory({"x": x.shape})
    assert 2 * 4 * 300**2 <= need < 6 * 4 * 300**2
    assert outer_product(memory_limit=need)(x)[1].shape == (300, 300)
    tight = outer_product(memory_limit=need - 1)
    for model in (tight, pickle.loads(pickle.dumps(tight))):
        with pytest.raises(tw.DeviceError, match=f"needs {need:,} bytes, and memory_limit is"):
            model(x)
        assert model.memory({"x": x.shape}) == need
        assert model(X)[1].shape == (4, 4)


def test_the_default_limit_is_what_the_process_can_have(monkeypatch):
    assert outer_product().memory({"x": (10**6, 4)}) > 8 * 10**12
    with pytest.raises(tw.DeviceError, match="this process can have"):
        outer_product()(np.zeros((10**6, 4), "f"))
    monkeypatch.setattr(budget, "memory_capacity", lambda _: 10**6)
    with pytest.raises(tw.DeviceError, match="this process can have 1,000,000"):
        outer_product()(np.zeros((1000, 4), "f"))


@pytest.mark.parametrize(
    ("group", "files", "expected"),
    [
        ("0::/a", {"a/memory.max": "max"}, 3072),
        ("0::/a", {"a/memory.max": "900", "memory.max": "500"}, 1524),
        ("0::/a", {"a/memory.max": "900", "a/memory.swap.max": "0"}, 900),
        ("4:memory:/a", {"a/memory.limit_in_bytes": "9223372036854771712"}, 3072),
        ("4:memory:/a", {"a/memory.limit_in_bytes": "7", "a/memory.memsw.limit_in_bytes": "9"}, 9),
    ],
)
def test_memory_and_swap_of_a_container(tmp_path, group, files, expected):
    kind = "cgroup cgroup rw,memory" if "memory" in group else "cgroup2 cgroup2 rw"
    texts = {f"sys/{name}": text for name, text in files.items()}
    texts |= {"proc/self/cgroup": group, "proc/self/mountinfo": f"3 1 0:2 / /sys rw - {kind}"}
    texts["proc/meminfo"] = "MemTotal:   2 kB\nMemFree: 1 kB\nSwapTotal:  1 kB"
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert control_groups.memory_capacity(tmp_path) == expected


def test_sizes_that_values_decide_are_held_to_the_limit_too():
    source = model_from("g (int64[2] s) => (float[] y) { y = ConstantOfShape(s) }")
    model = tw.compile(source, memory_limit=10**6)
    assert model([3, 4]).shape == (3, 4)
    with pytest.raises(tw.DeviceError, match="memory_limit is 1,000,000"):
        model([1000, 1000])
    with pytest.raises(tw.UnsupportedError, match="depend on values"):
        model.memory({"s": (2,)})


def test_so_are_the_rows_of_an_endless_loop():
    text = """g (float[256] x, bool c) => (float[] rows) { rows = Loop("", c) <body = b
        (int64 i, bool go) => (bool on, float[256] row) { on = Identity(go) row = Neg(x) }> }"""
    with pytest.raises(tw.DeviceError, match="memory_limit"):
        tw.compile(model_from(text), memory_limit=10**6)(np.ones(256, "f"), True)


def test_the_need_of_variants_and_of_a_first_run_with_state():
    text = "g (float[n] a, float[n] b) => (float[] y) { y = Add(a, b) }"
    assert 4000 <= tw.compile(model_from(text)).memory({"a": (1,), "b": [1000]}) < 8000
    stateful = tw.compile(model_from(text), state={"a": "y"}, outputs=["y"])
    assert 4000 <= stateful.memory({"b": (1000,)}) < 8000


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ((3, 4), "a mapping from names to shapes"),
        ({}, "'x' is missing"),
        ({"x": (3, 5)}, "expected shape"),
        ({"x": (-1, 4)}, "at least 0"),
        ({"x": X}, "an integer"),
        ({"x": (2**39, 4)}, "at most"),
        ({"x": (2**30, 4)}, "too large"),
    ],
)
def test_faulty_shapes(shapes, message):
    with pytest.raises(tw.InputError, match=message):
        outer_product().memory(shapes)


@pytest.mark.parametrize("make", [np.empty_like, np.asfortranarray, lambda x: x[::-1], lambda x: x])
def test_out_takes_any_layout_and_may_be_an_input(backend, make):
    model, x = outer_product(), X.copy()
    expected, out = model.run({"x": X}), make(x)
    results = model.run({"x": x}, out={"square": out})
    assert results["square"] is out
    np.testing.assert_equal(results, expected)


def test_out_with_sizes_that_values_decide():
    model = tw.compile(model_from("g (float[n] x) => (int64[] y) { y = NonZero(x) }"))
    model.run({"x": [0.0, 1, 2]}, out={"y": (out := np.empty((1, 2), np.int64))})
    assert out.tolist() == [[1, 2]]


def test_a_faulty_out_is_left_as_it_is():
    model, sums, square = outer_product(), np.zeros_like(outer_product()(X)[0]), np.zeros_like(X)
    for out, message in (
        (square, "a mapping"),
        ({"y": square}, "unknown output 'y'"),
        ({"square": [0]}, "a NumPy array"),
        ({"square": np.broadcast_to(square, (4, 4))}, "read-only"),
        ({"sums": sums, "square": square[:3]}, r"float32 \(4, 4\) for out\['square'\]"),
        ({"sums": sums, "square": square.astype(float)}, "got float64"),
        ({"sums": square[0].reshape(sums.shape), "square": square}, "overlap"),
    ):
        with pytest.raises(tw.InputError, match=message):
            model.run({"x": X}, out=out)
    assert not sums.any()
    assert not square.any()


def test_sizes_of_a_built_graph():
    graph, image, expected = small_network()
    model = tw.compile(graph, sizes={"height": 31, "width": np.int64(29)}, outputs=["logits"])
    assert model.inputs["image"].shape == ("batch", 3, 31, 29)
    assert graph.inputs["image"].shape == ("batch", 3, "height", "width")
    np.testing.assert_allclose(model(image), expected, atol=1e-4)
    with pytest.raises(tw.InputError, match="expected shape"):
        model(image[..., 1:])


def test_sizes_of_a_file_reach_its_import_and_its_variants():
    text = """g (float[n, m, 4] a, float[k] b, float[k] c) => (float[] y) {
        s = Squeeze(a) t = Add(s, b) y = Add(t, c) }"""
    model = tw.compile(model_from(text), sizes={"n": 1, "m": 4})
    assert (model.inputs["a"].shape, model.outputs["y"].shape) == ((1, 4, 4), (4, 4))
    for c in (X[1], X[1, :1]):
        np.testing.assert_array_equal(model(X[None], X[0], c), X + X[0] + c)
    with pytest.raises(tw.InputError, match="expected shape"):
        model(X[None, 1:], X[0], X[1, :1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sizes": {"heigth": 3}}, "unknown dynamic size 'heigth'; expected one of 'batch'"),
        ({"sizes": {"height": 3.0}}, "an integer for size 'height'"),
        ({"sizes": [3]}, "a mapping"),
        ({"sizes": {"height": 0}}, "at least"),
        ({"memory_limit": "2G"}, "an integer for memory_limit"),
        ({"memory_limit": 0}, "at least 1"),
    ],
)
def test_faulty_options(options, message):
    with pytest.raises(tw.ModelError, match=message):
        tw.compile(small_network()[0], **options)


def test_each_plan_is_logged_once(caplog):
    model = outer_product()
    caplog.set_level(logging.DEBUG, "tilework")
    for x in (X, X[:2], X):
        model(x)
    assert [text.split(" in ")[0] for text in caplog.messages] == [
        f"built a plan for [({n}, 4)]" for n in (4, 2)
    ]


@pytest.mark.opencl
def test_steps_that_return_to_the_cpu_are_logged(caplog):
    caplog.set_level(logging.INFO, "tilework")
    tw.compile(model_from("g (double[3] x) => (double[3] y) { y = Neg(x) }"), target="opencl")
    assert "runs on the CPU, and not on opencl: it has no float64" in caplog.text


@pytest.mark.parametrize(("terminal", "slow"), [(False, True), (True, False), (True, True)])
def test_a_long_compile_shows_on_a_terminal_only(monkeypatch, capsys, terminal, slow):
    clock = itertools.count(step=float(slow))
    monkeypatch.setattr(notices, "time", SimpleNamespace(monotonic=clock.__next__))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    tw.compile(model_from('g (float[3] x) => (float[3] y) { ["a\x1bb"] y = Neg(x) }'))
    lines = capsys.readouterr().err.split("\r\x1b[K")
    assert lines[-1] == ""
    assert ("Tilework is compiling: a\\x1bb" in lines) == (len(lines) > 1) == (terminal and slow)
