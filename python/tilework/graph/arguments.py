"""Reads the plain arguments of public calls, and refuses those of the wrong kind."""

from __future__ import annotations

import math
import numbers
from collections.abc import Collection, Sequence

import numpy as np

from tilework.errors import ModelError, expected_one_of, shown

LARGEST_SIZE = 2**40
MAX_RANK = 32
MAX_NODES = 500_000


def integer(value: object, what: str, least: int = -LARGEST_SIZE, most: int = LARGEST_SIZE) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, np.integer)):
        raise ModelError(f"expected an integer for {what}, got {shown(value)}")
    if value < least:
        raise ModelError(f"expected at least {least} for {what}, got {value}")
    if value > most:
        raise ModelError(f"expected at most {most} for {what}, got {value}")
    return int(value)


def number(value: object, what: str) -> float:
    if not isinstance(value, numbers.Real):
        raise ModelError(f"expected a number for {what}, got {shown(value)}")
    try:
        result = float(value)
    except OverflowError as error:
        raise ModelError(f"{what} is too large for a float") from error
    if math.isnan(result):
        raise ModelError(f"expected a number for {what}, got NaN")
    return result


def flag(value: object, what: str) -> bool:
    if not isinstance(value, (int, np.bool_)) or value not in (0, 1):
        raise ModelError(f"expected True or False for {what}, got {shown(value)}")
    return bool(value)


def text(value: object, what: str) -> str:
    if not isinstance(value, str) or not value:
        raise ModelError(f"expected a non-empty string for {what}, got {shown(value)}")
    return value


def choice(value: object, what: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ModelError(expected_one_of(what, value, choices))
    return value


def is_sequence(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence) and not isinstance(value, (str, bytes))


def items(value: object, what: str) -> list[object]:
    if not is_sequence(value):
        raise ModelError(f"expected a list or tuple for {what}, got {shown(value)}")
    assert isinstance(value, (Sequence, np.ndarray))
    return list(value)


def pair(value: object, what: str, least: int) -> tuple[int, int]:
    """Two integers, or one that stands for both."""
    values = items(value, what) if is_sequence(value) else [value, value]
    if len(values) != 2:
        raise ModelError(f"expected one integer or two for {what}, got {shown(value)}")
    return integer(values[0], what, least), integer(values[1], what, least)


def axis(value: object, rank: int) -> int:
    """An axis counted from the start, given from either end."""
    position = integer(value, "axis")
    if not -rank <= position < rank:
        raise ModelError(f"axis {position} is out of range for a tensor with {rank} axes")
    return position % rank


def axes(value: object, rank: int) -> tuple[int, ...]:
    result = tuple(axis(a, rank) for a in (items(value, "axes") if is_sequence(value) else [value]))
    if len(set(result)) != len(result):
        raise ModelError(f"expected each axis at most once, got {shown(value)}")
    return result
