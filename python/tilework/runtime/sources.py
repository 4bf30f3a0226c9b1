"""What `compile` takes, and the digest of all that it holds."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from tilework.cache.digests import build_digest, digest_of, file_digest
from tilework.cache.folder import Folder

if TYPE_CHECKING:
    from tilework.graph.builder import Graph
    from tilework.onnx import OnnxSource


class GraphFile(NamedTuple):
    """A graph that follows from a file alone, and so need not be read if its model is cached."""

    path: Path
    opened: Callable[[Path], AbstractContextManager[Graph]]
    is_onnx: bool


Source: TypeAlias = "Graph | OnnxSource | GraphFile"


def file_of(source: Source) -> Path | None:
    if isinstance(source, GraphFile):
        return source.path
    return Path(source) if isinstance(source, (str, os.PathLike)) else None


def content_digest(source: Source, folder: Folder) -> bytes | None:
    """Of bytes or files. None for a pipe, which can be read only once."""
    if isinstance(source, (bytes, bytearray, memoryview)):
        return digest_of(b"ONNX", bytes(source))
    if not ((path := file_of(source)) and path.is_file()):
        return None
    own, reader, is_onnx = file_digest(path), "", True
    if isinstance(source, GraphFile):
        reader, is_onnx = source.opened.__module__, source.is_onnx
    data = _files_at(_locations(path, own, folder), path) if is_onnx else ()
    return digest_of(reader.encode(), own, *map(file_digest, data))


def _locations(model: Path, digest: bytes, folder: Folder) -> list[str]:
    """Of its external data. Only the onnx package can find them, so they have an entry too."""
    key = digest_of(b"locations", digest, build_digest())
    if parts := folder.read(key):
        return list(json.loads(bytes(parts[0])))
    from tilework.onnx import external_locations

    locations = list(external_locations(model))
    if file_digest(model) == digest:
        folder.write(
            key, f"the list of files of {model}", [memoryview(json.dumps(locations).encode())]
        )
    return locations


def _files_at(locations: list[str], model: Path) -> Iterator[Path]:
    """All that the importer could take them for."""
    folders = model.absolute().parent, model.resolve().parent
    for location in locations:
        yield from filter(Path.is_file, dict.fromkeys((x / location).resolve() for x in folders))
