"""The commands that take a model: run, bench, explain and check."""

from __future__ import annotations

import argparse
import json
import math
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from tilework.cli import results
from tilework.cli.arrays import member_names, named_file, read_inputs
from tilework.cli.options import (
    Commands,
    add_cache,
    add_command,
    add_json,
    add_mode,
    add_sizes,
    dynamic_sizes,
    mode,
    positive,
)
from tilework.errors import InputError, concerning, printable
from tilework.graph.builder import core_of
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import Array, is_float
from tilework.onnx import from_onnx
from tilework.runtime.accuracy import check
from tilework.runtime.compile import compile
from tilework.runtime.inputs import as_plain_array
from tilework.runtime.model import Model, optional_inputs_of

_BENCH_SECONDS = 2.0
_FEWEST_RUNS = 5


def add_commands(commands: Commands) -> None:
    run = add_command(commands, "run", "run a model on arrays in files", _run)
    _add_model(run, inputs="*")
    add_cache(run)
    run.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("outputs.npz"),
        metavar="FILE",
        help="default: outputs.npz",
    )

    bench = add_command(commands, "bench", "time a model, on given inputs or random ones", _bench)
    _add_model(bench, inputs="*")
    add_sizes(bench)
    add_cache(bench)
    bench.add_argument(
        "--runs", type=positive, metavar="N", help="default: as many as fill two seconds"
    )
    bench.add_argument("--profile", action="store_true", help="time each step too")
    bench.add_argument(
        "--trace", type=Path, metavar="FILE", help="write the steps as a Chrome trace"
    )
    _add_full(bench)
    add_json(bench)

    explain = add_command(
        commands, "explain", "list the kernel and precision of each step", _explain
    )
    _add_model(explain, inputs=None)
    form = explain.add_mutually_exclusive_group()
    form.add_argument("--dot", action="store_true", help="print the graph for Graphviz instead")
    _add_full(form)
    add_json(form)

    about = "rank the layers by their effect under fast math, --precision or --weights"
    accuracy = add_command(commands, "check", about, _check)
    _add_model(accuracy, inputs="+")
    accuracy.add_argument(
        "--tolerance", type=float, metavar="E", help="find layers to pin, so that outputs meet it"
    )
    _add_full(accuracy)
    add_json(accuracy)


