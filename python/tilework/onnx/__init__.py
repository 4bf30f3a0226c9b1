"""Imports ONNX models. The onnx package loads only when one is read."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, TypeAlias

from tilework.errors import memory_for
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
