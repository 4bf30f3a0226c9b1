"""Generates text with a language model. The `text` extra's packages load only with a model."""

from __future__ import annotations

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tilework.errors import ModelError, UnsupportedError, concerning
from tilework.runtime.compile import compile
from tilework.text.decoder import LOGITS
from tilework.text.language_model import LanguageModel
from tilework.text.stream import Progress, Stream

__all__ = ["LanguageModel", "Progress", "Stream", "load"]


def load(path: str | os.PathLike[str], **options: Any) -> LanguageModel:
    """Compiles a GGUF file, a hub-style folder with an ONNX decoder, or one ONNX file of such a
    folder. It takes the options of `compile`, but for `outputs` and `state`."""
    if not isinstance(path, (str, os.PathLike)):
        raise ModelError(f"expected the path of a model, got {type(path).__name__}")
    for package in ("tokenizers", "jinja2"):
        if find_spec(package) is None:
            raise UnsupportedError(f"text needs {package}: pip install 'tilework[text]'")
    from tilework.text import folder, gguf

    path = Path(path)
    with concerning(repr(str(path))):
        try:
            if not (path.is_file() or path.is_dir()):
                raise ModelError("there is no such file or folder")
            reader = folder if path.is_dir() or path.suffix.lower() == ".onnx" else gguf
            source = reader.read(path)
            model = compile(source.graph, outputs=[LOGITS], state="auto", **options)
        except OSError as error:
            raise ModelError(f"cannot read it: {error.strerror}") from error
    return LanguageModel(model, source.tokenizer, source.template, source.context_length)
