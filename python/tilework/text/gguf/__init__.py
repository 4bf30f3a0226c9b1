"""Reads a language model from a GGUF file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tilework.text.gguf.architecture import decoder_graph, read_architecture
from tilework.text.gguf.file import GgufFile, Strings
from tilework.text.gguf.vocabulary import read_tokenizer
from tilework.text.gguf.weights import Weights
from tilework.text.language_model import Source


@contextmanager
def opened(path: Path) -> Iterator[Source]:
    with path.open("rb") as handle:
        yield _source(GgufFile(handle.fileno()))


def _source(file: GgufFile) -> Source:
    architecture, settings = read_architecture(file.metadata)
    tokens = file.metadata.get("tokenizer.ggml.tokens", Strings).count
    graph = decoder_graph(architecture, settings, Weights(file), tokens)
    return Source(graph, *read_tokenizer(file.metadata), settings.size("context_length"))
