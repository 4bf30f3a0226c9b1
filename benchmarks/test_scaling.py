"""How time follows threads and batches, and what a call costs."""

import statistics
import timeit
from functools import partial

import numpy as np
import pytest

import tilework as tw
from benchmarks import test_fully_connected as fully_connected
from benchmarks.contest import NOTES, THREADS, Stopwatch
from benchmarks.engines import flops_of, onnxruntime, photo, tilework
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
