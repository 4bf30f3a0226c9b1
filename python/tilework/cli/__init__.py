"""The `tilework` command."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from tilework.cli import cache, chat, info, models, tune
from tilework.errors import TileworkError, printable
from tilework.version import VERSION


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("tilework", description="Fast neural network inference.")
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(required=True, metavar="command")
    for module in (info, models, chat, tune, cache):
        module.add_commands(commands)
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments and (command := commands.choices.get(arguments[0])):
        options = command.parse_intermixed_args(arguments[1:])  # Options may stand between files.
    else:
        options = parser.parse_args(arguments)
    try:
        options.command(options)
    except Exception as error:
        print(f"tilework: {printable(_cause(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "not enough memory"
    foreseen = isinstance(error, (TileworkError, OSError, UnicodeError))
    return str(error) if foreseen else f"unexpected {type(error).__name__}: {error}"
