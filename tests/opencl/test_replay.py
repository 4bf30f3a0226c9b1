"""Runs that repeat. They are replayed as graphs or command buffers, where the driver has those."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tilework as tw
from tests.support.harness import normal
from tests.support.networks import relative_error
from tilework import _native
from tilework.backends.opencl import cuda
from tilework.backends.opencl.stream import Recording, Stream

pytestmark = pytest.mark.opencl
RNG = np.random.default_rng(0)
W = normal(RNG, 16, 16) / 4
RUNS = 5  # The first is timed, the second is remembered, and the third is recorded.

PTX = b""".version 9.0
.target sm_%d, texmode_independent
	// .globl	turn
.entry turn(
	.param .u64 .ptr .global .align 1 turn_param_0
)
.reqntid 128, 1, 1
{
	.shared .align 128 .b8 turn_$_memory[%d];
	mov.b32 	%%r1, %%envreg%d;
	ret;
}
"""


def chain():
    g = tw.Graph()
    g.output("y", g.input("x", ("n", 16)) @ W @ W @ W)
    return tw.compile(g, target="opencl")


def check(model, rows):
    x = normal(np.random.default_rng(RNG.integers(2**30)), rows, 16)
    assert relative_error(model(x), x @ W @ W @ W) < 1e-5


@pytest.fixture
def on_cuda(device):
    if not device.cuda:
        pytest.skip("it needs NVIDIA's driver")


def test_a_repeated_run_is_one_launch(device):
    if not (device.cuda or "cl_khr_command_buffer" in device.handle.extensions):
        pytest.skip("the driver cannot replay")
    model, counts = chain(), []
    [stream] = model._devices
    for _ in range(RUNS):
        check(model, 9)
        counts.append(stream.native.launches)
    assert np.diff(counts).tolist() == [3, 1, 1, 1]


def test_plans_follow_an_arena_that_grows():
    model = chain()
    for rows in (9, 90, 9, 300, 90):
        for _ in range(RUNS):
            check(model, rows)


def test_stopped_runs_leave_nothing_to_the_next():
    model, x = chain(), normal(RNG, 9, 16)
    for turn, timeout in enumerate(np.geomspace(1e-6, 1e-3, 20)):
        for _ in range(3):
            check(model, 9)
        with contextlib.suppress(tw.RunTimeoutError):
            model.run({"x": x * np.nan}, timeout)
        check(model, 10 + 8 * turn)  # The arena is replaced.


def test_models_come_and_go_in_many_threads():
    def serve(rows):
        model = chain()
        for _ in range(RUNS):
            check(model, rows)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(serve, range(9, 21)))


def test_each_run_checks_its_indices():
    g, x = tw.Graph(), np.float32([5, -6, 7])
    g.output("y", g.relu(g.gather(g.relu(g.input("x", (3,))), g.input("i", (1,), "int64"))))
    model = tw.compile(g, target="opencl")
    for turn in range(RUNS):
        assert model(x, np.int64([turn % 3])) == max(x[turn % 3], 0)
        with pytest.raises(tw.InputError, match="out of range"):
            model(x, np.int64([turn + 3]))


def two_gathers(kept):
    g = tw.Graph()
    x, i, j = g.input("x", (3,)), g.input("i", (2,), "int64"), g.input("j", (1,), "int64")
    g.output("y", kept(g, g.gather(g.gather(x, i, name="inner"), j, name="outer")))
    return g


@pytest.mark.parametrize(
    "kept",
    [lambda g, y: y, lambda g, y: g.relu(y, target="cpu"), lambda g, y: y + g.input("z", ("n",))],
    ids=["an output", "to the cpu", "never downloaded"],
)
def test_the_first_fault_is_raised_as_on_the_cpu(kept):
    models = [tw.compile(two_gathers(kept), target=target) for target in ("cpu", "opencl")]
    empty = [np.float32([])] * (len(models[0].inputs) - 3)
    for i, j in [([0, 7], [0]), ([0, 1], [-3]), ([-9, 1], [5])] * 2:
        messages = set()
        for model in models:
            with pytest.raises(tw.InputError) as raised:
                model(np.float32([5, 6, 7]), np.int64(i), np.int64(j), *empty)
            messages.add(str(raised.value))
            assert (
                model(np.float32([5, 6, 7]), np.int64([2, 0]), np.int64([1]), *empty) == 5
            ).all()
        assert len(messages) == 1


def test_numbers_that_change_after_many_runs():
    a, b = normal(RNG, 9, 16), normal(RNG, 16, 16)
    for alpha in [2.0] * RUNS + [3.0] * RUNS + [2.0]:
        assert relative_error(tw.ops.gemm(a, b, alpha=alpha, target="opencl"), alpha * a @ b) < 1e-5


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_may_drop_a_model(on_cuda):
    model = chain()
    for _ in range(RUNS):
        check(model, 9)
    if (child := os.fork()) == 0:
        del model
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    check(model, 9)


def test_the_self_check_expects_the_positions_that_opencl_gives(device, queue):
    stream, group, groups = Stream(device, queue), np.array([2, 3, 4]), np.array([5, 3, 2])
    recording, out = Recording(stream), stream.allocate(np.dtype(np.int32), (3, 4))
    last = np.int32([*groups * group - 1, 0]).tobytes()
    recording.launch("locate", {}, [out, last], groups * group, group.tolist())
    recording.replay()
    found = stream.read(out.slot, out.dtype, 12).reshape(3, 4)
    np.testing.assert_array_equal(found, cuda.last_position(groups, group))


@pytest.mark.parametrize("library", ["libabsent.so", "libm.so.6", cuda.LIBRARY])
def test_no_cuda_without_its_library_or_the_device(device, monkeypatch, library):
    monkeypatch.setattr(cuda, "LIBRARY", library)
    monkeypatch.setattr(_native, "device_uuid", lambda *_: bytes(16))
    assert cuda.open_cuda(device.handle, device.programs) is None


def test_no_cuda_if_its_self_check_fails(device, on_cuda, monkeypatch):
    ptx = device.programs.ptx
    monkeypatch.setattr(device.programs, "cache", None)
    monkeypatch.setattr(device.programs, "ptx", lambda p: ptx(p).replace(b"envreg7", b"envreg6"))
    with pytest.warns(RuntimeWarning, match="do not find their positions"):
        assert cuda.open_cuda(device.handle, device.programs) is None


def test_a_kernel_that_cannot_be_built_fails_its_launch(device):
    stream = Stream(device)
    recording = Recording(stream)

    def launch():
        recording.launch("locate", {"TENSOR": "?", "kernel": "?"}, [bytes(8)], [1], [1])
        recording.replay()

    with pytest.raises(tw.DeviceError, match=r"cannot build locate\.cl"):
        launch()
    check(chain(), 9)


def test_ptx_gets_its_environment_as_an_argument():
    ptx, shared_bytes = cuda.translated(PTX % (80, 49152, 7))
    assert b"turn_param_0,\n\t.param .align 4 .b8 environment[36]\n)\n.reqntid" in ptx
    assert b"ld.param.b32 %r1, [environment+28];" in ptx
    assert (shared_bytes, b"[49152]" in ptx, b"griddepcontrol" in ptx) == (0, True, False)
    with pytest.raises(tw.DeviceError, match="unknown form"):
        cuda.translated(PTX % (80, 16, 10))


def test_ptx_for_hopper_with_a_large_array():
    ptx, shared_bytes = cuda.translated(PTX % (90, 65536, 0))
    assert b".extern .shared .align 128 .b8 turn_$_memory[];\n.entry" in ptx
    assert b"{\n\tgriddepcontrol.wait;" in ptx
    assert (shared_bytes, b"65536" in ptx) == (65536, False)


def test_a_kernel_may_say_where_it_awaits_the_previous():
    marked = PTX.replace(b"\tret;", b"\t// await the previous kernel\n\tret;")
    ptx, _ = cuda.translated(marked % (90, 16, 0))
    assert ptx.count(b"griddepcontrol.wait") == 1
    assert ptx.index(b"ld.param") < ptx.index(b"griddepcontrol.wait") < ptx.index(b"dependents")
