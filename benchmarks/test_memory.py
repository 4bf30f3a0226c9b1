"""Resident memory under a service's load, and compile time against the size of a graph."""

import gc
import os
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np
import pytest

import tilework as tw
from benchmarks.contest import NOTES, THREADS, Stopwatch
from tests.support.small_network import small_network

MOST_GROWTH = 10  # MiB, which leaves room for the allocator's own drift.


def resident(field="Rss"):
    """In MiB."""
    gc.collect()
    text = Path("/proc/self/smaps_rollup").read_text()
    return int(re.search(rf"^{field}:\s*(\d+)", text, re.M)[1]) / 1024


@pytest.fixture
def watch(benchmark):
    """Notes how memory has grown since the first of the rounds, and fails if it stays so."""

    def run(title, work, rounds=10):
        after = []

        def one_round():
            start = time.perf_counter()
            work()
            Stopwatch.now += time.perf_counter() - start
            after.append(resident())

        benchmark.pedantic(one_round, rounds=rounds)
        NOTES.append(f"{title}, MiB: " + " ".join(f"{size - after[0]:+.1f}" for size in after[1:]))
        assert after[-1] - after[0] < MOST_GROWTH

    return run


def test_many_calls(watch):
    g, image, _ = small_network()
    model, images = tw.compile(g, threads=THREADS), [image[:, :, : 8 + i % 23] for i in range(1000)]
    with ThreadPoolExecutor(8) as pool:
        watch("Each 1,000 calls from 8 threads", lambda: sum(map(len, pool.map(model, images))))


def test_compile_and_delete(watch, mobilenet_onnx):
    image = np.zeros((1, 3, 224, 224), np.float32)

    def cycles():
        for _ in range(20):
            tw.compile(mobilenet_onnx, threads=THREADS)(image)

    watch("Each 20 cycles of compiling MobileNetV2", cycles)


def test_a_huge_request(watch, mobilenet_onnx):
    model, batches = tw.compile(mobilenet_onnx, threads=THREADS), iter([1, 256, 1, 1, 1, 1])
    watch(
        "A batch of 256, then single images",
        lambda: model(np.zeros((next(batches), 3, 224, 224), "f4")),
        6,
    )


def test_a_forked_child(benchmark, resnet50_onnx):
    model, image = tw.compile(resnet50_onnx, threads=THREADS), np.zeros((1, 3, 224, 224), "f4")
    (reading, writing), _ = os.pipe(), model(image)
    if (child := os.fork()) == 0:
        gc.freeze()
        model(image)
        os.write(writing, f"{resident(field='Private_Dirty'):.0f}".encode())
        os._exit(0)
    os.close(writing)
    own, weights = os.read(reading, 99).decode(), model.explain().weight_bytes / 2**20
    benchmark.pedantic(os.waitpid, (child, 0), rounds=1)
    NOTES.append(f"A forked child runs {weights:.0f} MiB of weights with {own} MiB of its own")
    assert int(own) < weights / 4


SERVER = """
import re, sys, numpy, tilework
def held(field):
    return int(re.search(rf"^{field}:\\s*(\\d+)", open("/proc/self/smaps_rollup").read(), re.M)[1])
import tilework.onnx, tilework.runtime.compiler, tilework.runtime.reports
before = held("Rss")
model = tilework.compile(sys.argv[1], cache=sys.argv[2] or False)
growth = held("Rss") - before
model(numpy.zeros((1, 3, 224, 224), "f"))  # A page counts as shared once all have touched it.
print(growth, model.explain().weight_bytes >> 10, flush=True)
input()
print(held("Pss"), flush=True)
input()
"""


@pytest.mark.parametrize("cached", [False, True])
def test_four_processes(once, resnet50_onnx, tmp_path, cached):
    """They start together, so with a cache they race to write it."""
    command = [sys.executable, "-c", SERVER, resnet50_onnx, tmp_path if cached else ""]

    def answers(servers, question):
        for server in servers:
            server.stdin.write(question)
        return np.array([server.stdout.readline().split() for server in servers], int) / 1024

    def measure():
        with ExitStack() as stack:
            servers = [stack.enter_context(Popen(command, 0, None, PIPE, PIPE)) for _ in range(4)]
            (growth, weights), total = answers(servers, b"").max(0), answers(servers, b"\n").sum()
            answers(servers, b"\n")
        return growth, weights, total

    growth, weights, total = once(measure)
    NOTES.append(
        f"Four processes on {weights:.0f} MiB of weights, cache={cached}: {total:.0f} MiB "
        f"together; compiling adds {growth:.0f} MiB to each one's resident set"
    )


@pytest.mark.parametrize("nodes", [500, 5000, 50_000])
def test_compile_time(benchmark, nodes):
    g = tw.Graph()
    x = g.input("x", ("n", 8))
    for _ in range(nodes // 4):
        x = g.softmax(g.relu(x @ np.eye(8)) + x)
    g.output("y", x)

    def compile_and_plan():
        start = time.perf_counter()
        y = tw.compile(g)(np.linspace(0, 1, 8)[None])
        Stopwatch.now += (seconds := time.perf_counter() - start)
        np.testing.assert_allclose(y, 1 / 8, 1e-5)  # Each layer draws the values closer together.
        NOTES.append(f"Compiling {nodes} nodes: {seconds / nodes * 1e6:.0f} us each")

    benchmark.pedantic(compile_and_plan, rounds=1)
