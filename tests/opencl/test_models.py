"""Whole models on a device, and across devices."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tilework as tw
from tests.support.harness import model_of, normal
from tests.support.networks import relative_error
from tests.support.small_network import small_network
from tilework.backends import packers
from tilework.backends.opencl import choice
from tilework.graph.dtypes import BFLOAT16

pytestmark = pytest.mark.opencl


def transfers(model):
    return [row.op for row in model.explain() if row.kernel == "transfer"]


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [({}, 1e-5), ({"fast_math": True}, 2e-2), ({"precision": "float16"}, 3e-3)],
    ids=["fp32", "fast-math", "fp16"],
)
def test_a_network_stays_on_the_device(options, tolerance):
    g, image, expected = small_network()
    model = tw.compile(g, target="opencl", **options)
    assert relative_error(model(image), expected) < tolerance
    assert {row.target for row in model.explain()} == {"opencl"}
    assert transfers(model) == ["upload", "download"]
    assert all(
        row.seconds > 0 for row in model.profile({"image": image}, 1) if row.kernel != "view"
    )


def test_new_shapes_repack_nothing_and_leave_old_plans_right(monkeypatch):
    g, image, expected = small_network()
    model = tw.compile(g, target="opencl")
    monkeypatch.delattr(packers, "packed_once")
    monkeypatch.delattr("tilework.backends.opencl.stream.Stream.upload")
    for copies in (1, 0, 9, 1):
        batch = np.tile(image, (copies, 1, 1, 1))
        model(batch * np.nan)
        np.testing.assert_allclose(model(batch), np.tile(expected, (copies, 1)), atol=1e-4)


@pytest.mark.parametrize("elements", [1, 2**20, 2**21, 3 * 2**20 + 5])
def test_copies_of_any_size_pass_through_the_staging_buffer(elements):
    g = tw.Graph()
    x, y = (g.input(name, (elements,), "float32") for name in "xy")
    g.output("sum", x + y)
    g.output("difference", x - y)
    model = tw.compile(g, target="opencl")
    for a, b in np.random.default_rng(0).random((2, 2, elements), np.float32):
        np.testing.assert_array_equal(model(a, b), (a + b, a - b))


def test_many_threads_run_one_model():
    rng = np.random.default_rng(0)
    w, g = normal(rng, 16, 16), tw.Graph()
    g.output("y", g.input("x", ("n", 16)) @ w @ w)
    model, inputs = tw.compile(g, target="opencl"), [normal(rng, 9 + n % 7, 16) for n in range(200)]
    with ThreadPoolExecutor(4) as pool:
        for x, got in zip(inputs, pool.map(model, inputs), strict=True):
            assert relative_error(got, x @ w @ w) < 1e-5


def test_mixed_targets_copy_only_at_their_borders():
    rng = np.random.default_rng(0)
    x, w = normal(rng, 9, 16), normal(rng, 16, 16)

    def build(g, x):
        first = g.matmul(x @ w, w)
        on_cpu = g.softmax(g.relu(first, target="cpu"), target="cpu")
        return on_cpu @ w + first, first

    model = model_of(build, x)
    for got, expected in zip(model(x), model_of(build, x, target="cpu")(x), strict=True):
        assert relative_error(got, expected) < 1e-5
    assert transfers(model) == ["upload", "download", "upload", "download"]


def test_a_node_that_the_device_lacks_runs_on_the_cpu():
    x = np.ones((1, 1, 2, 2), np.float32)
    model = model_of(lambda g, x: g.max_pool2d(x, 1, stride=2**21), x)
    [row] = (row for row in model.explain() if row.op == "max_pool2d")
    assert (row.target, row.note[:14]) == ("cpu", "not on opencl:")
    assert model(x).tolist() == [[[[1]]]]


def test_a_stopped_run_leaves_no_fault_to_the_next():
    x = np.float32([5, 6, 7])
    g = tw.Graph()
    g.output("y", g.gather(g.input("x", (3,)), g.input("i", (1,), "int64")))
    model = tw.compile(g, target="opencl")
    plan = model._pipeline.programs[0].schedule([(3,), (1,)])
    gathering = [step for step in plan.operator_steps if step.op.kind == "gather"]
    assert len(gathering) == 1  # A run stops only between operators.
    for timeout in np.geomspace(1e-6, 1e-2, 60):
        with pytest.raises((tw.RunTimeoutError, tw.InputError)):
            model.run({"x": x, "i": np.int64([9])}, timeout)
        assert model(x, np.int64([1])) == 6


def test_a_tensor_past_the_limit_is_refused():
    x = np.ones((2**16, 1), np.float32)
    with pytest.raises(tw.UnsupportedError, match=r"at most 2\^30 elements"):
        model_of(lambda g, x: g.mean(x + g.transpose(x, (1, 0))), x)(x)


def test_an_absent_device_lists_the_present_ones():
    with pytest.raises(tw.DeviceError, match=r"no target 'opencl:99'.*'opencl:0' \("):
        model_of(lambda g, x: g.relu(x), np.ones(1, np.float32), target="opencl:99")


@pytest.mark.parametrize(
    ("setup", "advice"),
    [
        ("sys.modules['pyopencl'] = None", "pip install pyopencl"),
        ("import pyopencl; os.environ['PYOPENCL_HOME'] = sys.argv[1]", "pocl-opencl-icd"),
    ],
    ids=["no pyopencl", "no driver"],
)
def test_the_cpu_runs_without_opencl(tmp_path, setup, advice):
    program = f"""import os, sys; {setup}
import tilework as tw
print(tw.ops.gemm([[2.0]], [[3.0]]))
tw.ops.gemm([[2.0]], [[3.0]], target="opencl")"""
    environment = {**os.environ, "OCL_ICD_VENDORS": str(tmp_path)}
    environment.pop("OCL_ICD_FILENAMES", None)
    command = [sys.executable, "-c", program, tmp_path]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.stdout == "[[6.]]\n"
    assert result.stderr.splitlines()[-1].startswith("tilework.errors.DeviceError")
    assert advice in result.stderr.splitlines()[-1]


@pytest.mark.parametrize("also_exact", [False, True])
def test_what_fast_math_would_round_is_rounded_on_its_way_up(monkeypatch, also_exact):
    """The input spans both halves of the staging buffer."""
    monkeypatch.setattr(choice.Chooser, "has_tensor_cores", True)
    monkeypatch.setattr(choice, "_WORTHWHILE", -9)
    x = normal(np.random.default_rng(0), 2**17 + 3, 8)
    x[0], x[1], x[2] = 1 + 2**-8, 1 + 3 * 2**-8, np.uint32(2**31 - 1).view("f4")
    x[3] = np.finfo("f4").max
    g = tw.Graph()
    fed = g.input("x", x.shape)
    g.output("y", fed @ np.eye(8, dtype="f4"))
    if also_exact:
        g.output("z", g.maximum(fed, fed))
    model = tw.compile(g, target="opencl", fast_math=True)
    [upload] = (row for row in model.explain() if row.op == "upload")
    assert upload.storage == ("float32" if also_exact else "bfloat16")
    rounded = np.minimum(x, np.float32(2**128 - 2**120)).astype(BFLOAT16).astype("f4")
    name, expected = ("z", x) if also_exact else ("y", rounded)
    np.testing.assert_array_equal(model.run({"x": x})[name], expected)
