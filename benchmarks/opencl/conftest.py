"""The `race` fixture: engines on one device, in one process and in alternating rounds."""

import statistics
import time

import pyopencl as cl
import pytest

from benchmarks.contest import RESULTS, Stopwatch
from tests.support.networks import relative_error
from tilework.backends.opencl.device import open_device
from tilework.backends.threads import default_threads

ROUNDS = 11
ROUND_SECONDS = 0.02


@pytest.fixture(autouse=True)
def untuned(tmp_path, monkeypatch):
    monkeypatch.setenv("TILEWORK_TUNING_FILE", str(tmp_path / "absent.json"))


@pytest.fixture(scope="session")
def queue():
    return cl.CommandQueue(open_device(0).context)


@pytest.fixture(scope="session")
def torch():
    """PyTorch on the same GPU, at its best, with TF32 off."""
    import torch

    if not torch.cuda.is_available() or torch.cuda.get_device_name() != open_device(0).name:
        pytest.skip("the peer needs PyTorch with CUDA, on the OpenCL device")
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch.set_num_threads(default_threads())  # For its copies, as many as ours have.
    return torch


def seconds_of(engine, calls):
    start = time.perf_counter()
    for _ in range(calls):
        engine.call()
    engine.wait()
    return (time.perf_counter() - start) / calls


@pytest.fixture
def race(benchmark):
    """As `contest`, but for `Engine`s. A time is that of the median round, since a GPU's clock
    follows its load."""

    def run(table, case, ours, peers, *, flops, expected, tolerance):
        engines = [ours, *(engine for group in peers.values() for engine in group.values())]
        errors = [relative_error(engine.result(), expected) for engine in engines]
        assert max(errors) < tolerance, errors
        calls = {engine: int(ROUND_SECONDS / seconds_of(engine, 2)) + 1 for engine in engines}
        rounds = {engine: [] for engine in engines}

        def one_round():
            for engine in engines:
                rounds[engine].append(seconds_of(engine, calls[engine]))
            Stopwatch.now += rounds[ours][-1]

        benchmark.pedantic(one_round, rounds=ROUNDS)
        seconds = {engine: statistics.median(times) for engine, times in rounds.items()}
        for title, group in peers.items():
            name = min(group, key=lambda name: seconds[group[name]])
            row = {
                "case": case,
                "ours": seconds[ours],
                "peer": name,
                "theirs": seconds[group[name]],
                "gflops": flops / seconds[ours] / 1e9,
                "error": float(errors[0]),
            }
            RESULTS[f"{table}, against {title} ({open_device(0).identity})"].append(row)
            benchmark.extra_info[title] = row

    return run
