"""Estimates of time, from the figures in `defaults.json`."""

from __future__ import annotations

import functools
import json
import operator
from dataclasses import dataclass
from pathlib import Path

from tilework.backends.opencl.configs import Config, kernel_named, with_settings
from tilework.backends.opencl.gemm import Method
from tilework.backends.opencl.problem import Problem

DEFAULTS = Path(__file__).with_name("defaults.json")


@dataclass(frozen=True)
class Entry:
    """A configuration, with the nanoseconds of each term of `Costs.workload`."""

    config: Config
    resident: int  # The work-groups that a compute unit runs at once.
    nanoseconds: tuple[float, ...]


class Costs:
    """For one kind of device. Launches cost less if they are `replayed`."""

    def __init__(self, kind: str, units: int, replayed: bool = False) -> None:
        figures = json.loads(DEFAULTS.read_bytes())[kind]
        self.units = units
        self.automatic: list[str] = figures["automatic"]  # The kernels that need not be named.
        self.launch: float = figures["replayed_launch_ns" if replayed else "launch_ns"] * 1e-9
        self._bytes_per_second: float = figures["gb_per_s_per_unit"] * 1e9 * units
        self._direct_flops = figures["direct_gflops_per_unit"] * 1e9 * units
        self._direct_step = figures["direct_step_ns"] * 1e-9
        self.entries = [
            Entry(
                with_settings(kernel_named(entry["kernel"])(), entry["config"]),
                entry["resident"],
                tuple(entry["ns"]),
            )
            for entry in figures["entries"]
        ]

    def copying(self, size: float) -> float:
        """A launch that reads and writes so many bytes in all."""
        return self.launch + size / self._bytes_per_second

    def direct(self, problem: Problem) -> float:
        """A direct convolution, whose work-items each run through the whole depth."""
        one_item = problem.depth * max(problem.taps, 1) * self._direct_step
        arithmetic = max(problem.flops / self._direct_flops, one_item)
        return max(self.floor(problem), self.launch + arithmetic)

    def product(self, problem: Problem, entry: Entry, splits: int) -> float:
        method = Method(entry.config, problem.b_type, splits)
        workload = self.workload(problem, method, entry.resident)
        tiles: float = sum(map(operator.mul, workload, entry.nanoseconds)) * 1e-9
        lesser, greater = sorted([self.launch + tiles, self.floor(problem)])
        # The lesser ranks the configurations that all wait on memory.
        return greater + lesser / 16 + self.extras(problem, method)

    def workload(self, problem: Problem, method: Method, resident: int) -> tuple[int, ...]:
        """Of the busiest unit. Tiles that run at once, a wave, overlap their latencies. So there is
        a fixed cost, and one for each wave and each tile and for each of their steps."""
        tiles = -(-problem.tiles(method.config) * method.splits // self.units)
        waves, steps = -(-tiles // resident), -(-problem.steps(method.config) // method.splits)
        return 1, waves, waves * steps, tiles, tiles * steps

    def floor(self, problem: Problem) -> float:
        results = problem.batches * problem.rows * problem.columns * problem.a_type.itemsize
        return self.copying(_a_bytes(problem) + _b_bytes(problem) + results)

    def extras(self, problem: Problem, method: Method) -> float:
        """The launches before and after the product's own."""
        config, seconds = method.config, 0.0
        converts = config.on_tensor_cores and problem.a_type != problem.b_type
        pads = problem.depth % config.reads_vectors_of != 0
        if converts or pads or config.lhs_packing(problem.a_type):
            seconds += self.copying(2 * _a_bytes(problem))
        if method.packing and not problem.constant_b:
            seconds += self.copying(4 * _b_bytes(problem))  # Packing transposes.
        if method.splits > 1:
            sums = problem.batches * problem.rows * problem.columns
            seconds += self.copying(8 * method.splits * sums)
        return seconds


costs_for = functools.cache(Costs)


def _a_bytes(problem: Problem) -> int:
    return problem.batches * problem.rows * problem.depth * problem.a_type.itemsize


def _b_bytes(problem: Problem) -> int:
    depth = problem.depth * max(problem.taps, 1)
    return problem.batches * depth * problem.columns * problem.b_type.itemsize
