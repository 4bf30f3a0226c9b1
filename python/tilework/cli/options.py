"""Options that several commands share."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from tilework.errors import InputError, expected_one_of
from tilework.graph.tensor import TensorInfo

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
SIZE = "([1-9][0-9]{0,8})"


def add_command(
    commands: Commands, name: str, about: str, command: Callable[[argparse.Namespace], None]
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
    parser.set_defaults(command=command)
    return parser


def add_json(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead")


def add_mode(parser: argparse.ArgumentParser) -> None:
    """The options of `compile`."""
    parser.add_argument("--target", default="cpu", help="cpu (the default), opencl or opencl:N")
    parser.add_argument("--fast-math", action="store_true", help="let products round to BF16")
    parser.add_argument(
        "--precision", choices=["float32", "float16"], help="how tensors are stored"
    )
    parser.add_argument("--weights", choices=["int8", "int4"], help="quantise matrices in blocks")
    parser.add_argument("--threads", type=positive, metavar="N", help="default: all usable cores")


def add_cache(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cache", action="store_true", help="keep the compiled model on disk")


def mode(options: argparse.Namespace) -> dict[str, Any]:
    names = "target", "fast_math", "precision", "weights", "threads"
    return {name: getattr(options, name) for name in names}


def add_sizes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--size",
        action="append",
        default=[],
        type=_named_size,
        metavar="NAME=N",
        help="the size of one of the model's dynamic dimensions; may be repeated",
    )


def dynamic_sizes(
    inputs: Iterable[TensorInfo], options: argparse.Namespace, defaults: Mapping[str, int]
) -> dict[str, int]:
    """`--size` must give those that have no default."""
    given: dict[str, int] = dict(options.size)
    dynamic = dict.fromkeys(str(n) for x in inputs for n in x.shape if not isinstance(n, int))
    for name in given.keys() - dynamic.keys():
        raise InputError(expected_one_of("dynamic dimension", name, dynamic))
    sizes = {**defaults, **given}
    if missing := [f"--size {name}=N" for name in dynamic if name not in sizes]:
        raise InputError(f"the model has dynamic dimensions; expected {' '.join(missing)}")
    return {name: sizes[name] for name in dynamic}


def positive(text: str) -> int:
    if not re.fullmatch(SIZE, text):
        raise argparse.ArgumentTypeError(f"expected a positive whole number, got {text!r}")
    return int(text)


def _named_size(text: str) -> tuple[str, int]:
    if not (match := re.fullmatch(f"(.+)={SIZE}", text)):
        raise argparse.ArgumentTypeError(f"expected NAME=N, such as batch=8, got {text!r}")
    return match[1], int(match[2])
