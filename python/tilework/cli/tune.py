"""`tilework tune`."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from tilework.backends import parse_target
from tilework.cli.options import SIZE, Commands, add_command, add_sizes, dynamic_sizes
from tilework.errors import InputError
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BFLOAT16, FLOAT16, FLOAT32
from tilework.runtime.compile import compile
from tilework.runtime.model import first_program_of

if TYPE_CHECKING:
    from tilework.backends.opencl.problem import Problem


def add_commands(commands: Commands) -> None:
    about = "find the fastest GEMM kernels for an OpenCL device, and keep them"
    tune = add_command(commands, "tune", about, _tune)
    tune.add_argument("model", nargs="?", help="an ONNX file whose matrix products are tuned")
    tune.add_argument(
        "--gemm",
        action="append",
        default=[],
        type=_gemm_size,
        metavar="MxNxK",
        help="a product of MxK by KxN; may be repeated (default, without a model: 1024x1024x1024)",
    )
    add_sizes(tune)
    tune.add_argument("--mode", choices=["rapid", "normal", "exhaustive"], default="normal")
    tune.add_argument("--target", default="opencl", help="opencl (the default) or opencl:N")
    tune.add_argument("--fast-math", action="store_true", help="as the model will be compiled")
    tune.add_argument("--precision", choices=["float32", "float16"], help="likewise")


def _gemm_size(text: str) -> tuple[int, ...]:
    if not (match := re.fullmatch("x".join([SIZE] * 3), text)):
        raise argparse.ArgumentTypeError(f"expected MxNxK, such as 512x512x64, got {text!r}")
    return tuple(map(int, match.groups()))


def _tune(options: argparse.Namespace) -> None:
    kind, index = parse_target(options.target)
    if kind != "opencl":
        raise InputError(f"expected an OpenCL target to tune, got {options.target!r}")
    from tilework.backends.opencl import tuner, tuning_file
    from tilework.backends.opencl.device import open_device
    from tilework.backends.opencl.stream import Stream

    stream = Stream(open_device(index))
    problems = dict.fromkeys([*_model_problems(options), *_gemm_problems(options)])
    if not problems:
        raise InputError(f"{options.model} has no matrix product to tune")
    print(f"Tuning on {stream.device.identity}")
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    trying = TextColumn("{task.description}", markup=False)
    with Progress(*columns, trying, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("", total=len(problems))
        for problem in problems:
            method, seconds, default_seconds = tuner.tune(
                stream, problem, options.mode, lambda m: progress.update(task, description=str(m))
            )
            # One at a time, so that an interrupted search keeps what it has found.
            tuning_file.save(stream.device.identity, {problem: method})
            gain = f"{default_seconds / seconds:.2f}x the default"
            print(f"{problem}: {seconds * 1e3:.3f} ms, {gain}, by {method}")
            progress.advance(task)
    print(f"Saved to {tuning_file.path()}")


def _gemm_problems(options: argparse.Namespace) -> Iterator[Problem]:
    from tilework.backends.opencl.problem import Problem

    dtype = FLOAT16 if options.precision == "float16" else FLOAT32
    b_type = BFLOAT16 if options.fast_math and dtype == FLOAT32 else dtype
    for rows, columns, depth in options.gemm or ([] if options.model else [(1024,) * 3]):
        for constant_b in (True, False):
            yield Problem(1, rows, columns, depth, dtype, b_type, constant_b=constant_b)


def _model_problems(options: argparse.Namespace) -> Iterator[Problem]:
    from tilework.backends.opencl.matrix import ProductPrimitive

    if not options.model:
        dynamic_sizes([], options, {})  # Refuses any --size.
        return
    hints = {"target": options.target, "fast_math": options.fast_math}
    model = compile(options.model, precision=options.precision, **hints)
    sizes = Sizes(dynamic_sizes(model.inputs.values(), options, {}))
    program = first_program_of(model)  # Only its sizes are known without running it.
    bound = program.bind([sizes.shape(x.shape) for x in model.inputs.values()])
    for primitive in program.primitives:
        if isinstance(primitive, ProductPrimitive) and primitive.problem(bound).flops:
            yield primitive.problem(bound)._replace(b_type=primitive.method.dtype)
