"""The `contest` fixture, and the tables that end a run."""

import os
import statistics
import time

import numpy as np
import pytest
from rich import box
from rich.console import Console
from rich.table import Table

from benchmarks.contest import NOTES, RESULTS, THREADS, Contestant, Stopwatch
from tests.support import networks
from tilework.backends.cpu.machine import Machine

ROUNDS = int(os.environ.get("ROUNDS", "25"))

# The contestants inherit this. OpenBLAS must find its own kernels, whatever the shell has set.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
os.environ.update(OMP_NUM_THREADS=str(THREADS), OPENBLAS_NUM_THREADS=str(THREADS))
os.environ.update(ORT_DISABLE_TELEMETRY="1")


def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.benchmark(timer=Stopwatch.read, group=item.originalname))


@pytest.fixture(scope="session")
def resnet50_onnx():
    return networks.exported(networks.resnet50)


@pytest.fixture(scope="session")
def mobilenet_onnx():
    return networks.exported(networks.mobilenet_v2)


@pytest.fixture(scope="session")
def zoo(pytestconfig):
    from benchmarks.zoo import Zoo

    return Zoo(pytestconfig.cache.mkdir("zoo"))


@pytest.fixture(scope="session")
def files(pytestconfig):
    from benchmarks.language_files import LanguageFiles

    return LanguageFiles(pytestconfig.cache.mkdir("language"))


@pytest.fixture
def once(benchmark):
    def run(work):
        def timed():
            start = time.perf_counter()
            result = work()
            Stopwatch.now += time.perf_counter() - start
            return result

        return benchmark.pedantic(timed, rounds=1)

    return run


@pytest.fixture
def contest(benchmark):
    """Times `ours` and `peers`, checks their outputs, and adds rows to the named table.

    `peers` maps a title to engines, of which the fastest is compared. `microkernel` names the
    arithmetic whose peak is measured between the rounds; it is None off the CPU. A peer may err by
    `peer_tolerance`, where it makes no such promise as our `tolerance`. `compared` gives what
    is checked of an output. With None for `expected`, the first peer's output is.
    """
    started = []

    def start(engine):
        started.append(Contestant(engine))
        return started[-1]

    def run(
        table,
        case,
        ours,
        peers,
        *,
        flops,
        expected,
        tolerance,
        peer_tolerance=0,
        microkernel="fp32",
        rounds=ROUNDS,
        compared=np.asarray,
    ):
        machine = Machine(THREADS)
        kernel = machine.microkernels.get(microkernel, machine.microkernels["fp32"]).native
        we = start(ours)
        groups = {title: {n: start(e) for n, e in group.items()} for title, group in peers.items()}
        expected = started[1].output if expected is None else expected
        peaks = []

        def error_of(contestant):
            """Of the last call that was timed."""
            return float(networks.relative_error(compared(contestant.output), compared(expected)))

        def one_round():
            for contestant in started:
                contestant.run_round()
            peaks.append(kernel.peak_gflops(machine.cpu))
            Stopwatch.now += we.rounds[-1]

        benchmark.pedantic(one_round, rounds=min(rounds, ROUNDS))
        assert error_of(we) < tolerance
        for title, group in groups.items():
            for name, peer in group.items():
                assert error_of(peer) < max(tolerance, peer_tolerance), name
            name = min(group, key=lambda name: group[name].seconds)
            row = {
                "case": case,
                "ours": we.seconds,
                "peer": name,
                "theirs": group[name].seconds,
                "gflops": flops / we.seconds / 1e9,
                "peak": microkernel and max(peaks),
                "error": error_of(we),
                "their error": error_of(group[name]),
            }
            RESULTS[f"{table}, against {title} ({machine.isa}, {THREADS} threads)"].append(row)
            benchmark.extra_info[title] = row

    yield run
    for contestant in started:
        contestant.close()


def pytest_terminal_summary(terminalreporter):
    console = Console(width=170)
    for note in NOTES:
        terminalreporter.line(note)
    for title, rows in RESULTS.items():
        columns = ["case", "ours, ms", "peer", "peer, ms", "peer / ours"]
        columns += ["GFLOP/s", "of peak", "errors: ours, peer's"]
        ratios = [row["theirs"] / row["ours"] for row in rows]
        table = Table(*columns, box=box.MARKDOWN)
        for row, ratio in zip(rows, ratios, strict=True):
            table.add_row(
                row["case"],
                f"{row['ours'] * 1e3:.3f}",
                row["peer"],
                f"{row['theirs'] * 1e3:.3f}",
                f"{ratio:.2f}",
                f"{row['gflops']:.0f}" if row.get("gflops") else "",
                f"{row['gflops'] / row['peak']:.0%} of {row['peak']:.0f}"
                if row.get("peak")
                else "",
                ", ".join(f"{row[key]:.1e}" for key in ("error", "their error") if key in row),
            )
        with console.capture() as capture:
            console.print(table)
        terminalreporter.section(title, "-")
        terminalreporter.line(capture.get().strip())
        terminalreporter.line(
            f"geometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}"
        )
