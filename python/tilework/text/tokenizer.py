"""Text to tokens and back, with a say over which text may become a special token."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import tokenizers

from tilework.errors import InputError, ModelError, TileworkError

# A special token is read only where this precedes it. No text can know it.
MARK = f"\ufdd0{os.urandom(16).hex()}"
_INCOMPLETE = "\ufffd"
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
        self._backend = backend
        spellings = any_of(self.special.values())
        self._before_special = re.compile(f"(?={spellings})")
        self._idle_mark = re.compile(f"{MARK}(?!{spellings})")
        self._anchor = backend.encode("a", add_special_tokens=False).ids
        self._anchor_length = len(self.decode(self._anchor))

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
        """Ids past the vocabulary, to which some models pad their logits, have no text."""
        with tokenizer_faults():
            known = [id for id in ids if id < self.size]
            return self._backend.decode(known, skip_special_tokens=False)

    def pieces(self, ids: Iterable[int], continues: bool) -> Iterator[str]:
        """The text as its characters become whole, without special tokens.

        Some tokenizers drop a text's first space, so whatever `continues` another text is decoded
        behind an anchor.
        """

        def pending_text() -> str:
            if not continues:
                return self.decode(pending)
            return self.decode(self._anchor + pending)[self._anchor_length :]

        pending: list[int] = []
        for id in ids:
            if id not in self.special:
                pending.append(id)
                if not (text := pending_text()).endswith(_INCOMPLETE):
                    yield text
                    pending, continues = [], True
        yield pending_text().rstrip(_INCOMPLETE)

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


def _alias(token: tokenizers.AddedToken) -> tokenizers.AddedToken:
    return tokenizers.AddedToken(
        MARK + token.content, lstrip=token.lstrip, rstrip=token.rstrip, normalized=False
    )
