"""Imports ONNX models. The onnx package loads only when one is read."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, TypeAlias

from tilework.errors import memory_for
from tilework.graph.builder import Graph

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

    return import_model(*read_model(source))
