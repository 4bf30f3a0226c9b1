"""Reads a language model from a GGUF file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tilework.graph.builder import Graph
from tilework.runtime.sources import GraphFile
from tilework.text.gguf.architecture import decoder_graph, read_architecture
from tilework.text.gguf.file import GgufFile, Strings
from tilework.text.gguf.vocabulary import read_tokenizer
from tilework.text.gguf.weights import Weights
from tilework.text.language_model import Source


def read(path: Path) -> Source:
    with path.open("rb") as handle:
        metadata = GgufFile(handle.fileno()).metadata
        _, settings = read_architecture(metadata)
        graph = GraphFile(path, opened, is_onnx=False)
        return Source(graph, *read_tokenizer(metadata), settings.size("context_length"))


@contextmanager
def opened(path: Path) -> Iterator[Graph]:
    """Its weights can be loaded inside."""
    with path.open("rb") as handle:
        file = GgufFile(handle.fileno())
        tokens = file.metadata.get("tokenizer.ggml.tokens", Strings).count
        yield decoder_graph(*read_architecture(file.metadata), Weights(file), tokens)
