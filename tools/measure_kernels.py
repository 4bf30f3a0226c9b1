"""Times GEMM configurations on an OpenCL device, over random sizes, for `fit_defaults.py`.

python tools/measure_kernels.py times.json
"""

from __future__ import annotations

import argparse
import itertools
import json
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from tilework.backends.opencl import configs, tuning_file
from tilework.backends.opencl.configs import Config
from tilework.backends.opencl.device import Device, open_device
from tilework.backends.opencl.gemm import Method
from tilework.backends.opencl.problem import Problem
from tilework.backends.opencl.stream import Stream
from tilework.backends.opencl.trial import Trial
from tilework.graph.dtypes import BFLOAT16, FLOAT32

PROBLEMS = 384
FEW_ROWS = 256


def portable(kind: str) -> Iterator[Config]:
    if kind == "cpu":
        for m0, k0, group in [
            (1, 4, (1, 4)),
            (4, 4, (8, 2)),
            (8, 2, (8, 2)),
            (8, 4, (4, 1)),
            (8, 4, (1, 16)),
            (8, 2, (32, 1)),
        ]:
            yield configs.Native(m0, 16, k0, *group)
            yield configs.ReshapedOnlyRhs(m0, 16, k0, *group)
            yield configs.Reshaped(max(m0, 2), 16, k0, *group)
        return
    for m0, n0, k0, down, across in [
        (4, 4, 4, 8, 16),
        (8, 4, 4, 8, 16),
        (8, 8, 4, 8, 16),
        (1, 4, 8, 1, 32),
    ]:
        yield configs.Native(m0, n0, k0, down, across)
        yield configs.ReshapedOnlyRhs(m0, n0, k0, down, across, across, interleave_rhs=True)
        yield configs.Reshaped(
            max(m0, 2), n0, k0, down, across, across, True, v0=down, interleave_lhs=True
        )


def by_tiles() -> Iterator[Config]:
    for tiled in [
        *[(128, 256, 8, 16, 8), (256, 128, 16, 8, 8), (128, 128, 8, 16, 8), (128, 128, 16, 8, 16)],
        *[(128, 128, 8, 8, 8), (128, 128, 8, 8, 16), (256, 64, 8, 8, 16), (128, 64, 8, 8, 16)],
        *[(64, 128, 8, 8, 16), (128, 64, 8, 4, 16), (64, 64, 8, 8, 16), (64, 64, 8, 4, 16)],
        *[(64, 64, 4, 4, 16), (64, 64, 4, 4, 32), (32, 64, 4, 4, 32), (32, 32, 4, 4, 32)],
        (16, 64, 4, 4, 32),
    ]:
        yield configs.Tiled(*tiled)
    for tile in itertools.product((1, 2, 4, 8), (8, 16, 32, 64)):
        yield configs.FewRows(*tile)
    for mma in [
        *[(128, 256, 3, 64, 64), (128, 128, 3, 64, 64), (128, 128, 3, 64, 32)],
        *[(128, 64, 3, 32, 64), (128, 64, 2, 32, 32), (64, 128, 3, 32, 64), (64, 64, 2, 32, 32)],
        *[(64, 64, 4, 32, 32), (64, 64, 6, 16, 32), (32, 64, 6, 16, 32), (16, 64, 8, 16, 32)],
    ]:
        yield configs.Mma(*mma)
    together = [
        *[(128, 256, 4), (256, 128, 4), (192, 192, 4), (128, 192, 5), (192, 128, 5), (128, 128, 6)],
        *[(256, 64, 5), (128, 64, 4), (128, 64, 8), (64, 256, 5), (64, 192, 6), (64, 128, 4)],
        *[(64, 128, 8), (64, 64, 4), (64, 64, 8)],
    ]
    in_turns = [(128, 128, 4), (64, 256, 4), (64, 192, 5), (64, 128, 6), (128, 64, 6), (64, 64, 8)]
    for tensor_map in (False, True):
        yield from (configs.Wgmma(*wgmma, tensor_map) for wgmma in together)
        yield from (configs.Wgmma(*wgmma, tensor_map, ping_pong=True) for wgmma in in_turns)


def problems(device: Device) -> Iterator[Problem]:
    """Sizes spread evenly in the logarithm, up to a few milliseconds of work."""
    random = np.random.default_rng(0)
    most = device.units * (1.2e9 if device.kind == "desktop_gpu" else 1e8)
    count = 0
    while count < PROBLEMS:
        rows = int(2 ** random.triangular(-1, 15, 19)) + 1
        multiple = (8, 64)[count % 2]
        columns, depth = (multiple * round(2 ** random.uniform(6, 13) / multiple) for _ in range(2))
        taps = 9 if depth <= 512 and random.random() < 0.5 else 0
        problem = Problem(1, rows, columns, depth, FLOAT32, FLOAT32, taps)
        if problem.flops <= most and rows * max(columns, depth) <= 2**25:
            count += 1
            yield problem


def methods(config: Config, problem: Problem, device: Device) -> list[Method]:
    if not problem.admits(config) or config.on_tensor_cores != (problem.b_type == BFLOAT16):
        return []
    if isinstance(config, configs.FewRows) and problem.rows > FEW_ROWS:
        return []
    splits = problem.splits(config, device.units)
    return [Method(config, problem.b_type, count) for count in splits[::2]]


def build(config: Config) -> None:
    """Fills the driver's cache, which processes can do side by side."""
    device, dtype = open_device(0), BFLOAT16 if config.on_tensor_cores else FLOAT32
    for taps in (0, 9):
        problem = Problem(1, 64, 64, 512, dtype, dtype, taps)
        for method in methods(config, problem, device)[:2]:
            if not Trial(Stream(device), problem).is_right(method):
                raise SystemExit(f"{method} is wrong on {problem}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("times", type=Path)
    path, device = parser.parse_args().times, open_device(0)
    candidates = [*portable(device.kind), *(by_tiles() if device.kind == "desktop_gpu" else ())]
    candidates = [c for c in candidates if not (c.conflict() or c.refusal(device))]
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        list(pool.map(build, candidates))

    times, stream = [], Stream(device)
    for exact in problems(device):
        for problem in (exact, exact._replace(a_type=BFLOAT16, b_type=BFLOAT16)):
            if found := [m for config in candidates for m in methods(config, problem, device)]:
                trial = Trial(stream, problem)
                times += [(tuning_file.entry(problem, m), trial.seconds(m, 2)) for m in found]
    facts = {"kind": device.kind, "units": device.units, "replayed": stream.replays}
    path.write_text(json.dumps({**facts, "times": times}))


if __name__ == "__main__":
    main()
