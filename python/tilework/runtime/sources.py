"""What `compile` takes."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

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
