"""Runs the stages of a graph whose sizes depend on values, one after the other."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol, cast

from tilework.backends.interface import DeviceMemory
from tilework.errors import UnsupportedError
from tilework.graph.dtypes import Array
from tilework.graph.tensor import TensorInfo
from tilework.runtime.inputs import as_plain_array
from tilework.runtime.program import Listing, Program


class StageRunner(Protocol):
    def run(
        self, inputs: tuple[Array, ...], outputs: None, given: Sequence[int], timeout: float, /
    ) -> tuple[Array, ...]: ...


class StageProgram(Protocol):
    """A `Program`, or the `Driver` of a branch or a loop."""

    inputs: list[TensorInfo]
    outputs: list[TensorInfo]
    given: tuple[str, ...]

    @property
    def devices(self) -> Collection[DeviceMemory]: ...

    def listing(self) -> Listing: ...

    def runner(self) -> StageRunner: ...

    def sizes_found(self, results: Mapping[str, Array]) -> Iterable[tuple[str, int]]:
        """The named sizes that its results tell."""


_Stages = Sequence[tuple[StageProgram, StageRunner]]


class StageCall(NamedTuple):
    program: StageProgram
    runner: StageRunner
    inputs: tuple[Array, ...]
    sizes: list[int]


class Pipeline:
    def __init__(self, programs: Sequence[StageProgram], outputs: Sequence[str]) -> None:
        self.programs, self.first = programs, cast(Program, programs[0])
        self.outputs = outputs
        self.devices = {device for program in programs for device in program.devices}
        self._stages = [(program, program.runner()) for program in programs]
        # A single stage, which is the rule, runs with no Python in between.
        self.run: Callable[..., tuple[Array, ...]] = (
            self._stages[0][1].run
            if len(programs) == 1
            else partial(_run_in_stages, self._stages, outputs)
        )

    def listing(self) -> Listing:
        return (entry for program in self.programs for entry in program.listing())

    def memory(self, arrays: Sequence[Any]) -> int:
        """Only their shapes count."""
        if len(self.programs) > 1:
            raise UnsupportedError(
                "some of the model's sizes depend on values, so only a run tells its need"
            )
        return sum(self.first.schedule([x.shape for x in arrays]).need().values())

    def calls(self, inputs: Sequence[object]) -> list[StageCall]:
        """Each stage's call, all of which it has made."""
        return list(_calls(self._stages, inputs, (), {}, math.inf))


def _calls(
    stages: _Stages,
    inputs: Sequence[object],
    told: Sequence[int],
    results: dict[str, Array],
    timeout: float,
) -> Iterator[StageCall]:
    """Gives each stage's call after making it, and leaves its outputs in `results`."""
    deadline, first = time.monotonic() + timeout, cast(Program, stages[0][0])
    given = zip(inputs, first.inputs, strict=True)
    arrays = {info.name: as_plain_array(value, info) for value, info in given}
    sizes = first.named_sizes([array.shape for array in arrays.values()], told)
    for program, runner in stages:
        known = results | arrays
        taken = tuple(known[info.name] for info in program.inputs)
        call = StageCall(program, runner, taken, [sizes[name] for name in program.given])
        made = runner.run(call.inputs, None, call.sizes, deadline - time.monotonic())
        results.update(zip((info.name for info in program.outputs), made, strict=True))
        sizes.update(program.sizes_found(results))
        yield call


def _run_in_stages(
    stages: _Stages,
    names: Sequence[str],
    inputs: tuple[object, ...],
    outputs: object,
    told: Sequence[int],
    timeout: float,
) -> tuple[Array, ...]:
    results: dict[str, Array] = {}
    for _ in _calls(stages, inputs, told, results, timeout):
        pass
    return tuple(results[name] for name in names)
