"""What is particular to OpenGL ES. The shared convolution tests are in `tests/kernels`."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tilework as tw
from tests.support import harness, reference
from tests.support.convolution import Case, cases, convolve
from tests.support.harness import assert_sum, matrix_rows, model_of, normal, sizes
from tests.support.networks import relative_error
from tests.support.small_network import small_network

pytestmark = pytest.mark.gles
RNG = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def on_gles(monkeypatch):
    monkeypatch.setitem(harness.COMPILE_OPTIONS, "target", "gles")


@pytest.fixture
def limit(monkeypatch):
    from tilework.backends.gles.device import usable_devices

    device = usable_devices()[0]
    return lambda **limits: monkeypatch.setattr(device, "limits", device.limits._replace(**limits))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize(("parity", "variant"), [(0, "paired"), (1, "single")])
@given(data=st.data())
def test_1x1_pairs_even_depths(dtype, parity, variant, data):
    depths = sizes(65).map(lambda n: 2 * n - parity)
    case = data.draw(cases(kernel=st.just((1, 1)), groups=st.just(1), depth=depths))
    kernel, *result = convolve(case, "auto", dtype, weight_type="float16", precision="float16")
    assert kernel == f"direct 1x1 fp16 {variant} gles"
    assert_sum(*result)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("name", reference.ACTIVATIONS)
def test_every_activation_is_fused(name):
    x = np.r_[np.linspace(-9, 9, 397), 1e-4, -1e-4, -1e4, -110, 110, 1e4, np.nan].astype(np.float32)
    x = {"sqrt": abs(x), "log": abs(x) + 0.01, "exp": x.clip(max=80)}.get(name, x).reshape(
        1, 1, 1, -1
    )
    model = model_of(lambda g, x: g.activation(g.conv2d(x, np.ones((1, 1, 1, 1))), name), x)
    assert [row.target for row in matrix_rows(model)] == ["gles"]
    assert matrix_rows(model)[0].op == f"conv2d + {name}"
    np.testing.assert_allclose(model(x), reference.ACTIVATIONS[name](reference.wide(x)), 2e-5, 1e-6)


def test_halves_round_to_nearest_even():
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    w = np.r_[halves, (halves[1:] + halves[:-1]) / 2, 1e9].reshape(-1, 1, 1, 1)
    x = -np.ones((1, 1, 1, 1), np.float32)
    got = model_of(lambda g, x: g.conv2d(x, w), x, precision="float16")(x)
    np.testing.assert_array_equal(got.ravel(), -w.ravel().clip(max=65504).astype(np.float16))


@pytest.mark.parametrize("shape", [(2, 6, 5, 7), (2, 1, 5, 7), (6, 1, 1), ()])
def test_groups_inherit_the_hints_and_share_the_epilogue(shape):
    x, w, z = normal(RNG, 2, 4, 5, 7), normal(RNG, 6, 2, 3, 3), normal(RNG, *shape)
    scale = normal(RNG, 6, 1, 1)

    def build(g, x, z):
        y = g.conv2d(x, w, w[:, 0, 0, 0], padding=1, groups=2, name="grouped", target="gles")
        return g.relu(y * scale + z)

    model = model_of(build, x, z, conv_method="winograd")
    assert relative_error(model(x, z), model_of(build, x, z, target="cpu")(x, z)) < 1e-6
    assert len(matrix_rows(model)) == 2
    for row in matrix_rows(model):
        assert (row.nodes[0], row.target) == ("grouped", "gles")
        assert row.op == "conv2d + scale + bias + residual + relu"
        assert row.note.startswith("winograd unused")


def test_other_nodes_run_on_the_cpu_and_many_threads_share_the_model():
    g, image, expected = small_network()
    model = tw.compile(g, target="gles")
    assert relative_error(model(image), expected) < 1e-5
    for row in model.explain():
        on_device = "conv2d" in row.op or row.kernel in ("transfer", "view")
        assert (row.target, row.note[:11]) == (
            ("gles", "") if on_device else ("cpu", "not on gles")
        )
    assert all(row.seconds for row in model.profile({"image": image}, 1) if "conv2d" in row.op)

    images = [
        np.tile(image[:, :, : 8 + i], (1 + i, 1, 1, 1)) for i in range(12)
    ]  # The arena grows.
    with ThreadPoolExecutor(4) as pool:
        for got, right in zip(pool.map(model, images), map(tw.compile(g), images), strict=True):
            assert relative_error(got, right) < 1e-5


def test_a_method_that_the_node_names_is_an_error():
    with pytest.raises(tw.UnsupportedError, match="only the direct method"):
        convolve(Case(4, 4), "gemm")


def test_few_and_small_work_groups(limit):
    limit(group_size=8, groups=7)
    assert_sum(*convolve(Case(5, 33, batch=2), "direct")[1:])


def test_long_work_is_cut_into_jobs(monkeypatch):
    from tilework.backends.gles import shaders

    x, w, calls = normal(RNG, 1, 8, 34, 34), normal(RNG, 16, 8, 3, 3), []
    model = model_of(lambda g, x: g.conv2d(x, w), x)
    monkeypatch.setattr(shaders, "MOST_WORK", 32 * 32 * w.size // 4)
    for name in ("glDispatchCompute", "glFlush"):
        call = getattr(shaders.GL, name)
        monkeypatch.setattr(shaders.GL, name, lambda *a, call=call: calls.append(a) or call(*a))
    assert relative_error(model(x), reference.conv(x, w)) < 1e-6
    assert calls == [(4, 1, 1), ()] * 4


def test_a_reset_is_an_error_and_never_stale_output(monkeypatch):
    from tilework.backends.gles.device import usable_devices

    x, device = np.ones((1, 1, 2, 2), np.float32), usable_devices()[0]
    model = model_of(lambda g, x: g.conv2d(x, x), x)
    assert model(x) == 4
    monkeypatch.setattr(device, "_was_reset", False)
    # A driver reports the cause only until the reset is over.
    statuses = [0x8253]
    monkeypatch.setattr(device, "_reset_status", lambda: statuses and statuses.pop())
    for _ in range(2):
        with pytest.raises(tw.DeviceError, match="was reset"):
            model(x)


def test_an_arena_may_be_larger_than_a_buffer(limit):
    x, w = normal(RNG, 1, 4, 15, 15), normal(RNG, 4, 4, 1, 1)
    limit(buffer_bytes=4096)
    model = model_of(lambda g, x: g.conv2d(g.conv2d(x, w), w) + x, x)
    assert relative_error(model(x), reference.conv(reference.conv(x, w), w) + x) < 1e-6
    [memory] = model._devices
    assert len(memory._arena_slots) == 3


def test_small_buffers(limit):
    limit(buffer_bytes=4096)
    kernel, *result = convolve(Case(32, 32), "direct")
    assert "gles" not in kernel
    assert_sum(*result)
    with pytest.raises(tw.DeviceError, match=r"at most 4096 bytes.*smaller batch"):
        convolve(Case(4, 4, extra=(40, 40)), "direct")


@pytest.mark.parametrize(("depth", "target"), [(59_990, "gles"), (70_000, "cpu")])
def test_long_sums_are_not_cut_short(depth, target):
    x = np.ones((1, depth, 1, 1), np.float32)
    model = model_of(lambda g, x: g.conv2d(x, np.ones((1, depth, 1, 1))), x)
    assert (model(x).item(), matrix_rows(model)[0].target) == (depth, target)


def test_an_absent_device_lists_the_present_ones():
    with pytest.raises(tw.DeviceError, match=r"no target 'gles:99'.*'gles:0' \("):
        model_of(lambda g, x: g.relu(x), np.ones(1, np.float32), target="gles:99")


def test_the_first_model_of_a_process_can_be_freed():
    program = """import gc, weakref, tilework as tw
