"""How time follows threads and batches, what a call costs, and what starting costs."""

import compileall
import statistics
import subprocess
import sys
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import tilework as tw
from benchmarks import test_fully_connected as fully_connected
from benchmarks.contest import NOTES, THREADS, Stopwatch
from benchmarks.engines import flops_of, onnxruntime, photo, tilework
from tests.support.networks import relative_error
from tilework.backends.cpu.machine import ISAS


def truth(path, feed):
    return {"flops": flops_of(path, feed), "expected": onnxruntime(path, feed)(), "tolerance": 1e-4}


def ten_times(engine):
    call = engine()
    return lambda: np.concatenate([call() for _ in range(10)])


@pytest.mark.parametrize("threads", [1, 4 * THREADS])
def test_threads(contest, resnet50_onnx, threads):
    ours = partial(tilework, resnet50_onnx, photo())
    peers = {"other numbers of threads": {f"{threads} of ours": partial(ours, threads=threads)}}
    contest("Threads", "ResNet-50", ours, peers, **truth(resnet50_onnx, photo()))


def test_batch(contest, resnet50_onnx):
    batch = {"image": photo()["image"].repeat(10, 0)}
    ours = partial(tilework, resnet50_onnx, batch)
    singles = partial(ten_times, partial(tilework, resnet50_onnx, photo()))
    peers = {"ten calls": {"ten calls": singles}}
    contest("Batch of 10", "ResNet-50", ours, peers, **truth(resnet50_onnx, batch))


@pytest.mark.skipif("avx2" not in ISAS, reason="it is no x86")
def test_gemm_capped_to_avx2(contest, monkeypatch):
    monkeypatch.setenv("TILEWORK_ISA", "avx2")
    shape = (2048, 2048, 2048)
    ours, peers = (
        partial(fully_connected.tilework, shape),
        {"NumPy": partial(fully_connected.numpy, shape, "C")},
    )
    contest(
        "GEMM",
        str(shape),
        ours,
        {"uncapped NumPy": peers},
        tolerance=1e-5,
        **fully_connected.reference(shape),
    )


def test_a_call(benchmark):
    g, x = tw.Graph(), np.float32([-1, 0, 1, 2])
    g.output("y", g.relu(g.input("x", x.shape)))
    model, seconds = tw.compile(g), []

    def calls():
        seconds.append(timeit.timeit(partial(model, x), number=10_000) / 10_000)
        Stopwatch.now += seconds[-1]

    benchmark.pedantic(calls, rounds=11)
    assert model(x).tolist() == [0, 0, 1, 2]
    NOTES.append(f"A call of a one-node model: {statistics.median(seconds) * 1e6:.1f} us")


# VmHWM, unlike getrusage, does not inherit the parent's peak.
START = """
import re, sys, numpy
x = numpy.zeros((1, 3, 224, 224), numpy.float32)
{}
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], flush=True)
print(*y.flat)
"""
FIRST_RESULT = {
    "Tilework": f"""import tilework
model = tilework.compile(sys.argv[1], threads={THREADS})
y = model(x)""",
    "ONNX Runtime": f"""import onnxruntime as ort
options = ort.SessionOptions(); options.intra_op_num_threads = {THREADS}
model = ort.InferenceSession(sys.argv[1], options)
[y] = model.run(None, dict(image=x))""",
}


def test_from_a_new_process(benchmark, resnet50_onnx):
    compileall.compile_dir(Path(tw.__file__).parent, quiet=1)  # As pip does when it installs.
    measured = {name: [] for name in FIRST_RESULT}
    [expected] = onnxruntime(resnet50_onnx, {"image": np.zeros((1, 3, 224, 224), np.float32)})()

    def one_round():
        for name, code in FIRST_RESULT.items():
            command = [sys.executable, "-c", START.format(code), resnet50_onnx]
            start = timeit.default_timer()
            with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
                peak = int(process.stdout.readline()) / 1024
                to_result = timeit.default_timer() - start
                logits = process.stdout.read().split()
            measured[name].append((to_result, timeit.default_timer() - start, peak))
            assert relative_error(list(map(float, logits)), expected) < 1e-4
        Stopwatch.now += measured["Tilework"][-1][0]

    benchmark.pedantic(one_round, rounds=25)
    for name, rounds in measured.items():
        to_result, to_exit, megabytes = np.median(rounds, axis=0)
        NOTES.append(
            f"To ResNet-50's first result, {name}: {to_result:.2f} s, {megabytes:.0f} MiB "
            f"({to_exit:.2f} s to the exit)"
        )
