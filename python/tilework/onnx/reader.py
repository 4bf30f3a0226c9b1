"""Reads a model as its structure and, apart from that, its weights."""

from __future__ import annotations

import io
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import onnx
from google.protobuf.message import DecodeError
from onnx.external_data_helper import uses_external_data

from tilework.errors import ModelError, concerning
from tilework.graph.weights import Lazy, read
from tilework.onnx.definitions import STANDARD_DOMAINS
from tilework.onnx.external import ExternalData
from tilework.onnx.order import reads, subgraphs
from tilework.onnx.tensors import Weights, holds_reals, weights_of
from tilework.onnx.wire import LONGEST_FILE, lift_weights

# How they start, and what they are.
_OTHER_FILES = {
    b"version https://git-lfs": "a Git LFS pointer; `git lfs pull` fetches the real file",
    b"GGUF": "a GGUF file, which `tw.text.load` and `tilework chat` take",
}
_FEWEST_WEIGHTS = 1024


class Parts(NamedTuple):
    """Nothing in the structure is shared with the caller's ModelProto."""

    structure: onnx.ModelProto
    weights: dict[str, Weights]  # The main graph's large initializers and Constant nodes.
    defaults: frozenset[str]  # The inputs that are initializers too.
    locations: tuple[str, ...]  # Of its external data.


def read_model(source: object, files: ExitStack) -> Parts:
    """The weights can be loaded until `files` closes."""
    origin, external = "the model", None
    lifted: dict[int, Lazy] = {}
    try:
        if isinstance(source, onnx.ModelProto):
            model = source
        elif isinstance(source, (bytes, bytearray, memoryview)):
            _require_short(memoryview(source).nbytes, origin)
            model, lifted = _parse(io.BytesIO(bytes(source)), origin)
        elif isinstance(source, (str, os.PathLike)):
            origin, path = repr(os.fspath(source)), Path(source)
            file = files.enter_context(path.open("rb"))
            model, lifted = _parse(file if file.seekable() else _buffered(file), origin)
            external = ExternalData(path)
        else:
            raise ModelError(
                f"expected the path, bytes or ModelProto of a model, got {type(source).__name__}"
            )
    except DecodeError as error:
        raise ModelError(f"{origin} is not an ONNX file, or is truncated") from error
    except (OSError, TypeError, ValueError) as error:
        raise ModelError(f"cannot read {origin}: {error}") from error
    if not model.graph.output:
        raise ModelError(f"{origin} is not an ONNX model, or has no outputs")
    return _parted(model, lifted, external)


def _buffered(pipe: io.BufferedIOBase) -> io.BytesIO:
    data = io.BytesIO()
    while data.tell() <= LONGEST_FILE and data.write(pipe.read(1 << 20)):
        pass
    data.seek(0)
    return data


def _parse(file: io.BufferedIOBase, origin: str) -> tuple[onnx.ModelProto, dict[int, Lazy]]:
    head = file.read(max(map(len, _OTHER_FILES)))
    for start, kind in _OTHER_FILES.items():
        if head.startswith(start):
            raise ModelError(f"{origin} is {kind}")
    _require_short(length := file.seek(0, os.SEEK_END), origin)
    file.seek(0)
    with concerning(origin):
        return lift_weights(file, length)


def _require_short(length: int, origin: str) -> None:
    if length > LONGEST_FILE:
        raise ModelError(
            f"{origin} is larger than the 2 GiB that an ONNX file can hold; "
            "a larger model keeps its weights as external data"
        )


def _parted(
    model: onnx.ModelProto, lifted: Mapping[int, Lazy], external: ExternalData | None
) -> Parts:
    graph, weights = model.graph, {}
    structure = onnx.ModelProto(
        ir_version=model.ir_version,
        opset_import=model.opset_import,
        functions=model.functions,
        metadata_props=model.metadata_props,
        **_labels(model, "producer_name", "domain", "doc_string", "model_version"),
        graph=onnx.GraphProto(**_labels(graph, "name", "doc_string")),
    )
    kept = structure.graph
    kept.input.extend(graph.input)
    kept.output.extend(graph.output)
    kept.sparse_initializer.extend(graph.sparse_initializer)

    def taken(name: str, tensor: onnx.TensorProto, raw: Lazy | None) -> bool:
        if external and uses_external_data(tensor):
            raw = external.bytes_of(tensor)
        large = raw is not None or math.prod(tensor.dims[:32]) >= _FEWEST_WEIGHTS
        if large and holds_reals(tensor) and name not in weights:
            weights[name] = weights_of(tensor, raw)
            return True
        return False

    used = {*(name for node in graph.node for name in reads(node)), *(y.name for y in graph.output)}
    latest = {tensor.name: position for position, tensor in enumerate(graph.initializer)}
    for name, position in latest.items():
        if name in used and not taken(name, graph.initializer[position], lifted.get(position)):
            kept.initializer.append(graph.initializer[position])
    for node in graph.node:
        if not (_is_plain_constant(node) and taken(node.output[0], node.attribute[0].t, None)):
            kept.node.append(node)

    nodes = [*kept.node, *(node for function in structure.functions for node in function.node)]
    for tensor in [*_inner_tensors(nodes), *_sparse_parts(kept)] if external else ():
        if external and uses_external_data(tensor):
            tensor.raw_data = read(external.bytes_of(tensor)).tobytes()
            tensor.ClearField("external_data")
            tensor.ClearField("data_location")
    initializers = {*latest, *(tensor.values.name for tensor in graph.sparse_initializer)}
    defaults = frozenset(initializers & {x.name for x in graph.input})
    return Parts(structure, weights, defaults, tuple(external.locations if external else ()))


def _labels(message: onnx.ModelProto | onnx.GraphProto, *names: str) -> dict[str, Any]:
    """Those that are set. Text that is not UTF-8 arrives as bytes, and is left out."""
    fields = ((field.name, value) for field, value in message.ListFields())
    return {name: value for name, value in fields if name in names and not isinstance(value, bytes)}


def _is_plain_constant(node: onnx.NodeProto) -> bool:
    return (
        node.op_type == "Constant"
        and node.domain in STANDARD_DOMAINS
        and [attribute.name for attribute in node.attribute] == ["value"]
        and (len(node.input), len(node.output)) == (0, 1)
    )


def _inner_tensors(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.TensorProto]:
    for node in nodes:
        yield from (attribute.t for attribute in node.attribute if attribute.HasField("t"))
        for graph in subgraphs(node):
            yield from (*graph.initializer, *_sparse_parts(graph), *_inner_tensors(graph.node))


def _sparse_parts(graph: onnx.GraphProto) -> list[onnx.TensorProto]:
    return [part for x in graph.sparse_initializer for part in (x.values, x.indices)]