g = tw.Graph()
g.output("y", g.conv2d(g.input("x", (1, 1, 1, 1)), [[[[3.0]]]]))
model = tw.compile(g, target="gles")
held = weakref.ref(g), weakref.ref(*model._devices)
del g, model
gc.collect()
print([reference() for reference in held])"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[None, None]\n"


NO_LIBRARY = """
def refuse(event, arguments):
    if event == "ctypes.dlopen" and "GL" in str(arguments[0]):
        raise OSError("no such library")
sys.addaudithook(refuse)"""


@pytest.mark.parametrize(
    ("setup", "advice"),
    [
        ("sys.modules['OpenGL'] = None", "tilework[gles]"),
        (NO_LIBRARY, "libegl1"),
        ("os.environ['__EGL_VENDOR_LIBRARY_FILENAMES'] = os.devnull", "libegl-mesa0"),
    ],
    ids=["no PyOpenGL", "no EGL", "no driver"],
)
def test_what_to_install(setup, advice):
    program = f"""import os, sys\n{setup}
import tilework as tw
tw.ops.conv2d([[[[2.0]]]], [[[[3.0]]]], target="gles")"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stderr.splitlines()[-1].startswith("tilework.errors.DeviceError")
    assert advice in result.stderr.splitlines()[-1]
