"""Text to tokens and back, with a say over which text may become a special token."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import tokenizers

from tilework.errors import InputError, ModelError, TileworkError

# A special token is read only where this precedes it. No text can know it.
MARK = f"\ufdd0{os.urandom(16).hex()}"
_BYTE_TOKEN = re.compile("<0x([0-9A-F]{2})>")
# Byte-level BPE spells a byte as its Latin-1 character, or from U+0100 on if that is not visible.
_INVISIBLE = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
_BYTES = {chr(256 + _INVISIBLE.index(b) if b in _INVISIBLE else b): bytes([b]) for b in range(256)}
# Files name one or two tokens that end a text, and often miss those that end a turn.
_ENDS = {
    *("<|endoftext|>", "<|end_of_text|>"),
    *("<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|end|>", "<end_of_turn>"),
}
_LOOKS_SPECIAL = re.compile("<[|\uff5c].+[|\uff5c]>")  # Some files do not flag their roles' tokens.


@contextmanager
def tokenizer_faults() -> Iterator[None]:
    """The library raises a plain `Exception`, and a `BaseException` where Rust panics."""
    try:
        yield
    except (TileworkError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise ModelError(f"the tokenizer is faulty: {error}") from error


class Tokenizer:
    """`opening` and `closing` go round a plain text, and one of `ends` finishes a reply."""

    def __init__(
        self,
        backend: tokenizers.Tokenizer,
        opening: Sequence[int],
        closing: Sequence[int],
        ends: Iterable[int],
    ) -> None:
        added, ends = backend.get_added_tokens_decoder(), set(ends)
        special = {
            id: token
            for id, token in added.items()
            if token.special or id in ends or _LOOKS_SPECIAL.fullmatch(token.content)
        }
        self.size = max(backend.get_vocab_size(False), max(added, default=-1) + 1)
        self.opening, self.closing = list(opening), list(closing)
        self.special = {id: token.content for id, token in special.items()}
        named = (id for id, text in self.special.items() if text in _ENDS)
        self.ends = {*ends, *named}

        # The library reads special tokens everywhere or nowhere. So it reads them nowhere, and
        # each has a marked alias, which is an ordinary token.
        backend.encode_special_tokens = True
        backend.no_padding()
        backend.no_truncation()
        backend.add_special_tokens(list(special.values()))
        backend.add_tokens([_alias(token) for token in special.values()])
        self._meant = {backend.token_to_id(MARK + text): id for id, text in self.special.items()}
        if any(backend.model.id_to_token(alias) for alias in self._meant):
            raise ModelError("expected a vocabulary whose ids have no gaps")
        self._backend, self._added = backend, set(added)
        spellings = any_of(self.special.values())
        self._before_special = re.compile(f"(?={spellings})")
        self._idle_mark = re.compile(f"{MARK}(?!{spellings})")
        self._any_word = backend.encode("a", add_special_tokens=False).ids
        self._is_byte_level = bool(backend.decoder and backend.decoder.decode(["aĠb"]) == "a b")

    def marked(self, text: str) -> str:
        """So that each special token that the text spells is read as one."""
        return self._before_special.sub(MARK, text)

    def encode(self, text: str) -> list[int]:
        text = self._idle_mark.sub("", text)
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise InputError(f"the text holds the lone surrogate {text[error.start]!r}") from error
        with tokenizer_faults():
            ids = self._backend.encode(text, add_special_tokens=False).ids
        unknown = getattr(self._backend.model, "unk_token", None)
        for id in self.special.keys() & ids:
            if self.special[id] != unknown:
                raise InputError(f"this tokenizer cannot read {self.special[id]!r} as plain text")
        return [self._meant.get(id, id) for id in ids]

    def decode(self, ids: Iterable[int]) -> str:
        return b"".join(self._bytes(ids, continues=False)).decode(errors="replace")

    def pieces(self, ids: Iterable[int], continues: bool) -> Iterator[str]:
        """The text as its characters become whole, without special tokens."""
        ordinary = (id for id in ids if id not in self.special)
        characters = codecs.getincrementaldecoder("utf-8")("replace")
        return map(characters.decode, self._bytes(ordinary, continues))

    def _bytes(self, ids: Iterable[int], continues: bool) -> Iterator[bytes]:
        """Of each token. The library gives only whole characters, and may drop a text's first
        space, so a token that is not made of bytes is decoded behind the one before it."""
        before = self._any_word if continues else []
        for id in ids:
            # Some models pad their logits past the vocabulary.
            token = self._backend.id_to_token(id) if id < self.size else None
            if token is None:
                continue
            if self._is_byte_level:
                yield token.encode() if id in self._added else b"".join(map(_byte_of, token))
            elif byte := _BYTE_TOKEN.fullmatch(token):
                yield bytes.fromhex(byte[1])
                before = self._any_word
            else:
                with tokenizer_faults():
                    head, whole = (self._backend.decode(x, False) for x in (before, [*before, id]))
                yield whole[len(head) :].encode()
                before = [id]

    def surely_exceeds(self, text: str, tokens: int) -> bool:
        """A bound that spares a huge text from being encoded."""
        length = len(text) - len(MARK) * text.count(MARK)
        return length > 8 * tokens and length > tokens * self._longest_token

    @cached_property
    def _longest_token(self) -> int:
        return max(len(self._backend.id_to_token(id) or "") for id in range(self.size))


def any_of(texts: Collection[str]) -> str:
    """A regular expression."""
    return "|".join(map(re.escape, texts)) if texts else "(?!)"


def _byte_of(character: str) -> bytes:
    return _BYTES.get(character) or character.encode()


def _alias(token: tokenizers.AddedToken) -> tokenizers.AddedToken:
    return tokenizers.AddedToken(
        MARK + token.content, lstrip=token.lstrip, rstrip=token.rstrip, normalized=False
    )
