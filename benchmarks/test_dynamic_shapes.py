"""What a sequence length that was not seen before costs MiniLM, in time and in memory."""

import gc
import mmap
import time
from pathlib import Path

import numpy as np

import tilework as tw
from benchmarks.contest import NOTES, THREADS, Stopwatch
from tests.support import networks


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 1e6


def test_new_lengths(benchmark):
    path = networks.minilm()
    model, session = tw.compile(path, threads=THREADS), networks.onnxruntime_session(path)
    longest = networks.tokens(1, 512)
    assert networks.relative_error(model(**longest), session.run(None, longest)[0]) < 1e-4
    del session
    gc.freeze()  # Or the collector's walks over the peers' modules would count.
    lengths = iter(np.random.default_rng(0).permutation(np.arange(12, 512)))
    extra, memory = [], []

    def seconds(feed):
        start = time.perf_counter()
        model.run(feed)
        return time.perf_counter() - start

    def one_length():
        feed = networks.tokens(1, next(lengths))
        extra.append(seconds(feed) - seconds(feed))
        memory.append(resident_megabytes())
        Stopwatch.now += max(extra[-1], 1e-6)

    benchmark.pedantic(one_length, rounds=500)
    median, high = np.percentile(extra, [50, 95]) * 1e3
    NOTES.append(f"MiniLM, a new length: {median:.1f} ms more (median), {high:.1f} ms (95%)")
    sizes = ", ".join(f"{memory[count - 1]:.0f} after {count}" for count in (1, 100, 250, 500))
    NOTES.append(f"MiniLM, resident MB by lengths seen: {sizes}")
    assert memory[-1] - memory[99] < 10
    feed = networks.tokens(1, 11)
    [expected] = networks.onnxruntime_session(path).run(None, feed)
    assert networks.relative_error(model(**feed), expected) < 1e-4
