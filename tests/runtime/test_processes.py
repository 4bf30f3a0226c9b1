"""Signals, fork and exit, each in a process of its own."""

import os
import subprocess
import sys

import pytest

DEVICES = [pytest.param(name, marks=getattr(pytest.mark, name)) for name in ("opencl", "gles")]
TARGETS = ["cpu", *DEVICES]
SETUP = """
import os, signal, sys, threading, time
import numpy as np, tilework as tw
g = tw.Graph()
y, w = g.input("x", ("n", 256, 1, 1)), g.constant(np.eye(256)[..., None, None])
for _ in range(100):
    y = g.conv2d(y, w)
g.output("y", y)
model, small = tw.compile(g, target=sys.argv[1], threads=3), np.ones((8, 256, 1, 1), "f4")

def right():
    return (model(small) == 1).all()

def run_forever():
    while True:
        model(small)

assert right()
"""


def succeeds(script, target="cpu", **options):
    command = [sys.executable, "-W", "ignore", "-c", SETUP + script, target]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert result.returncode == 0, result.stderr


def test_fork_while_another_thread_runs():
    succeeds("""
threading.Thread(target=run_forever, daemon=True).start()
for _ in range(10):
    if (child := os.fork()) == 0:
        assert right()
        del model
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0 and right()
""")


@pytest.mark.parametrize("target", DEVICES)
def test_fork_on_a_device_is_a_clear_error(target):
    script = """
if (child := os.fork()) == 0:
    on = {"target": sys.argv[1]}
    for use in (right, lambda: tw.compile(g, **on), lambda: tw.ops.gemm([[1.0]], [[1.0]], **on)):
        try:
            use()
            os._exit(1)
        except tw.DeviceError as error:
            assert "spawn" in str(error)
    os._exit(0)
assert os.waitpid(child, 0)[1] == 0 and right()
"""
    succeeds(script, target)


def test_ctrl_c_stops_a_run_and_leaves_the_model_usable():
    # The run writes its output in its last step, so an interrupted one leaves it as it was.
    succeeds("""
tall, out = np.ones((200_000, 256, 1, 1), "f4"), np.zeros((200_000, 256, 1, 1), "f4")
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    model._run((tall,), (out,))
except KeyboardInterrupt:
    sys.exit(int(out.any() or not right()))
sys.exit(2)
""")


def test_a_signal_handler_may_run_a_model_within_a_step():
    succeeds("""
g = tw.Graph()
x = g.input("x", (1, 1, 4000, 16))
g.output("y", g.attention(x, x, x))
attention, ones, answers = tw.compile(g, threads=3), np.ones(x.shape, "f4"), []
signal.signal(signal.SIGALRM, lambda *_: answers.append(right() and np.float32(1e-40) * 2 > 0))
signal.setitimer(signal.ITIMER_REAL, 0.02, 0.3)
while len(answers) < 3:
    assert np.allclose(attention(ones), 1, 1e-3)
signal.setitimer(signal.ITIMER_REAL, 0)
assert all(answers)
""")


@pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="it needs two CPUs to pin"
)
def test_workers_have_the_cpus_of_the_process():
    succeeds("""
def masks():
    others = {int(task) for task in os.listdir("/proc/self/task")} - {os.getpid(), pinned.native_id}
    return [os.sched_getaffinity(task) for task in others]

def use_pinned():
    os.sched_setaffinity(0, [min(cpus)])
    model(large)

cpus, large = os.sched_getaffinity(0), np.ones((512, 256, 1, 1), "f4")
if (child := os.fork()) != 0:  # A child starts with no workers.
    sys.exit(os.waitpid(child, 0)[1] != 0)
(pinned := threading.Thread(target=use_pinned)).start()
pinned.join()
assert masks() == [cpus] * 2
use_pinned()  # The main thread stands for the process.
assert masks() == [{min(cpus)}] * 2
os.sched_setaffinity(0, cpus)
model(large)
assert masks() == [cpus] * 2
""")


@pytest.mark.parametrize("target", TARGETS)
def test_exit_in_mid_run(target):
    script = """
for _ in range(4):
    threading.Thread(target=run_forever, daemon=True).start()
time.sleep(0.1)
"""
    succeeds(script, target)


@pytest.mark.parametrize("target", TARGETS)
def test_a_home_that_cannot_be_written(target):
    """Permissions do not bind root, but nobody can make a folder in /dev/null."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "TILEWORK_TUNING"))}
    succeeds("", target, env=kept | {"HOME": "/dev/null/home"})


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_idle_workers_go_to_sleep():
    succeeds("""
from pathlib import Path
others = [t for t in Path("/proc/self/task").iterdir() if int(t.name) != os.getpid()]
assert len(others) >= 2
while not all("sleeping" in (task / "status").read_text() for task in others):
    time.sleep(0.01)
""")


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_running_out_of_memory_is_our_error():
    succeeds("""
import onnx, pickle, resource
weights = onnx.numpy_helper.from_array(np.ones((256, 2**16), "f4"), "w")
source = onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 17]>'
    'g (float[n, 256] x) => (float[n, m] y) { y = MatMul(x, w) }')
source.graph.initializer.append(weights)
data = source.SerializeToString()
wide = tw.compile(graph := tw.from_onnx(data))
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**24, resource.RLIM_INFINITY))
for call, argument in (tw.from_onnx, data), (tw.compile, graph), (pickle.dumps, wide), (
        wide, np.ones((999, 256), "f4")):
    try:
        call(argument)
        sys.exit(f"{call} had enough")
    except tw.DeviceError as error:
        assert "memory" in str(error)
""")
