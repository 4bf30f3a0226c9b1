"""The `race` fixture: engines on one device, in alternating rounds."""

import statistics

import pyopencl as cl
import pytest

from benchmarks.contest import RESULTS, Stopwatch
from tests.support.networks import relative_error
from tilework.backends.opencl.device import open_device

ROUNDS = 11
ROUND_SECONDS = 0.02
PEERS_SLACK = 4  # Their errors only have to show that they do the same work.


@pytest.fixture(autouse=True)
def untuned(tmp_path, monkeypatch):
    monkeypatch.setenv("TILEWORK_TUNING_FILE", str(tmp_path / "absent.json"))


@pytest.fixture(scope="session")
def queue():
    return cl.CommandQueue(open_device(0).context)


@pytest.fixture(scope="session")
def torch():
    """PyTorch on the same GPU."""
    import torch

    from benchmarks.opencl.pytorch import configure

    if not torch.cuda.is_available() or torch.cuda.get_device_name() != open_device(0).name:
        pytest.skip("the peer needs PyTorch with CUDA, on the OpenCL device")
    configure()
    return torch


@pytest.fixture
def race(benchmark):
    """As `contest`, but for `Engine`s. A time is that of the median round, since a GPU's clock
    follows its load."""

    def run(table, case, ours, peers, *, flops, expected, tolerance):
        engines = [ours, *(engine for group in peers.values() for engine in group.values())]
        errors = {engine: float(relative_error(engine.result(), expected)) for engine in engines}
        calls = {engine: int(ROUND_SECONDS / engine.seconds(2)) + 1 for engine in errors}
        rounds = {engine: [] for engine in calls}

        def one_round():
            for engine, times in rounds.items():
                times.append(engine.seconds(calls[engine]))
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
                "error": errors[ours],
                "their error": errors[group[name]],
            }
            RESULTS[f"{table}, against {title} ({open_device(0).identity})"].append(row)
            benchmark.extra_info[title] = row
        assert errors.pop(ours) < tolerance
        assert all(error < PEERS_SLACK * tolerance for error in errors.values()), errors

    return run
