"""Builds the tokenizer that a GGUF file describes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import tokenizers
from tokenizers import AddedToken, Regex, decoders, models, normalizers, pre_tokenizers

from tilework.errors import ModelError, UnsupportedError, expected_one_of
from tilework.graph.dtypes import Array
from tilework.text.gguf.file import Strings
from tilework.text.settings import Settings
from tilework.text.template import ChatTemplate
from tilework.text.tokenizer import Tokenizer, tokenizer_faults

_NORMAL, _UNKNOWN, _CONTROL, _USER_DEFINED = 1, 2, 3, 4  # Types of token.
_SPACE = "▁"  # SentencePiece's.
_LONGEST_PIECE = 256


class _Words(NamedTuple):
    """How byte-level BPE cuts a text before it merges. The file only names it."""

    patterns: tuple[str, ...]
    whole: bool = False  # A word that is in the vocabulary is that token, whatever the merges.
    adds_bos: bool = False  # Unless the file says.


_GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_LETTERS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+"
_OTHERS = r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
_LLAMA3 = rf"{_LETTERS}|\p{{N}}{{1,3}}|{_OTHERS}"
_QWEN2 = rf"{_LETTERS}|\p{{N}}|{_OTHERS}"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_TEKKEN = (
    rf"[^\r\n\p{{L}}\p{{N}}]?{_UPPER}*{_LOWER}+|[^\r\n\p{{L}}\p{{N}}]?{_UPPER}+{_LOWER}*"
    r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_IDEOGRAPHS = "[\u0800-\u9fa5\uac00-\ud7ff]+"
_DEEPSEEK_CODER = (r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _IDEOGRAPHS, r"\p{N}")
PRE_TOKENIZERS = {
    name: words
    for names, words in {
        "gpt-2": _Words((_GPT2,)),
        "smollm starcoder refact": _Words((r"\p{N}", _GPT2)),
        "llama-bpe llama3 llama-v3 falcon3": _Words((_LLAMA3,), whole=True, adds_bos=True),
        "smaug-bpe dbrx": _Words((_LLAMA3,)),
        "qwen2 deepseek-r1-qwen": _Words((_QWEN2,)),
        "deepseek-coder": _Words(_DEEPSEEK_CODER),
        "tekken": _Words((_TEKKEN,), whole=True, adds_bos=True),
    }.items()
    for name in names.split()
}


def read_tokenizer(metadata: Settings) -> tuple[Tokenizer, ChatTemplate | None]:
    kind = metadata.get("tokenizer.ggml.model", str)
    if kind not in ("gpt2", "llama"):
        raise UnsupportedError(expected_one_of("tokenizer", kind, ("gpt2", "llama")))
    tokens = list(metadata.get("tokenizer.ggml.tokens", Strings))
    types = _for_each_token(metadata, "token_type", np.full(len(tokens), _NORMAL))
    ids = dict(zip(tokens, range(len(tokens)), strict=True))
    if len(ids) < len(tokens):
        twice = next(token for id, token in enumerate(tokens) if ids[token] != id)
        raise ModelError(f"the token {twice!r} appears twice")
    with tokenizer_faults():
        if kind == "gpt2":
            words = _words(metadata.get("tokenizer.ggml.pre", str, "default"))
            backend, adds_bos = _byte_level(metadata, tokens, ids, words), words.adds_bos
        else:
            backend, adds_bos = _sentencepiece(metadata, tokens, ids, types), True
        whole = np.flatnonzero(types == _USER_DEFINED)
        backend.add_tokens([AddedToken(tokens[id], normalized=False) for id in whole])
        special = np.flatnonzero((types == _CONTROL) | (types == _UNKNOWN))
        backend.add_special_tokens([tokens[id] for id in special])

        defaults = {"bos": 1, "eos": 2} if kind == "llama" else {}
        named = dict(_named_tokens(metadata, defaults, len(tokens)))
        tokenizer = Tokenizer(
            backend,
            opening=_added(metadata, named, "bos", adds_bos),
            closing=_added(metadata, named, "eos", False),
            ends=[named[role] for role in ("eos", "eot", "eom") if role in named],
        )
    source = metadata.get("tokenizer.chat_template", str, "")
    spelled = {f"{role}_token": tokens[id] for role, id in named.items()}
    return tokenizer, ChatTemplate(source, spelled, tokenizer.special.values()) if source else None


def _words(name: str) -> _Words:
    if name not in PRE_TOKENIZERS:
        raise UnsupportedError(expected_one_of("pre-tokenizer", name, PRE_TOKENIZERS))
    return PRE_TOKENIZERS[name]


def _byte_level(
    metadata: Settings, tokens: list[str], ids: dict[str, int], words: _Words
) -> tokenizers.Tokenizer:
    def merges() -> Iterator[tuple[str, str]]:
        for merge in metadata.get("tokenizer.ggml.merges", Strings):
            left, _, right = merge.partition(" ")
            if not (left in ids and right in ids and left + right in ids):
                raise ModelError(f"the merge {merge!r} does not fit the vocabulary")
            yield tokens[ids[left]], tokens[ids[right]]  # Shared strings take half the memory.

    backend = tokenizers.Tokenizer(models.BPE(ids, list(merges()), ignore_merges=words.whole))
    splits = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in words.patterns]
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    backend.pre_tokenizer = pre_tokenizers.Sequence([*splits, as_bytes])
    backend.decoder = decoders.ByteLevel()
    return backend


def _sentencepiece(
    metadata: Settings, tokens: list[str], ids: dict[str, int], types: Array
) -> tokenizers.Tokenizer:
    """It joins the neighbours that make the piece of the highest score, which ranks the merges."""
    scores = _for_each_token(metadata, "scores", np.zeros(len(tokens))).tolist()
    pieces = [tokens[id] for id in np.flatnonzero(types == _NORMAL)]
    if max(map(len, pieces), default=0) > _LONGEST_PIECE:
        raise ModelError(f"expected at most {_LONGEST_PIECE} characters in a token")
    merges = [
        (piece[:cut], piece[cut:])
        for piece in pieces
        for cut in range(1, len(piece))
        if piece[:cut] in ids and piece[cut:] in ids
    ]
    # Among equal scores, as of runs of spaces, the leftmost pair wins, so a piece keeps growing.
    merges.sort(key=lambda pair: (-scores[ids[pair[0] + pair[1]]], -len(pair[0])))
    unknown = next((tokens[id] for id in np.flatnonzero(types == _UNKNOWN)), None)
    backend = tokenizers.Tokenizer(models.BPE(ids, merges, unk_token=unknown, byte_fallback=True))

    reading: list[normalizers.Normalizer] = [normalizers.Replace(" ", _SPACE)]
    writing = [decoders.Replace(_SPACE, " "), decoders.ByteFallback(), decoders.Fuse()]
    if metadata.get("tokenizer.ggml.add_space_prefix", bool, True):
        reading.append(normalizers.Prepend(_SPACE))
        writing.append(decoders.Strip(" ", left=1))
    backend.normalizer, backend.decoder = normalizers.Sequence(reading), decoders.Sequence(writing)
    return backend


def _for_each_token(metadata: Settings, name: str, default: Array) -> Array:
    values = metadata.get(key := f"tokenizer.ggml.{name}", np.ndarray, default)
    if len(values) != len(default):
        raise ModelError(f"expected {len(default)} values for {key!r}, got {len(values)}")
    return values


def _named_tokens(
    metadata: Settings, defaults: dict[str, int], count: int
) -> Iterator[tuple[str, int]]:
    for role in ("bos", "eos", "eot", "eom"):
        if (key := f"tokenizer.ggml.{role}_token_id") in metadata or role in defaults:
            if not 0 <= (id := metadata.get(key, int, defaults.get(role))) < count:
                raise ModelError(f"expected one of the {count} tokens for {key!r}, got {id}")
            yield role, id


def _added(metadata: Settings, named: dict[str, int], role: str, default: bool) -> list[int]:
    if not metadata.get(f"tokenizer.ggml.add_{role}_token", bool, default):
        return []
    if role not in named:
        raise ModelError(f"the key 'tokenizer.ggml.{role}_token_id' is missing")
    return [named[role]]
