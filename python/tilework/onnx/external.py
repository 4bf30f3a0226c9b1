"""Finds the tensors that a model keeps in files beside it."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path

import onnx

from tilework.errors import ModelError
from tilework.graph.dtypes import Array
from tilework.graph.weights import Lazy
from tilework.onnx.tensors import raw_length
from tilework.onnx.wire import file_bytes, read_bytes


class ExternalData:
    """Caches and mounted volumes make a model and its data links, so the data may lie under the
    folder that the model was named in, or under the one that it really is in."""

    def __init__(self, model: Path) -> None:
        self._folders = _resolved(model.absolute().parent), _resolved(model).parent
        self.locations: dict[str, None] = {}  # Those that were asked for.

    def bytes_of(self, tensor: onnx.TensorProto) -> Lazy:
        entries = {entry.key: entry.value for entry in tensor.external_data}
        location, length = entries.get("location", ""), raw_length(tensor)
        try:
            path = self._find(location)
            offset, stated = (int(entries.get(key) or 0) for key in ("offset", "length"))
            if stated not in (0, length):
                raise ValueError(f"its shape takes {length} bytes, but its length is {stated}")
            size = path.stat().st_size
            if not 0 <= offset <= size - length:
                raise ValueError(f"expected {length} bytes from {offset} on in a file of {size}")
        except (OSError, TypeError, ValueError) as error:
            raise ModelError(f"cannot read {tensor.name!r} from {location!r}: {error}") from error
        self.locations[location] = None
        return file_bytes(partial(_load, path), offset, length)

    def _find(self, location: str) -> Path:
        if Path(location).is_absolute():
            raise ValueError("the path is absolute")
        paths = [_resolved(folder / location) for folder in self._folders]
        inside = [path for path in paths if any(map(path.is_relative_to, self._folders))]
        if not inside:
            raise ValueError("it is outside the model's folder")
        for path in inside:
            if path.is_file():
                return path
        raise ValueError("it is missing, or is a link to a file outside the model's folder")


def _resolved(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _load(path: Path, offset: int, length: int) -> Array:
    """The file is not held open, since a model may have thousands."""
    with path.open("rb") as file:
        return read_bytes(file, offset, length)
