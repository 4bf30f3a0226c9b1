"""Imports ONNX models. The onnx package loads only when one is read."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, TypeAlias

from tilework.errors import memory_for
from tilework.graph.builder import Graph
from tilework.graph.weights import holding

if TYPE_CHECKING:
    import onnx

OnnxSource: TypeAlias = "str | os.PathLike[str] | bytes | onnx.ModelProto"


@memory_for("read the model")
def from_onnx(source: OnnxSource) -> Graph:
    """Reads a path, the bytes of a file or a ModelProto as an ordinary graph.

    Nodes and tensors keep their names, and the model's metadata becomes `Graph.metadata`.
    """
    from tilework.onnx.importer import import_model
    from tilework.onnx.reader import read_model

    with ExitStack() as files:
        model, lifted = read_model(source, files)
        return import_model(model, {i: holding(data._read()) for i, data in lifted.items()})


@contextmanager
def opened(source: OnnxSource) -> Iterator[Graph]:
    """A graph for the time being: it loads its weights from the file, one at a time."""
    from tilework.onnx.importer import import_model
    from tilework.onnx.reader import read_model

    with ExitStack() as files:
        yield import_model(*read_model(source, files))