def _add_full(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--full", action="store_true", help="print every row of the report")


def _add_model(parser: argparse.ArgumentParser, inputs: str | None) -> None:
    parser.add_argument("model", help="an ONNX file")
    if inputs:
        about = (
            "a .npz file of inputs by name, INPUT.npy, INPUT=FILE.npy, or other .npy files in turn"
        )
        parser.add_argument("inputs", nargs=inputs, help=about)
    add_mode(parser)


def _run(options: argparse.Namespace) -> None:
    if options.output.suffix.lower() == ".npy":
        raise InputError(f"expected the name of a .npz archive for -o, got {str(options.output)!r}")
    results.check_folder(options.output)
    model = compile(options.model, **mode(options), cache=options.cache)
    members = member_names(model.outputs)
    inputs = read_inputs(options.inputs, model.inputs, optional_inputs_of(model))
    outputs = {members[name]: array for name, array in model.run(inputs).items()}
    files = [named_file(text, inputs)[1] for text in options.inputs]
    results.write(options.output, results.as_npz(outputs), results.is_our_npz, files)
    print(f"Wrote {_described(outputs)} to {printable(str(options.output))}", file=sys.stderr)


def _bench(options: argparse.Namespace) -> None:
    if options.trace:
        results.check_folder(options.trace)
    start = time.perf_counter()
    model = compile(options.model, **mode(options), cache=options.cache)
    compile_seconds = time.perf_counter() - start
    if options.inputs and options.size:
        raise InputError("expected either input files or --size, which is for random inputs")
    inputs = read_inputs(options.inputs, model.inputs, optional_inputs_of(model))
    inputs = inputs or _random_inputs(model, options)
    with concerning(f"with {_described(inputs)}"):
        first = _timed(model, inputs)
    inputs |= {name: as_plain_array(inputs[name], info) for name, info in model.inputs.items()}

    seconds: list[float] = []
    end = time.perf_counter() + (0 if options.runs else _BENCH_SECONDS)
    while len(seconds) < (options.runs or _FEWEST_RUNS) or time.perf_counter() < end:
        seconds.append(_timed(model, inputs))
    least, median, p90 = map(float, np.percentile(seconds, [0, 50, 90]) * 1e3)
    profile = (
        model.profile(inputs, min(len(seconds), 10)) if options.profile or options.trace else None
    )
    if profile is not None and options.trace:
        results.write(options.trace, results.as_trace(profile), results.is_our_trace, ())

    if options.json:
        report = mode(options) | {
            "inputs": {name: array.shape for name, array in inputs.items()},
            "runs": len(seconds),
            "median_ms": median,
            "min_ms": least,
            "p90_ms": p90,
            "first_ms": first * 1e3,
            "compile_ms": compile_seconds * 1e3,
        }
        print(
            json.dumps(
                report | ({"profile": [*map(asdict, profile or ())]} if options.profile else {})
            )
        )
        return
    if profile is not None and options.profile:
        print(profile.full() if options.full else profile)
    print(f"Inputs: {_described(inputs)}")
    print(f"Compiled in {compile_seconds:.2f} s; the first call took {first * 1e3:.3f} ms")
    print(f"{len(seconds)} runs: median {median:.3f} ms, least {least:.3f}, 90% within {p90:.3f}")


def _explain(options: argparse.Namespace) -> None:
    if options.dot:
        print(from_onnx(options.model).to_dot())
        return
    steps = compile(options.model, **mode(options)).explain()
    shown = steps.full() if options.full else steps
    print(json.dumps([*map(asdict, steps)]) if options.json else shown)


def _check(options: argparse.Namespace) -> None:
    graph = from_onnx(options.model)
    tried: dict[str, Any] = mode(options) | {"fast_math": options.fast_math or None}
    inputs = read_inputs(options.inputs, graph.inputs, core_of(graph).optional_inputs)
    report = check(graph, inputs, tolerance=options.tolerance, **tried)
    if not options.json:
        print(report.full() if options.full else report)
        return

    def finite(error: float) -> float | None:  # JSON has no infinity.
        return error if math.isfinite(error) else None

    layers = [asdict(x) | {"error": finite(x.error), "effect": finite(x.effect)} for x in report]
    outputs = {name: finite(error) for name, error in report.outputs.items()}
    pins = {"pinned": report.pinned, "speedup": report.speedup}
    print(json.dumps({"layers": layers, "outputs": outputs} | pins))


def _random_inputs(model: Model, options: argparse.Namespace) -> dict[str, Array]:
    """Integers are zeros, which any table has a row for."""
    batches = {str(size): 1 for x in model.inputs.values() for size in x.shape[:1]}
    sizes = Sizes(dynamic_sizes(model.inputs.values(), options, batches))
    rng = np.random.default_rng(0)
    inputs = {}
    for name, x in model.inputs.items():
        shape = sizes.shape(x.shape)
        try:
            inputs[name] = (rng.random if is_float(x.dtype) else np.zeros)(shape).astype(x.dtype)
        except ValueError as error:
            raise InputError(f"input {name!r}: the shape {shape} is too large") from error
    return inputs


def _timed(model: Model, inputs: dict[str, Array]) -> float:
    start = time.perf_counter()
    model.run(inputs)
    return time.perf_counter() - start


def _described(arrays: dict[str, Array]) -> str:
    each = (f"{name!r} {np.asarray(x).dtype} {np.shape(x)}" for name, x in arrays.items())
    return printable(", ".join(each))
