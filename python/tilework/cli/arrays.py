"""The arrays that commands read and write, as NumPy's files."""

from __future__ import annotations

import io
import zipfile
import zlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from tokenize import TokenError

import numpy as np

from tilework.errors import InputError
from tilework.graph.dtypes import Array

_DAMAGE = (ValueError, EOFError, NotImplementedError, TokenError, zipfile.BadZipFile, zlib.error)


def named_file(argument: str, names: Collection[str]) -> tuple[str | None, Path]:
    """Splits NAME=FILE. A path may have an equals sign of its own."""
    name = max((n for n in names if argument.startswith(f"{n}=")), key=len, default=None)
    return name, Path(argument if name is None else argument.removeprefix(f"{name}="))


def read_inputs(arguments: Sequence[str], names: Collection[str]) -> dict[str, Array]:
    """Arrays without a name, or with one that `np.savez` made up, take the inputs that are left."""
    named: dict[str, Array] = {}
    unnamed: list[Array] = []
    for argument in arguments:
        given, path = named_file(argument, names)
        for stored, array in _load(path).items():
            name = stored if given is None else given
            if name in named:
                raise InputError(f"input {name!r} is given twice")
            if name not in names and name.removeprefix("arr_").isdigit():
                unnamed.append(array)
            else:
                named[name] = array
    left = [name for name in names if name not in named]
    if len(unnamed) > len(left):
        count = len(named) + len(unnamed)
        raise InputError(f"expected the inputs {list(names)}, got {count} arrays")
    return named | dict(zip(left, unnamed, strict=False))


def as_npz(outputs: Mapping[str, Array]) -> bytes:
    """`np.savez` would take an output named "file" for its own argument."""
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, array in outputs.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)
    return data.getvalue()


def _load(path: Path) -> dict[str, Array]:
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            return {"arr_0": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except _DAMAGE as error:
        raise InputError(
            f"{str(path)!r} is no .npy or .npz file of numbers, or is damaged"
        ) from error
