"""The `tilework` command."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from tilework.cli import info, models, tune
from tilework.errors import TileworkError, printable
from tilework.version import VERSION


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("tilework", description="Fast neural network inference.")
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(required=True, metavar="command")
    for module in (info, models, tune):
        module.add_commands(commands)
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments and (command := commands.choices.get(arguments[0])):
        options = command.parse_intermixed_args(arguments[1:])  # Options may stand between files.
    else:
        options = parser.parse_args(arguments)
    try:
        options.command(options)
    except (TileworkError, OSError, MemoryError, UnicodeEncodeError) as error:
        message = "\n".join(map(printable, str(error).split("\n"))) or "not enough memory"
        print(f"tilework: {message}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
