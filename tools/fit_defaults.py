"""Turns the times of `measure_kernels.py` into the defaults for that kind of device. Kernels that
were not timed keep theirs.

python tools/fit_defaults.py times.json
"""

from __future__ import annotations

import argparse
import json
import math
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.optimize import nnls  # type: ignore[import-untyped]

from tilework.backends.opencl import tuning_file
from tilework.backends.opencl.configs import KERNELS, Config
from tilework.backends.opencl.cost import DEFAULTS, Costs, Entry
from tilework.backends.opencl.gemm import Method
from tilework.backends.opencl.problem import Problem

Times = dict[Problem, dict[Method, float]]
Choices = dict[Problem, tuple[float, float]]

# Each configuration costs users a build, so it has to save this share of the time.
WORTHWHILE = 0.002


def weight(seconds: float) -> float:
    """Of a relative error. Longer products matter more, and show less of the host's noise."""
    return math.sqrt(seconds)


def fitted(config: Config, times: Times, costs: Costs) -> Entry:
    """By least squares, on the products that are not split."""

    def fit(resident: int) -> tuple[float, Entry]:
        rows, targets = [], []
        for problem, methods in times.items():
            method = Method(config, problem.b_type)
            if seconds := methods.get(method):
                scale = weight(seconds) / seconds
                rows.append(np.array(costs.workload(problem, method, resident)) * 1e-9 * scale)
                targets.append((seconds - costs.launch - costs.extras(problem, method)) * scale)
        figures, error = nnls(np.array(rows), targets)
        return error, Entry(config, resident, tuple(figures.round(1).tolist()))

    return min(map(fit, range(1, 6)), key=lambda result: result[0])[1]


def choices(entry: Entry, times: Times, costs: Costs) -> Choices:
    """The estimate and the time of the split that the entry's figures favour."""
    found: Choices = {}
    for problem, methods in times.items():
        pairs = [
            (costs.product(problem, entry, method.splits), seconds)
            for method, seconds in methods.items()
            if method.config == entry.config
        ]
        if pairs:
            found[problem] = min(pairs)
    return found


def slowdown(offers: list[Choices], kernels_times: dict[Problem, list[float]]) -> float:
    """Of what the estimates choose, against the kernel's best, as a geometric mean. A product that
    none of the entries admits counts with the kernel's worst."""
    ratios, weights = [], []
    for problem, own in kernels_times.items():
        _, got = min((o[problem] for o in offers if problem in o), default=(0, max(own)))
        ratios.append(got / min(own))
        weights.append(weight(min(own)))
    return math.exp(np.average(np.log(ratios), weights=weights))


def selected(kernel: str, times: Times, costs: Costs) -> list[Entry]:
    configs = {m.config: None for methods in times.values() for m in methods}
    entries = [fitted(config, times, costs) for config in configs if config.name == kernel]
    left = {entry: choices(entry, times, costs) for entry in entries}
    kernels_times = {
        problem: own
        for problem, methods in times.items()
        if (own := [seconds for m, seconds in methods.items() if m.config.name == kernel])
    }
    chosen: dict[Entry, Choices] = {}
    reached = math.inf
    while left:
        ratios = {e: slowdown([*chosen.values(), left[e]], kernels_times) for e in left}
        best = min(ratios, key=ratios.__getitem__)
        if ratios[best] > reached * (1 - WORTHWHILE):
            break
        reached, chosen[best] = ratios[best], left.pop(best)
        print(f"{reached:.3f} of the best time with {best.config}")
    return list(chosen)


def written(defaults: dict[str, dict[str, object]]) -> str:
    """JSON with a line for each figure and each entry."""

    def value(x: object) -> str:
        if isinstance(x, list) and isinstance(x[0], dict):
            return "[\n" + ",\n".join(f"      {json.dumps(entry)}" for entry in x) + "\n    ]"
        return json.dumps(x)

    def kind(figures: dict[str, object]) -> str:
        return ",\n".join(f'    "{name}": {value(x)}' for name, x in figures.items())

    kinds = (f'  "{name}": {{\n{kind(figures)}\n  }}' for name, figures in defaults.items())
    return "{\n" + ",\n".join(kinds) + "\n}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("times", type=Path)
    paths = parser.parse_args().times, DEFAULTS
    measured, defaults = (json.loads(path.read_bytes()) for path in paths)
    times: Times = defaultdict(dict)
    for stored, seconds in measured["times"]:
        problem, method = tuning_file.parsed(stored)
        times[problem][method] = seconds

    costs = Costs(measured["kind"], measured["units"], measured["replayed"])
    figures = defaults[measured["kind"]]
    timed = {method.config.name for methods in times.values() for method in methods}
    figures["entries"] = [entry for entry in figures["entries"] if entry["kernel"] not in timed] + [
        {
            "kernel": kernel,
            "config": entry.config.settings(),
            "resident": entry.resident,
            "ns": entry.nanoseconds,
        }
        for kernel in KERNELS
        for entry in selected(kernel, times, costs)
    ]
    DEFAULTS.write_text(written(defaults))


if __name__ == "__main__":
    main()
