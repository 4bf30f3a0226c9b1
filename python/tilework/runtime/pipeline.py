"""Runs the stages of a graph whose sizes depend on values, one after the other."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tilework import _native
from tilework.errors import InputError
from tilework.graph.dims import Expression
from tilework.graph.dtypes import Array
from tilework.runtime.inputs import as_plain_array
from tilework.runtime.program import Program


class StageCall(NamedTuple):
    program: Program
    runner: _native.Runner
    inputs: tuple[Array, ...]
    sizes: list[int]


class Pipeline:
    def __init__(self, programs: Sequence[Program], outputs: Sequence[str]) -> None:
        self.programs, self._outputs = programs, outputs
        self._runners = [program.runner() for program in programs]
        # A single stage, which is the rule, runs with no Python in between.
        self.run: Callable[..., tuple[Array, ...]] = (
            self._runners[0].run if len(programs) == 1 else self._run_in_stages
        )

    def calls(
        self, inputs: Sequence[object], results: dict[str, Array], timeout: float = math.inf
    ) -> Iterator[StageCall]:
        """Gives each stage's call after making it, and leaves its outputs in `results`."""
        deadline = time.monotonic() + timeout
        given = zip(inputs, self.programs[0].inputs, strict=True)
        arrays = {info.name: as_plain_array(value, info) for value, info in given}
        sizes = dict(self.programs[0].bind([array.shape for array in arrays.values()]).values)
        for program, runner in zip(self.programs, self._runners, strict=True):
            known = results | arrays
            taken = tuple(known[info.name] for info in program.inputs)
            call = StageCall(program, runner, taken, [sizes[name] for name in program.given])
            made = runner.run(call.inputs, None, call.sizes, deadline - time.monotonic())
            results.update(zip((info.name for info in program.outputs), made, strict=True))
            for key, dims in program.reads.items():
                for dim, value in zip(dims, results[key].reshape(-1).tolist(), strict=True):
                    assert isinstance(dim, Expression)
                    if value < 0 and dim.never_negative:
                        raise InputError(f"expected a size for {dim}, got {value}")
                    sizes.update(dict.fromkeys(dim.names, value))
            yield call

    def _run_in_stages(
        self, inputs: tuple[object, ...], outputs: object, sizes: object, timeout: float
    ) -> tuple[Array, ...]:
        results: dict[str, Array] = {}
        for _ in self.calls(inputs, results, timeout):
            pass
        return tuple(results[name] for name in self._outputs)
