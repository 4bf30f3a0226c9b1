"""Searches for the fastest way to launch a matrix product, by timing it on the device."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tilework.backends.opencl.choice import Chooser
from tilework.backends.opencl.configs import Config, Native
from tilework.backends.opencl.gemm import Method
from tilework.backends.opencl.problem import Problem
from tilework.backends.opencl.stream import Stream
from tilework.backends.opencl.trial import Trial
from tilework.errors import DeviceError

# A change must save this share of the time, so that noise leads nowhere.
_GAIN = 0.02
_GROUP_SIDES = tuple(2**power for power in range(9))


class Result(NamedTuple):
    method: Method
    seconds: float
    default_seconds: float


def tune(
    stream: Stream, problem: Problem, mode: str, on_trial: Callable[[Method], object]
) -> Result:
    """Times the shipped configurations, then walks downhill from the best: through work-group
    sizes ("rapid"), through all settings ("normal"), or from the best of each kernel and through
    every value ("exhaustive")."""
    device, trial = stream.device, Trial(stream, problem)
    seconds: dict[Method, float] = {}

    def timed(method: Method) -> float:
        if method not in seconds:
            seconds[method] = math.inf
            config = method.config
            if problem.admits(config) and not (config.conflict() or config.refusal(device)):
                on_trial(method)
                # A driver may refuse a configuration only as it builds or launches it.
                with contextlib.suppress(DeviceError):
                    seconds[method] = trial.seconds(method)
        return seconds[method]

    defaults = [choice.method for choice in Chooser(device).ranked(problem)]
    starts: dict[str, Method] = {}
    for method in sorted(defaults, key=timed):
        starts.setdefault(method.config.name, method)
    for method in list(starts.values())[: None if mode == "exhaustive" else 1]:
        while True:
            moves = _moves(method, mode, problem.splits(method.config, device.units))
            best = min(moves, key=timed, default=method)
            if timed(best) >= timed(method) * (1 - _GAIN):
                break
            method = best

    trials = trial, Trial(stream, _ragged(problem))
    for method in sorted(filter(lambda method: seconds[method] < math.inf, seconds), key=timed):
        if all(each.is_right(method) for each in trials):
            return Result(method, seconds[method], seconds[defaults[0]])
    raise DeviceError(f"no GEMM kernel gives the right result for {problem} on {device.name}")


def _moves(method: Method, mode: str, splits: Sequence[int]) -> Iterator[Method]:
    config, everything = method.config, mode == "exhaustive"

    def near(value: int, values: Sequence[int]) -> Sequence[int]:
        below, above = [v for v in values if v < value], [v for v in values if v > value]
        return values if everything else [*below[-1:], value, *above[:1]]

    def changed(**settings: int) -> Method:
        return method._replace(config=dataclasses.replace(config, **settings))

    for count in near(method.splits, splits):
        yield method._replace(splits=count)
    if isinstance(config, Native):
        sides = near(config.group_m, _GROUP_SIDES), near(config.group_n, _GROUP_SIDES)
        for down, across in itertools.product(*sides):
            yield changed(group_m=down, group_n=across)
    if mode != "rapid":
        for name, value in config.settings().items():
            if not name.startswith("group_"):
                for other in near(value, _worth_trying(config, name)):
                    yield changed(**config.completed({name: other}))


def _worth_trying(config: Config, name: str) -> Sequence[int]:
    """Of a long range, the powers of two."""
    values = config.choices[name]
    return values if len(values) <= 8 else [n for n in values if n.bit_count() == 1]


def _ragged(problem: Problem) -> Problem:
    """A result serves nearby sizes too, where tiles meet the edges in other ways."""
    rows, columns, depth = problem.rows + 1, problem.columns + 1, problem.depth + 1
    return problem._replace(rows=rows, columns=columns, depth=depth)
