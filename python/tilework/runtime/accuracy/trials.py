"""Runs a graph in a faster mode with some layers pinned, and compares it with FP32."""

from __future__ import annotations

import math
import timeit
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from tilework.backends import Backends
from tilework.graph.builder import Graph
from tilework.graph.dtypes import Array
from tilework.graph.hints import Hints
from tilework.graph.tensor import Tensor
from tilework.notices import Progress
from tilework.passes.widen import widen
from tilework.runtime.compiler import compile_on
from tilework.runtime.model import Model
from tilework.runtime.options import DEFAULT_HINTS, Options
from tilework.runtime.program import Host

_TIMED_RUNS = 5
_ELEMENTS_AT_ONCE = 1 << 18  # In float64.


class Trials:
    """Only one model exists at a time."""

    def __init__(
        self, graph: Graph, inputs: Mapping[str, ArrayLike], options: Options, threads: int | None
    ) -> None:
        self.graph, self.inputs, self.threads = graph, inputs, threads
        self._options, self._host = options, Host(Backends(threads))
        self._progress = Progress("checking")
        self._exact = self.run(Options(DEFAULT_HINTS, first_passes=(widen,)), "FP32")

    def model(self, outputs: Sequence[Tensor] | None = None) -> Model:
        return compile_on(self._host, self.graph, self._options, outputs)

    def run(self, options: Options, about: str) -> dict[str, Array]:
        with self.doing(about):
            return compile_on(self._host, self.graph, options).run(self.inputs)

    def doing(self, about: str) -> AbstractContextManager[None]:
        return self._progress.working(about)

    def errors(self, pinned: Collection[str], about: str) -> dict[str, float]:
        """Of each output."""
        results = self.run(self._options._replace(pinned=frozenset(pinned)), about)
        return {name: relative_error(y, self._exact[name]) for name, y in results.items()}

    def worst(self, pinned: Collection[str], about: str) -> float:
        return max(self.errors(pinned, about).values())

    def speedup(self, pinned: Collection[str]) -> float:
        """Over no faster mode, on the same target."""
        plain = Options.read(Hints(self._options.defaults.target))
        return self._seconds(plain) / self._seconds(
            self._options._replace(pinned=frozenset(pinned))
        )

    def _seconds(self, options: Options) -> float:
        with self.doing("the speed"):
            call = partial(compile_on(self._host, self.graph, options).run, self.inputs)
            return min(timeit.repeat(call, repeat=_TIMED_RUNS, number=1))


def relative_error(got: Array, exact: Array) -> float:
    """L2. Infinite where only one of them is finite."""
    if got.shape != exact.shape:
        return math.inf
    got, exact, difference, size = got.reshape(-1), exact.reshape(-1), 0.0, 0.0
    for start in range(0, exact.size, _ELEMENTS_AT_ONCE):
        a, b = (x[start : start + _ELEMENTS_AT_ONCE].astype(np.float64) for x in (got, exact))
        if not np.array_equal(finite := np.isfinite(b), np.isfinite(a)):
            return math.inf
        difference += np.square(a[finite] - b[finite]).sum()
        size += np.square(b[finite]).sum()
    return math.sqrt(difference / (size or 1))
