"""Reads arrays from NumPy's files, and settles which of a model's names each one has."""

from __future__ import annotations

import itertools
import re
import zipfile
import zlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from tokenize import TokenError

import numpy as np

from tilework.errors import InputError
from tilework.graph.dtypes import Array

_DAMAGE = (ValueError, EOFError, RuntimeError, TokenError, zipfile.BadZipFile, zlib.error)
_LONGEST_MEMBER = 200  # Bytes, so that an archive can be unpacked into files.
# What leads out of a folder, hides a file or reads as an option, and the ending that NumPy strips.
_PATH_SYNTAX = re.compile(r"[/\\]|\.{2,}|^[.-]|\.(?=npy$)|\.$")


def member_names(names: Collection[str]) -> dict[str, str]:
    """A distinct, plain file name for each. One that is plain already is kept."""
    members = {name: _plain(name) for name in names}
    taken = {name for name in names if members[name] == name}
    numbers = itertools.count(2)
    for name, stem in members.items():
        if stem != name:
            while members[name] in taken:
                members[name] = f"{stem}_{next(numbers)}"
            taken.add(members[name])
    return members


def named_file(argument: str, names: Collection[str]) -> tuple[str | None, Path]:
    """Splits NAME=FILE. A path may have an equals sign of its own."""
    name = max((n for n in names if argument.startswith(f"{n}=")), key=len, default=None)
    return name, Path(argument if name is None else argument.removeprefix(f"{name}="))


def read_inputs(
    arguments: Sequence[str], required: Collection[str], optional: Collection[str] = ()
) -> dict[str, Array]:
    """An array is named by its argument, else by its archive, else by its file. The others take
    the required inputs that are left, in order."""
    names = [*required, *optional]
    stored_as = {member: name for name, member in member_names(names).items()}
    named: dict[str, Array] = {}
    unnamed: list[tuple[str, Array]] = []
    for argument in arguments:
        given, path = named_file(argument, names)
        arrays = _load(path)
        for stored, array in arrays.items():
            name = stored_as.get(stored, stored) if given is None else given
            if name in named:
                raise InputError(f"input {name!r} is given twice")
            if name in names or (name and not re.fullmatch(r"(arr_)?\d+", name)):
                named[name] = array
            else:
                unnamed.append((path.stem if len(arrays) == 1 else "", array))

    in_order = []
    for stem, array in unnamed:
        alike = [name for name in names if _words(name) == _words(stem) != []]
        namesake = stored_as.get(stem, alike[0] if len(alike) == 1 else None)
        if namesake is None or namesake in named:
            in_order.append((stem, array))
        else:
            named[namesake] = array
    left = [name for name in required if name not in named]
    if len(in_order) > len(left):
        count = len(named) + len(in_order)
        raise InputError(f"expected the inputs {list(required)}, got {count} arrays")
    placed = dict(zip(left, in_order, strict=False))
    _refuse_mixed_up({name: placed[name][0] if name in placed else "" for name in left})
    return named | {name: array for name, (_, array) in placed.items()}


def _refuse_mixed_up(stems: Mapping[str, str]) -> None:
    """A file such as mask.npy is too unlike `attention_mask` to go there by name, and too like it
    to go elsewhere in silence."""

    def hints_at(stem: str, name: str) -> bool:
        fewer, more = sorted((set(_words(stem)), set(_words(name))), key=len)
        return bool(fewer) and fewer <= more

    doubtful = [name for name, stem in stems.items() if not hints_at(stem, name)]
    for name, other in itertools.permutations(doubtful, 2):
        if hints_at(stems[name], other):
            raise InputError(
                f"by its position the file {stems[name]!r} is input {name!r}, but it is named "
                f"like {other!r}; write NAME=FILE"
            )


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


def _plain(name: str) -> str:
    short = name.encode()[:_LONGEST_MEMBER].decode(errors="ignore")
    return _PATH_SYNTAX.sub("_", "".join(c if c.isprintable() else "_" for c in short))


def _load(path: Path) -> dict[str, Array]:
    """The array of a .npy file has the empty name."""
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            return {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except _DAMAGE as error:
        raise InputError(
            f"{str(path)!r} is no .npy or .npz file of numbers, or is damaged"
        ) from error
