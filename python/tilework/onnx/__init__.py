"""Imports and exports ONNX models. The onnx package loads only when one is read or written."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from tilework.errors import ModelError, memory_for
from tilework.graph.builder import Graph, core_of
from tilework.graph.facts import Facts
from tilework.graph.weights import holding, read

if TYPE_CHECKING:
    import onnx

OnnxSource: TypeAlias = "str | os.PathLike[str] | bytes | onnx.ModelProto"


@memory_for("read the model")
def from_onnx(source: OnnxSource) -> Graph:
    """Reads a path, the bytes of a file or a ModelProto as an ordinary graph.

    Nodes and tensors keep their names, and the model's metadata becomes `Graph.metadata`.
    """
    from tilework.onnx.model import OnnxModel
    from tilework.onnx.reader import read_model

    with ExitStack() as files:
        parts = read_model(source, files)
        loaded = {n: w._replace(data=holding(read(w.data))) for n, w in parts.weights.items()}
    return OnnxModel(parts._replace(weights=loaded)).graph(Facts())


@memory_for("write the model")
def to_onnx(graph: Graph, path: str | os.PathLike[str]) -> None:
    """Saves a graph as standard operators. Its hints become metadata, which `from_onnx` reads."""
    from tilework.onnx.export import save

    if not (isinstance(graph, Graph) and isinstance(path, (str, os.PathLike))):
        got = f"{type(graph).__name__} and {type(path).__name__}"
        raise ModelError(f"expected a Graph and a path, got {got}")
    save(core_of(graph), Path(path))


@contextmanager
def opened(source: OnnxSource) -> Iterator[Graph]:
    """A graph for the time being: it loads its weights from the file, one at a time."""
    from tilework.onnx.model import OnnxModel
    from tilework.onnx.reader import read_model

    with ExitStack() as files:
        graph = OnnxModel(read_model(source, files)).graph(Facts())
        files.callback(core_of(graph).release)
        yield graph


def external_locations(source: OnnxSource) -> tuple[str, ...]:
    from tilework.onnx.reader import read_model

    with ExitStack() as files:
        return read_model(source, files).locations
