"""Compiling and calling a model."""

import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest

import tilework as tw
from tests.support import reference
from tests.support.harness import model_of, normal

RNG = np.random.default_rng(0)
A, W = normal(RNG, 6, 4), normal(RNG, 3, 4)


@pytest.fixture
def graph():
    g = tw.Graph()
    a, b = g.input("a", ("n", 4)), g.input("b", ("n", 3))
    hidden = g.fully_connected(a, W, name="hidden")
    g.output("sum", g.add(hidden, b, name="add"))
    g.output("echo", a)
    return g


def test_ways_to_call(graph):
    model, b = tw.compile(graph), np.ones((6, 3), np.float32)
    outputs = model.run({"b": b, "a": A})
    assert list(outputs) == list(model.outputs) == ["sum", "echo"]
    assert (model.inputs["a"].shape, model.inputs["a"].dtype) == (("n", 4), np.float32)
    np.testing.assert_allclose(outputs["sum"], A @ W.T + 1, atol=1e-5)
    for total, echo in (model(A, b), model(A, b=b), model(b=b, a=A)):
        np.testing.assert_array_equal(total, outputs["sum"])
        np.testing.assert_array_equal(echo, A)
        assert echo.flags.owndata
        assert echo.flags.writeable


def test_any_tensor_can_be_an_output(graph):
    model = tw.compile(graph, outputs=["hidden"])
    assert list(model.inputs) == ["a"]
    np.testing.assert_allclose(model.run({"a": A, "b": None})["hidden"], A @ W.T, atol=1e-5)
    with pytest.raises(tw.ModelError, match="unknown tensor 'hiden'"):
        tw.compile(graph, outputs=["hiden"])


def test_sizes_vary_from_call_to_call():
    g, w = tw.Graph(), normal(RNG, 16, 16, 3, 3)
    g.output("y", g.conv2d(g.input("x", ("n", 16, "h", "w")), w, padding=1))
    model = tw.compile(g)
    for shape in [(1, 16, 9, 4), (3, 16, 1, 1), (0, 16, 5, 5), (1, 16, 9, 4), (2, 16, 17, 30)]:
        x = normal(RNG, *shape)
        np.testing.assert_allclose(
            model(x), reference.conv(x, w, padding=((1, 1), (1, 1))), atol=1e-3
        )
    with pytest.raises(tw.InputError, match=r"conv2d.*at least 1 rows in the image, got 0.*h=0"):
        model(np.ones((1, 16, 0, 3), np.float32))


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


FORMS = {
    "fortran": np.asfortranarray,
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "sliced": lambda a: np.repeat(a, 2, 1)[:, ::2],
    "broadcast": lambda a: np.broadcast_to(a[0], a.shape),
    "read-only": lambda a: np.frombuffer(a.tobytes(), a.dtype).reshape(a.shape),
    "byte-swapped": lambda a: a.astype(">f4"),
    "unaligned": unaligned,
    "float64": lambda a: a.astype(np.float64),
    "list": lambda a: a.tolist(),
}


