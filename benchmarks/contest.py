"""Times engines against each other: each in its own process, in alternating rounds.

An engine is a picklable callable that sets itself up and returns the call to be timed. Those that
wait their turn are stopped, because an idle thread pool spins and would steal the cores.
"""

import multiprocessing
import os
import signal
import statistics
import time
from collections import defaultdict

THREADS = 2
ROUND_SECONDS = 0.05
LONG_SECONDS = 0.5  # A call this long is a round by itself. Otherwise the first only warms up.
# Without this setting of ONNX Runtime's, subnormal values slow some networks threefold on Intel.
FLUSHING = {"session.set_denormal_as_zero": "1"}
NOTES = []  # Figures that have no peer.
RESULTS = defaultdict(list)  # The rows of each table that ends the run.


class Stopwatch:
    """pytest-benchmark's clock. It advances by what our engine took."""

    now = 0.0

    @classmethod
    def read(cls):
        return cls.now


def median_call(call):
    """One round: its time, and the last output."""
    times = []
    while sum(times[1:]) < ROUND_SECONDS or len(times) < 4:
        start = time.perf_counter()
        output = call()
        times.append(time.perf_counter() - start)
        if times[-1] > LONG_SECONDS:
            break
    return statistics.median(times[1:] or times), output


class Contestant:
    def __init__(self, engine, one_round=median_call):
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(None, _serve, args=(engine, one_round, theirs), daemon=True)
        self._process.start()
        theirs.close()
        self.output = self._pipe.recv()
        self.rounds, self._name = [], getattr(engine, "func", engine)
        os.kill(self._process.pid, signal.SIGSTOP)

    def run_round(self):
        os.kill(self._process.pid, signal.SIGCONT)
        try:
            self._pipe.send(None)
            seconds, self.output = self._pipe.recv()
        except (BrokenPipeError, EOFError) as error:
            self._process.join()
            raise RuntimeError(f"{self._name} exited with {self._process.exitcode}") from error
        self.rounds.append(seconds)
        os.kill(self._process.pid, signal.SIGSTOP)

    @property
    def seconds(self):
        """The median call of the best round: other load on the host only ever adds time."""
        return min(self.rounds)

    def close(self):
        self._process.kill()
        self._process.join()


def _serve(engine, one_round, pipe):
    call = engine()
    pipe.send(call())
    while True:
        pipe.recv()
        pipe.send(one_round(call))
