"""The errors that Tilework raises."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class TileworkError(Exception):
    """The base of every error that Tilework raises."""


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
        error.args = (f"{subject}: {error}",)
        raise
    except MemoryError as error:
        raise DeviceError(f"{subject}: not enough memory") from error


def printable(text: str) -> str:
    """With its control characters escaped, so that a name from a file cannot drive a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def expected_one_of(what: str, got: object, choices: Iterable[str]) -> str:
    """A message for a name that is not among the choices. Long lists show the nearest."""
    names = list(choices)
    if len(names) > 24:
        import difflib

        nearest = difflib.get_close_matches(str(got), names, n=5, cutoff=0.3) or names[:5]
        return f"unknown {what} {got!r}; the nearest are {', '.join(map(repr, nearest))}"
    return f"unknown {what} {got!r}; expected one of {', '.join(map(repr, names)) or 'none'}"


@contextmanager
def memory_for(action: str) -> Iterator[None]:
    """Also a decorator."""
    try:
        yield
    except MemoryError as error:
        raise DeviceError(f"not enough memory to {action}") from error