class Foreign:
    """A tensor that NumPy can reach only through DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_tensors_come_through_dlpack():
    import torch

    model = model_of(lambda g, x: g.fully_connected(x, torch.from_numpy(W)), A)
    for x in (Foreign(A), torch.from_numpy(A.T.copy()).T, torch.from_numpy(A).double()):
        np.testing.assert_array_equal(model(x), model(A))
    with pytest.raises(tw.InputError, match="detach"):
        model(torch.from_numpy(A).requires_grad_())


def test_bf16_that_fp16_cannot_hold_is_refused():
    with pytest.raises(tw.InputError, match="too large for float16"):
        model_of(lambda g, x: g.relu(x), np.ones(1, np.float16))(np.array([1e10], "bfloat16"))


def test_a_fixed_batch_says_how_to_export_again():
    with pytest.raises(tw.InputError, match=r"batch size is fixed.*dynamic_shapes"):
        model_of(lambda g, x: g.relu(x), A)(A[:2])


@pytest.mark.parametrize("form", FORMS)
def test_arrays_in_any_form_act_as_a_plain_copy(form):
    x, w = FORMS[form](A), FORMS[form](W)
    plain = model_of(lambda g, x: g.fully_connected(x, np.array(w, np.float32)), A)
    model = model_of(lambda g, x: g.fully_connected(x, w), A)
    np.testing.assert_array_equal(model(x), plain(np.array(x, np.float32, order="C")))
    np.testing.assert_array_equal(tw.ops.fully_connected(x, w), model(x))


B = np.ones((6, 3), np.float32)
BAD_CALLS = {
    "unknown input 'c'; expected one of 'a', 'b'": lambda m: m.run({"a": A, "b": B, "c": B}),
    r"input 'b' is missing; expected float32 \('n', 3\)": lambda m: m(A),
    "got 3 arrays": lambda m: m(A, B, B),
    "both by position and by name": lambda m: m(A, a=A),
    "expected a mapping": lambda m: m.run(A),
    r"input 'a': expected shape \('n', 4\), got \(4,\)": lambda m: m(A[0], B),
    r"expected shape \('n', 4\), got \(6, 3\)": lambda m: m(B, B),
    "'n' is 6 in input 'a'": lambda m: m(A, B[:2]),
    "input 'a': expected dtype float32, got uint8": lambda m: m(A.astype(np.uint8), B),
    "float32, got int16": lambda m: m(list(A.astype(np.int16)), B),
    "got dtype complex64": lambda m: m(A.astype(np.complex64), B),
    "got NoneType": lambda m: m(None, B),
    "got str": lambda m: m("cat.png", B),
    "inhomogeneous": lambda m: m([[1], [1, 2]], B),
    "masked": lambda m: m(np.ma.masked_less(A, 0), B),
    "too large for float32": lambda m: m(np.full((6, 4), 1e300), B),
}


@pytest.mark.parametrize("message", BAD_CALLS)
def test_bad_calls_say_what_was_expected(graph, message):
    model = tw.compile(graph)
    with pytest.raises(tw.InputError, match=message):
        BAD_CALLS[message](model)
    assert model(A, B)[0].shape == (6, 3)


@pytest.mark.parametrize(
    "options",
    [
        {"threads": 0},
        {"threads": 10**6},
        {"threads": 1.5},
        {"target": "tpu"},
        {"precision": "int8"},
        {"outputs": []},
        {"outputs": "sum"},
        {"fast_math": "yes"},
    ],
    ids=str,
)
def test_bad_options_are_refused(graph, options):
    with pytest.raises(tw.TileworkError, match="expected"):
        tw.compile(graph, **options)


@pytest.mark.parametrize(("size", "error"), [(10**6, tw.DeviceError), (2 * 10**6, tw.InputError)])
def test_a_result_too_large_for_memory_is_an_error(size, error):
    g = tw.Graph()
    x = g.input("x", ("n", 1))
    g.output("y", g.mean(x + g.transpose(x)))
    with pytest.raises(error, match=r"memory|too large"):
        tw.compile(g)(np.ones((size, 1), np.float32))


def test_lazy_weights_load_once_at_compile_and_are_not_kept():
    loaded = []

    def load():
        array = np.ones((200, 200), np.float32)
        loaded.append(weakref.ref(array))
        return array

    g, weights = tw.Graph(), tw.Lazy((200, 200), "float32", load)
    g.output("y", g.input("x", (1, 200)) @ weights @ weights)
    assert not loaded
    model, graph_alive = tw.compile(g), weakref.ref(g)
    del g
    gc.collect()
    assert [alive() for alive in (*loaded, graph_alive)] == [None, None]
    assert model.explain().weight_bytes <= 200 * 208 * 4
    assert set(model(np.ones((1, 200))).flat) == {40000}


@pytest.mark.parametrize(
    ("load", "message"),
    [(lambda: np.ones(3), r"shape \(4,\), got \(3,\)"), (lambda: {}["w"], "KeyError")],
)
def test_a_faulty_accessor_names_its_weights(load, message):
    with pytest.raises(tw.ModelError, match=f"weights 'w'.*{message}"):
        model_of(lambda g, x: x * g.constant(tw.Lazy((4,), "float32", load), "w"), A)


def test_later_changes_to_arrays_have_no_effect():
    w, c = W.copy(), np.ones((6, 3), np.float32)
    model = model_of(lambda g, x: g.fully_connected(x, w) * tw.Lazy(c.shape, "f4", lambda: c), A)
    before = model(A)
    w[:] = c[:] = 0
    np.testing.assert_array_equal(model(A), before)


def test_reports_print_and_iterate(graph):
    graph.output("z", graph.softmax(graph.outputs["sum"], name="[bold]\x1b[2J"))
    model = tw.compile(graph)
    explanation, profile = model.explain(), model.profile({"a": A, "b": B})
    assert explanation[0].nodes == profile[0].nodes == ("hidden", "add")
    assert sum(row.share for row in profile) == pytest.approx(1)
    assert profile[0].gflops * profile[0].seconds == pytest.approx(2 * 6 * 4 * 3 / 1e9)
    for text in (str(explanation), str(profile)):
        assert "hidden, add" in text
        assert r"[bold]\x1b[2J" in text


def test_importing_is_light():
    check = "import sys, tilework; sys.exit(bool({'onnx', 'rich'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", check], check=True)
