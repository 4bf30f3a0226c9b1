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
