"""Chooses how to launch a matrix product: as it was tuned, or else by estimated cost."""

from __future__ import annotations

import functools
import math
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tilework.backends.opencl import tuning_file
from tilework.backends.opencl.configs import Config, Mma, kernel_named, with_settings
from tilework.backends.opencl.cost import Entry, costs_for
from tilework.backends.opencl.device import Device
from tilework.backends.opencl.gemm import Method
from tilework.backends.opencl.problem import Problem
from tilework.backends.opencl.stream import Stream
from tilework.backends.opencl.trial import Trial
from tilework.errors import DeviceError, UnsupportedError
from tilework.graph.dtypes import BFLOAT16, DType

# BF16 must save this share of the time to be worth its error.
_WORTHWHILE = 0.05


class Estimate(NamedTuple):
    seconds: float  # An estimate.
    method: Method


class Chooser:
    def __init__(self, device: Device, replayed: bool = False) -> None:
        self.device = device
        self.costs = costs_for(device.kind, device.units, replayed)
        self._entries = [
            entry
            for entry in self.costs.entries
            if entry.config.name in self.costs.automatic and not entry.config.refusal(device)
        ]
        # Each self-check is a program to build, so the smallest tile stands for all of its form.
        largest_first = sorted((e.config for e in self._entries), key=lambda c: -math.prod(c.tile))
        self._witnesses = {_form(config): config for config in largest_first}
        self.tuned = tuning_file.load().get(device.identity, {})

    @property
    def has_tensor_cores(self) -> bool:
        return any(entry.config.on_tensor_cores for entry in self._entries)

    @property
    def has_mma(self) -> bool:
        """Whether the instructions of `common/mma.cl` have passed a self-check."""
        config = self._witnesses.get(_form(Mma()))
        return config is not None and self._witness_works(config, BFLOAT16)

    def best(self, problem: Problem, fast_math: bool = False) -> Estimate:
        exact = self._first(problem, lambda method: True)
        if not fast_math:
            return exact
        narrow = self._first(problem._replace(b_type=BFLOAT16), lambda method: True)
        return narrow if narrow.seconds < exact.seconds * (1 - _WORTHWHILE) else exact

    def best_like(self, packed_for: Method, problem: Problem) -> Method:
        """Among those that read B as it has been packed."""
        problem = problem._replace(b_type=packed_for.dtype)
        return self._first(problem, lambda m: m.packing == packed_for.packing, packed_for).method

    def named(self, kernel: object, settings: object, problem: Problem) -> Method:
        """What the user leaves unset is as in the kernel's best default."""
        kind = kernel_named(kernel)
        entries = [entry for entry in self.costs.entries if type(entry.config) is kind]
        entries.sort(key=lambda e: (bool(e.config.refusal(self.device)), self._least(problem, e)))
        config = with_settings(entries[0].config if entries else kind(), settings)
        reason = config.refusal(self.device)
        if not reason and not problem.admits(config):
            reason = "it needs float16 or bfloat16 arrays, or fast_math"
        if not reason and not _works(self.device, config, problem.b_type):
            reason = f"it failed its self-check on {self.device.name}"
        if reason:
            raise UnsupportedError(f"kernel {config.name!r}: {reason}")
        return Method(config, problem.b_type)

    def ranked(self, problem: Problem) -> list[Estimate]:
        """The defaults that could serve, from the cheapest."""
        estimates = [
            Estimate(
                self.costs.product(problem, e, splits), Method(e.config, problem.b_type, splits)
            )
            for e in self._entries
            if problem.admits(e.config)
            for splits in problem.splits(e.config, self.device.units)
        ]
        return sorted(estimates, key=lambda estimate: estimate.seconds)

    def _least(self, problem: Problem, entry: Entry) -> float:
        return self.costs.product(problem, entry, 1)

    def _first(self, problem: Problem, wanted: Callable[[Method], bool], *last: Method) -> Estimate:
        for choice in (*self._preferred(problem), *(Estimate(math.inf, method) for method in last)):
            if wanted(choice.method) and self._witness_works(choice.method.config, problem.b_type):
                return choice
        raise DeviceError(f"no GEMM kernel runs on {self.device.name}")

    def _witness_works(self, config: Config, dtype: DType) -> bool:
        if config.on_tensor_cores and self.device.cuda:
            _check_side_by_side(self.device, tuple(self._witnesses.values()), dtype)
        return _works(self.device, self._witnesses.get(_form(config), config), dtype)

    def _preferred(self, problem: Problem) -> Iterator[Estimate]:
        ranked = self.ranked(problem)
        tuned = tuning_file.nearest(self.tuned, problem)
        if ranked and tuned and not tuned.config.refusal(self.device):
            yield Estimate(ranked[0].seconds, tuned)
        yield from ranked


def _form(config: Config) -> tuple[str, bool]:
    """Configurations of one form use the same instructions."""
    return config.name, config.maps_lhs


@functools.cache
def _check_side_by_side(device: Device, configs: tuple[Config, ...], dtype: DType) -> None:
    checks = [threading.Thread(target=_works, args=(device, config, dtype)) for config in configs]
    for check in checks:
        check.start()
    for check in checks:
        check.join()


@functools.cache
def _works(device: Device, config: Config, dtype: DType) -> bool:
    """Inline PTX is outside the OpenCL standard, so it has to prove itself on each device."""
    if not config.on_tensor_cores:
        return True
    height, width, depth = config.tile
    taps = 3 if config.takes_windows else 0
    problem = Problem(2, height + 3, width + 8, 3 * depth + 8, dtype, dtype, taps)
    try:
        if Trial(Stream(device), problem).is_right(Method(config, dtype)):
            return True
        fault = "gave a wrong result"
    except DeviceError as error:
        fault = f"failed: {error}"
    warnings.warn(f"{config} is not used, as its self-check {fault}", RuntimeWarning, stacklevel=1)
    return False
