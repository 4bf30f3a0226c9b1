"""Runs a compiled decoder over tokens, and keeps the caches of recent conversations."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import numpy as np

from tilework.errors import InputError
from tilework.graph.dtypes import FLOAT32, Array

if TYPE_CHECKING:
    from tilework.runtime.model import Model

# A decoder's graph takes the new tokens and the positions among them whose logits are wanted.
TOKENS, WANTED, LOGITS = "input_ids", "wanted_positions", "wanted_logits"
CHUNK = 256
_MOST_IDLE = 4


class Conversation:
    """A context, and the tokens in its cache."""

    def __init__(self, model: Model) -> None:
        self._context = model.context()
        self.tokens: list[int] = []
        self._holds_no_more = True  # After an interrupt, the context may.
        # A merged export has a branch for a past, which was traced for one token, with no mask.
        self._is_merged = "use_cache_branch" in model.inputs

    def shared_with(self, tokens: Sequence[int]) -> int:
        pairs = enumerate(zip(self.tokens, tokens, strict=False))
        return next((i for i, (a, b) in pairs if a != b), min(len(self.tokens), len(tokens)))

    def truncate(self, length: int) -> None:
        if length == len(self.tokens) and self._holds_no_more:
            return
        self._holds_no_more = False
        del self.tokens[length:]
        try:
            self._context.truncate(length)
        except InputError:  # A recurrent state cannot go back.
            self.tokens.clear()
            self._context.reset()

    def chunks(self, tokens: Sequence[int]) -> Iterator[Sequence[int]]:
        size = CHUNK if not self._is_merged else 1 if self.tokens else max(len(tokens), 1)
        return (tokens[start : start + size] for start in range(0, len(tokens), size))

    def next_logits(self, tokens: Sequence[int]) -> Array:
        """Appends the tokens, and gives the logits of what follows them."""
        for chunk in self.chunks(tokens):
            rows = self.run(chunk, [-1])
        row: Array = rows[0]
        return row

    def run(self, chunk: Sequence[int], wanted: Sequence[int]) -> Array:
        feed = {TOKENS: np.array([chunk], np.int64), WANTED: np.array(wanted, np.int64)}
        self._holds_no_more = False
        rows: Array = self._context.run(feed)[LOGITS][0]
        self.tokens += chunk
        self._holds_no_more = True
        return rows.astype(FLOAT32, copy=False)


class Conversations:
    """Each is lent to one generation at a time. It needs no lock, which a stream that the garbage
    collector closes could find held: a deque's operations are atomic."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._idle: deque[Conversation] = deque(maxlen=_MOST_IDLE)

    @contextmanager
    def leading_to(self, prompt: Sequence[int]) -> Iterator[Conversation]:
        """The one that holds most of the prompt. The last token is left out, to give logits."""
        conversation = self._take(prompt)
        conversation.truncate(conversation.shared_with(prompt[:-1]))
        try:
            yield conversation
        finally:
            self._idle.append(conversation)

    def _take(self, prompt: Sequence[int]) -> Conversation:
        for conversation in sorted(self._idle.copy(), key=lambda c: -c.shared_with(prompt)):
            with suppress(ValueError):  # Another thread took it.
                self._idle.remove(conversation)
                return conversation
        return Conversation(self._model)
