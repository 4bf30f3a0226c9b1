"""The errors that Tilework raises."""

from __future__ import annotations

import numbers
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_LONGEST_NAME = 200
_LONGEST_MESSAGE = 2000
_MOST_SHOWN = 8
# A string as `repr` quotes it, or else a word.
_NAME = re.compile(r"""'[^'\\]*(?:\\.[^'\\]*)*'?|"[^"\\]*(?:\\.[^"\\]*)*"?|\w[\w']*""")


class TileworkError(Exception):
    """The base of every error that Tilework raises. Its message is one `printable` line."""

    def __init__(self, message: object = "") -> None:
        super().__init__(printable(str(message)))


class InputError(TileworkError):
    """An array or argument given to a call is not what it takes."""


class ModelError(TileworkError):
    """A graph, a model file or a hint is faulty."""


class UnsupportedError(TileworkError):
    """The request is valid, but Tilework cannot serve it."""


class DeviceError(TileworkError):
    """A target is absent, badly configured or out of memory."""


class RunTimeoutError(TileworkError, TimeoutError):
    """A run was stopped at its timeout. The model is still usable."""


@contextmanager
def concerning(subject: str) -> Iterator[None]:
    """Names the subject at the start of any error raised inside."""
    try:
        yield
    except TileworkError as error:
        error.args = (printable(f"{subject}: {error}"),)
        raise
    except MemoryError as error:
        raise DeviceError(f"{subject}: not enough memory") from error


def printable(text: str) -> str:
    """Names come from files, and must neither drive a terminal nor flood it. So control characters
    are escaped, and a long name loses its middle, as does a text that is still too long."""
    text = _NAME.sub(lambda name: _cut(name[0], _LONGEST_NAME), text)
    escaped = (c if c.isprintable() else ascii(c)[1:-1] for c in _cut(text, _LONGEST_MESSAGE))
    return _cut("".join(escaped), _LONGEST_MESSAGE)


def shown(value: object) -> str:
    """An argument as a message has it. Whatever could be a request's data gives only its type."""
    parts = value if isinstance(value, (list, tuple)) and len(value) <= _MOST_SHOWN else [value]
    is_plain = all(isinstance(x, (numbers.Number, str, type(None))) for x in parts)
    return repr(value) if is_plain else type(value).__name__


def _cut(text: str, longest: int) -> str:
    kept = (longest - 3) // 2
    return text if len(text) <= longest else f"{text[:kept]}...{text[-kept:]}"


def expected_one_of(what: str, got: object, choices: Iterable[str]) -> str:
    """A message for a name that is not among the choices. Long lists show the nearest."""
    names = list(choices)
    if len(names) > 24:
        import difflib

        wanted = printable(got if isinstance(got, str) else shown(got))
        nearest = difflib.get_close_matches(wanted, names, n=5, cutoff=0.3) or names[:5]
        return f"unknown {what} {shown(got)}; the nearest are {', '.join(map(repr, nearest))}"
    return f"unknown {what} {shown(got)}; expected one of {', '.join(map(repr, names)) or 'none'}"


@contextmanager
def memory_for(action: str) -> Iterator[None]:
    """Also a decorator."""
    try:
        yield
    except MemoryError as error:
        raise DeviceError(f"not enough memory to {action}") from error
