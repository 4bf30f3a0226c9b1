"""Calls whose shapes were not seen before, against the same calls repeated and ONNX Runtime."""

import mmap
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import tilework as tw
from benchmarks.contest import FLUSHING, NOTES, RESULTS, THREADS, Contestant, Stopwatch
from tests.support import networks, packages

EACH_ROUND = 5


def lengths():
    drawn = np.random.default_rng(0).permutation(np.arange(8, 256))[:200]
    return networks.minilm(), partial(networks.tokens, 1), [256, *drawn]


def image(size):
    return {"x": packages.text_images(1, 3, *size)}


def image_sizes():
    """Multiples of 32, as rapidocr makes them."""
    sizes = [(rows, columns) for rows in range(320, 800, 32) for columns in range(320, 800, 32)]
    drawn = np.random.default_rng(0).permutation(sizes)[:100]
    return packages.rapidocr("detector"), image, [(800, 800), *drawn]


def ours(path):
    model = tw.compile(path, threads=THREADS)
    return lambda feed: next(iter(model.run(feed).values()))


def theirs(path, patterns):
    """With `patterns` it plans its memory for each shape."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.enable_mem_pattern = THREADS, patterns
    options.add_session_config_entry(*next(iter(FLUSHING.items())))
    session = onnxruntime.InferenceSession(path, options)
    return lambda feed: session.run(None, feed)[0]


class Requests:
    """An engine's process. Calling it runs the first size, which is the largest, to warm up."""

    def __init__(self, engine, feed_of, sizes):
        self._run, self._feed_of, (self._largest, *self._sizes) = engine(), feed_of, sizes

    def __call__(self):
        return self._run(self._feed_of(self._largest))

    def next_round(self):
        """The seconds of some new sizes and of the same again, and then the resident MiB."""
        feeds = [self._feed_of(self._sizes.pop()) for _ in range(EACH_ROUND)]
        self()  # Another process has had the caches.
        seconds = []
        for _ in range(2):
            start = time.perf_counter()
            outputs = list(map(self._run, feeds))
            seconds.append(time.perf_counter() - start)
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        return (*seconds, pages * mmap.PAGESIZE / 2**20), np.concatenate(outputs, None)


@pytest.mark.parametrize(
    ("name", "load"), [("MiniLM", lengths), ("rapidocr's detector", image_sizes)]
)
def test_new_shapes(benchmark, name, load):
    path, feed_of, sizes = load()
    engines = [partial(ours, path), partial(theirs, path, True), partial(theirs, path, False)]
    with ExitStack() as stack:
        we, *peers = (
            stack.enter_context(
                closing(Contestant(partial(Requests, engine, feed_of, sizes), Requests.next_round))
            )
            for engine in engines
        )

        def one_round():
            for contestant in (we, *peers):
                contestant.run_round()
            # Not by a norm, after which BLAS's threads would spin into the next round.
            assert np.abs(we.output - peers[0].output).max() < 1e-3
            Stopwatch.now += we.rounds[-1][0]

        benchmark.pedantic(one_round, rounds=len(sizes) // EACH_ROUND)
    (new, repeated, _), count = np.sum(we.rounds, 0), len(sizes) - 1
    best = min(np.sum(peer.rounds, 0)[0] for peer in peers)
    for peer, seconds in (("ours, repeated", repeated), ("ONNX Runtime", best)):
        row = {"case": f"{name}, {count} shapes", "ours": new / count, "peer": peer}
        RESULTS[f"New shapes, against {peer}"].append(row | {"theirs": seconds / count})
    growth = we.rounds[-1][2] - we.rounds[0][2]
    NOTES.append(f"{name} over {count} new shapes: {growth:+.1f} MiB resident")
