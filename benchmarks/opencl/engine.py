"""What `race` times: engines in this process, and engines that another process hosts."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple


class Engine(NamedTuple):
    call: Callable  # May only enqueue its work.
    wait: Callable = lambda: None
    fetch: Callable = lambda output: output  # Brings what `call` gave to the host.

    def result(self):
        return self.fetch(self.call())

    def seconds(self, calls):
        start = time.perf_counter()
        for _ in range(calls):
            self.call()
        self.wait()
        return (time.perf_counter() - start) / calls


class Host:
    """A process that makes `kind(*arguments)`, and then runs the methods of that object. Many hosts
    can compile side by side."""

    def __init__(self, kind, *arguments):
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self.made = self._pool.submit(_make, kind, arguments)

    def ask(self, method, *arguments):
        self.made.result()
        return self._pool.submit(_answer, method, arguments).result()

    def close(self):
        self._pool.shutdown(wait=False)


class Hosted(NamedTuple):
    """The `Engine` of that name among the `engines` of a host's object."""

    host: Host
    name: object

    def result(self):
        return self.host.ask(_on_engine, self.name, Engine.result)

    def seconds(self, calls):
        return self.host.ask(_on_engine, self.name, _seconds_once_awake, calls)


_hosted = []


def _make(kind, arguments):
    _hosted.append(kind(*arguments))


def _answer(method, arguments):
    return method(*_hosted, *arguments)


def _on_engine(owner, name, method, *arguments):
    return method(owner.engines[name], *arguments)


def _seconds_once_awake(engine, calls):
    """Its process has been idle, and the last one's threads may still spin."""
    engine.seconds(calls // 2 + 1)
    return engine.seconds(calls)
