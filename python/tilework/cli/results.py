"""The files that commands write. Each bears a mark, and only a marked file is ever replaced."""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np

from tilework.errors import InputError
from tilework.files import replacing
from tilework.graph.dtypes import Array
from tilework.runtime.reports import Profile

_ARCHIVE_COMMENT = b"Outputs of tilework run"
_TRACE_FIELDS = {"otherData": {"writer": "tilework bench"}}


def as_npz(arrays: Mapping[str, Array]) -> bytes:
    """`np.savez` writes no comment, and would take an array named "file" for its own argument."""
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.comment = _ARCHIVE_COMMENT
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)
    return data.getvalue()


def is_our_npz(path: Path) -> bool:
    """An archive ends in its comment."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(_ARCHIVE_COMMENT), 0))
        return file.read() == _ARCHIVE_COMMENT


def as_trace(profile: Profile) -> bytes:
    return json.dumps(_TRACE_FIELDS | json.loads(profile.to_chrome_trace())).encode()


def is_our_trace(path: Path) -> bool:
    start = json.dumps(_TRACE_FIELDS).removesuffix("}").encode()
    with path.open("rb") as file:
        return file.read(len(start)) == start


def check_folder(path: Path) -> None:
    """Before the work whose result would be lost."""
    if not path.parent.is_dir():
        raise InputError(f"cannot write {str(path)!r}: there is no folder {str(path.parent)!r}")


def write(path: Path, data: bytes, is_ours: Callable[[Path], bool], inputs: Iterable[Path]) -> None:
    """Replaces a file whole or not at all, and only an empty one or a result that is no input."""
    if path.exists() and not path.is_file():
        path.write_bytes(data)  # A pipe or a device.
        return
    holds_data = path.exists() and path.stat().st_size
    if holds_data and (not is_ours(path) or any(map(path.samefile, inputs))):
        raise InputError(
            f"it would overwrite {str(path)!r}, which is an input or no earlier result; remove it "
            "or choose another name"
        )
    try:
        with replacing(path) as draft:
            draft.write_bytes(data)
    except OSError as error:
        raise InputError(f"cannot write {str(path)!r}: {error.strerror}") from error
