"""Reads a language model from a folder as the Hugging Face hub lays it out, with ONNX weights."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tokenizers

from tilework.errors import ModelError, UnsupportedError, concerning
from tilework.runtime.sources import GraphFile
from tilework.text.decoder import LOGITS, TOKENS, WANTED
from tilework.text.language_model import Source
from tilework.text.settings import Settings
from tilework.text.template import ChatTemplate
from tilework.text.tokenizer import Tokenizer, tokenizer_faults

if TYPE_CHECKING:
    from tilework.graph.builder import Graph

_USUAL_NAMES = ("model.onnx", "decoder_model_merged.onnx")
_CONTEXT_KEYS = ("max_position_embeddings", "n_positions", "n_ctx", "context_length")
_ROLES = ("bos_token", "eos_token", "unk_token", "pad_token", "sep_token")


def read(path: Path) -> Source:
    """The path is the folder, or an ONNX file in it or in a folder of its own there."""
    file = _decoder_in(path) if path.is_dir() else path
    places = [path] if path.is_dir() else path.absolute().parents[:2]
    folder = next((place for place in places if (place / "tokenizer.json").is_file()), None)
    if folder is None:
        raise ModelError("expected a tokenizer.json in the model's folder")
    name, config = _config(folder)
    with concerning(name):
        if config.get("is_encoder_decoder", bool, False):
            raise UnsupportedError("expected a decoder, got a model with an encoder too")
        context = config.size(next((k for k in _CONTEXT_KEYS if k in config), _CONTEXT_KEYS[0]))
    return Source(GraphFile(file, _opened, is_onnx=True), *_read_tokenizer(folder, config), context)


@contextmanager
def _opened(file: Path) -> Iterator[Graph]:
    from tilework import onnx

    with onnx.opened(file) as graph:
        yield _with_wanted_logits(graph)


def _config(folder: Path) -> tuple[str, Settings]:
    """ONNX Runtime's model builder writes a file of its own instead."""
    usual, builders = folder / "config.json", folder / "genai_config.json"
    if usual.exists() or not builders.exists():
        return usual.name, _settings(usual)
    return builders.name, Settings(_settings(builders).get("model", dict))


def _decoder_in(folder: Path) -> Path:
    files = sorted([*folder.glob("*.onnx"), *folder.glob("onnx/*.onnx")])
    usual = [file for name in _USUAL_NAMES for file in files if file.name == name]
    if usual or len(files) == 1:
        return (usual or files)[0]
    if others := [str(x.relative_to(folder)) for x in files or sorted(folder.glob("*.gguf"))]:
        raise ModelError(f"expected the path of one of its files: {', '.join(others)}")
    raise ModelError("expected an ONNX file in the folder, or in its onnx/")


def _with_wanted_logits(g: Graph) -> Graph:
    if TOKENS not in g.inputs or "logits" not in g.outputs:
        raise ModelError(f"expected a decoder with the input {TOKENS!r} and the output 'logits'")
    g.output(LOGITS, g.gather(g.outputs["logits"], g.input(WANTED, ("wanted",), "int64"), axis=1))
    return g


def _read_tokenizer(folder: Path, config: Settings) -> tuple[Tokenizer, ChatTemplate | None]:
    settings = _settings(folder / "tokenizer_config.json", optional=True)
    generation = _settings(folder / "generation_config.json", optional=True)
    older = _settings(folder / "special_tokens_map.json", optional=True)
    spelled = {
        role: _spelling(source, role)
        for source in (older, settings)
        for role in _ROLES
        if role in source
    }
    with tokenizer_faults():
        backend = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        backend.no_padding()
        sample = backend.encode("a")
        added = sample.special_tokens_mask
        opening, closing = (
            sample.ids[: added.index(0)],
            sample.ids[len(added) - added[::-1].index(0) :],
        )
        named = {role: backend.token_to_id(text) for role, text in spelled.items()}
        ends = [named.get("eos_token"), *_ends(config), *_ends(generation)]
        tokenizer = Tokenizer(backend, opening, closing, [id for id in ends if id is not None])
    source = _template_source(folder, settings)
    return tokenizer, ChatTemplate(source, spelled, tokenizer.special.values()) if source else None


def _spelling(settings: Settings, role: str) -> str:
    token = settings.get(role, object)
    return (
        Settings(token).get("content", str) if isinstance(token, dict) else settings.get(role, str)
    )


def _ends(settings: Settings) -> list[int]:
    given = settings.get("eos_token_id", object, [])
    ids: list[Any] = given if isinstance(given, list) else [given]
    if not all(isinstance(id, int) for id in ids):
        raise settings.unexpected("eos_token_id", "an id or a list of ids", given)
    return ids


def _template_source(folder: Path, settings: Settings) -> str:
    if (file := folder / "chat_template.jinja").is_file():
        return _text(file)
    given = settings.get("chat_template", object, "")
    if not isinstance(given, list):
        return settings.get("chat_template", str, "")
    named = (Settings(x) for x in given if isinstance(x, dict) and x.get("name") == "default")
    return next((x.get("template", str) for x in named), "")


def _settings(file: Path, optional: bool = False) -> Settings:
    if optional and not file.exists():
        return Settings({})
    try:
        values = json.loads(_text(file))
    except (ValueError, RecursionError) as error:
        raise ModelError(f"{file.name} is not JSON: {error}") from error
    if not isinstance(values, dict):
        raise ModelError(f"expected an object in {file.name}, got {type(values).__name__}")
    return Settings(values)


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8")
    except (OSError, UnicodeDecodeError) as error:
        raise ModelError(f"cannot read {file.name}: {error}") from error
