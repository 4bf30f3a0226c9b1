"""The key of a model in the cache: a digest of all that its compiled form depends on."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

from tilework.backends import Backends
from tilework.cache.digests import build_digest, digest_of, file_digest
from tilework.cache.folder import Folder
from tilework.errors import TileworkError
from tilework.notices import LOG
from tilework.runtime.fingerprint import OpaqueError, fingerprint
from tilework.runtime.options import Options
from tilework.runtime.sources import GraphFile, Source, file_of


def key_of(
    folder: Folder, source: Source, options: Options, outputs: object, backends: Backends
) -> bytes | None:
    """None if the source has no lasting content. If it is faulty, compiling will tell how."""
    targets = {"cpu", options.defaults.target or "cpu"}
    try:
        content = _content_digest(source, folder, targets)
        machines = [backends(target).identity for target in sorted(targets)]
        return digest_of(content, fingerprint((options, outputs, machines)), build_digest())
    except (OSError, TypeError, ValueError, TileworkError, OpaqueError) as error:
        LOG.info("the model has no key in the cache: %s", error)
        return None


def _content_digest(source: Source, folder: Folder, targets: set[str]) -> bytes:
    if isinstance(source, (bytes, bytearray, memoryview)):
        return digest_of(b"ONNX", bytes(source))
    if not (path := file_of(source)):
        return _graph_digest(source, targets)
    if not path.is_file():
        raise OpaqueError("it is no regular file")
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


def _graph_digest(source: object, targets: set[str]) -> bytes:
    """`targets` gains those that its nodes name."""
    from tilework.graph.builder import Graph, core_of

    if not isinstance(source, Graph):
        return fingerprint(source)
    core = core_of(source)
    pending = list(core.nodes.values())
    for node in pending:
        targets.add(node.hints.target or "cpu")
        pending += (inner for body in node.bodies for inner in body.nodes)
    imported = core.origin, core.declared_shapes, core.metadata
    return fingerprint((core.body(core.outputs), core.tensors, *imported))
