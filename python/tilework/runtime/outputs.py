"""Runs into arrays that the caller gives."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import combinations

import numpy as np

from tilework.errors import InputError, expected_one_of
from tilework.graph.dtypes import Array

Outputs = tuple[Array | None, ...]  # None for each that the run allocates.


def given_outputs(out: object, declared: Collection[str]) -> Outputs:
    if not isinstance(out, Mapping):
        raise InputError(
            f"expected a mapping from some of {list(declared)} to arrays for out, "
            f"got {type(out).__name__}"
        )
    for name, array in out.items():
        if name not in declared:
            raise InputError(expected_one_of("output", name, declared))
        if not isinstance(array, np.ndarray):
            raise InputError(
                f"expected a NumPy array for {_label(name)}, got {type(array).__name__}"
            )
        if not array.flags.writeable:
            raise InputError(f"expected a writeable array for {_label(name)}, got a read-only one")
    for a, b in combinations(out, 2):
        if np.shares_memory(out[a], out[b]):
            raise InputError(f"the arrays for the outputs {a!r} and {b!r} overlap")
    return tuple(map(out.get, declared))


def offered(given: Outputs, inputs: Sequence[object]) -> Outputs | None:
    """To the run, unless it might overwrite an input. It takes them only if all fit as they are."""
    arrays = [array for array in given if array is not None]
    # Another library's tensor may share memory with one of them unseen.
    is_apart = all(
        type(x) is np.ndarray and not any(np.may_share_memory(x, y) for y in arrays) for x in inputs
    )
    return given if is_apart else None


def filled(given: Outputs, names: Sequence[str], results: Sequence[Array]) -> tuple[Array, ...]:
    """With the results that the run has not written there. If one does not fit, none is changed."""
    taken = [(i, array) for i, array in enumerate(given) if array is not None]
    for i, array in taken:
        if (array.dtype, array.shape) != (results[i].dtype, results[i].shape):
            raise InputError(
                f"expected {results[i].dtype} {results[i].shape} for {_label(names[i])}, "
                f"got {array.dtype} {array.shape}"
            )
    for i, array in taken:
        if array is not results[i]:
            array[...] = results[i]
    return tuple(y if own is None else own for own, y in zip(given, results, strict=True))


def _label(name: str) -> str:
    return "out" if name == "out" else f"out[{name!r}]"
