"""Runs the stages of a graph whose sizes depend on values, one after the other."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from tilework import _native
from tilework.errors import InputError
from tilework.graph.dims import Expression
from tilework.graph.dtypes import Array
from tilework.runtime.inputs import as_plain_array
from tilework.runtime.program import Program

_Stages = Sequence[tuple[Program, _native.Runner]]


class StageCall(NamedTuple):
    program: Program
    runner: _native.Runner
    inputs: tuple[Array, ...]
    sizes: list[int]


class Pipeline:
    def __init__(self, programs: Sequence[Program], outputs: Sequence[str]) -> None:
        self.programs = programs
        self._stages = [(program, program.runner()) for program in programs]
        # A single stage, which is the rule, runs with no Python in between.
        self.run: Callable[..., tuple[Array, ...]] = (
            self._stages[0][1].run
            if len(programs) == 1
            else partial(_run_in_stages, self._stages, outputs)
        )

    def calls(self, inputs: Sequence[object]) -> list[StageCall]:
        """Each stage's call, all of which it has made."""
        return list(_calls(self._stages, inputs, {}, math.inf))


def _calls(
    stages: _Stages, inputs: Sequence[object], results: dict[str, Array], timeout: float
) -> Iterator[StageCall]:
    """Gives each stage's call after making it, and leaves its outputs in `results`."""
    deadline, (first, _) = time.monotonic() + timeout, stages[0]
    given = zip(inputs, first.inputs, strict=True)
    arrays = {info.name: as_plain_array(value, info) for value, info in given}
    sizes = dict(first.bind([array.shape for array in arrays.values()]).values)
    for program, runner in stages:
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
    stages: _Stages,
    names: Sequence[str],
    inputs: tuple[object, ...],
    outputs: object,
    sizes: object,
    timeout: float,
) -> tuple[Array, ...]:
    results: dict[str, Array] = {}
    for _ in _calls(stages, inputs, results, timeout):
        pass
    return tuple(results[name] for name in names)
