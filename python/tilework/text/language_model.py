"""What `load` returns."""

from __future__ import annotations

import math
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from tilework.errors import InputError, ModelError, UnsupportedError, memory_for
from tilework.graph import arguments
from tilework.graph.dtypes import FLOAT32, Array
from tilework.text.decoder import LOGITS, Conversation, Conversations
from tilework.text.sampling import Sampler
from tilework.text.stream import Progress, Stream, until_stop

if TYPE_CHECKING:
    from tilework.runtime.model import Model
    from tilework.runtime.sources import GraphFile
    from tilework.text.template import ChatTemplate
    from tilework.text.tokenizer import Tokenizer

Ids: TypeAlias = "Sequence[int] | Array"
Messages: TypeAlias = Sequence[Mapping[str, Any]]
Prompt: TypeAlias = "str | Messages | Ids"


class Source(NamedTuple):
    """What a reader finds."""

    graph: GraphFile
    tokenizer: Tokenizer
    template: ChatTemplate | None
    context_length: int


class LanguageModel:
    """A decoder with its tokenizer and chat template. Many threads may use it at once."""

    def __init__(
        self, model: Model, tokenizer: Tokenizer, template: ChatTemplate | None, context_length: int
    ) -> None:
        logits = model.outputs[LOGITS].shape[-1]
        self.model, self.context_length = model, context_length
        self.vocabulary_size = logits if isinstance(logits, int) else tokenizer.size
        self.chat_template = template.source if template else None
        self._tokenizer, self._template = tokenizer, template
        self._conversations = Conversations(model)

    def __repr__(self) -> str:
        return f"LanguageModel({self.vocabulary_size} tokens, a context of {self.context_length})"

    def __reduce__(self) -> NoReturn:
        raise UnsupportedError(
            "a language model cannot be pickled; load it in each process, or fork"
        )

    def generate(self, prompt: Prompt, **options: Any) -> str:
        """The new text, whole. It takes the arguments of `stream`."""
        return "".join(self.stream(prompt, **options))

    def stream(
        self,
        prompt: Prompt,
        *,
        max_tokens: int | None = None,
        temperature: float = 0.7,
        top_k: int | None = None,
        top_p: float = 1.0,
        seed: int | None = None,
        stop: str | Sequence[str] | None = None,
        variables: Mapping[str, Any] | None = None,
    ) -> Stream:
        """Continues a text or token ids, or replies to messages, which go through the chat template
        with its other `variables`. A temperature of 0 takes the likeliest token."""
        with _as_input_errors():
            most = (
                math.inf if max_tokens is None else arguments.integer(max_tokens, "max_tokens", 0)
            )
            sampler = _sampler(temperature, top_k, top_p, seed)
            stops = [stop] if isinstance(stop, str) else [] if stop is None else stop
            stops = [arguments.text(x, "stop") for x in arguments.items(stops, "stop")]
        ids = self._prompt_ids(prompt, variables)
        progress = Progress(len(ids))
        tokens = self._tokens(ids, sampler, most, progress)

        def pieces() -> Generator[str, None, None]:
            with closing(tokens):
                texts = self._tokenizer.pieces(tokens, continues=not _is_messages(prompt))
                yield from until_stop(texts, stops, progress)

        return Stream(pieces(), progress)

    def tokenize(
        self,
        text: str | Messages,
        *,
        special: bool = True,
        variables: Mapping[str, Any] | None = None,
    ) -> list[int]:
        """A text's ids, behind the BOS token if the model uses one, or the prompt for messages.

        A text may spell special tokens, unless `special` is off. A message never does.
        """
        with _as_input_errors():
            special = arguments.flag(special, "special")
        ids = self._tokenizer.encode(self._marked(text, special, variables))
        if isinstance(text, str):
            return self._tokenizer.opening + ids + self._tokenizer.closing
        return ids

    def detokenize(self, ids: Ids) -> str:
        """The inverse of `tokenize`: it spells special tokens, but not those round a text."""
        tokens, tokenizer = self._checked(ids), self._tokenizer
        if tokens[: len(tokenizer.opening)] == tokenizer.opening:
            del tokens[: len(tokenizer.opening)]
        if tokenizer.closing and tokens[-len(tokenizer.closing) :] == tokenizer.closing:
            del tokens[-len(tokenizer.closing) :]
        return tokenizer.decode(tokens)

    @memory_for("hold the logits")
    def logits(self, ids: Ids) -> Array:
        """A float32 row for each position, which scores the token after it."""
        tokens = self._fitting(self._checked(ids))
        rows = np.empty((len(tokens), self.vocabulary_size), FLOAT32)
        conversation = Conversation(self.model)
        for chunk in conversation.chunks(tokens):
            start = len(conversation.tokens)
            rows[start : start + len(chunk)] = conversation.run(chunk, range(len(chunk)))
        return rows

    def _tokens(
        self, prompt: list[int], sampler: Sampler, most: float, progress: Progress
    ) -> Generator[int, None, None]:
        with self._conversations.leading_to(prompt) as conversation:
            progress.cached_tokens = len(conversation.tokens)
            unread = prompt[progress.cached_tokens :]
            while len(progress.tokens) < min(most, self.context_length - len(prompt)):
                start = time.perf_counter()
                token = sampler(conversation.next_logits(unread))
                if progress.tokens:
                    progress.seconds += time.perf_counter() - start
                else:
                    progress.prompt_seconds = time.perf_counter() - start
                progress.tokens.append(token)
                if token in self._tokenizer.ends:
                    progress.ending = "end"
                    return
                yield token
                unread = [token]
        progress.ending = "max_tokens" if len(progress.tokens) == most else "context"

    def _prompt_ids(self, prompt: Any, variables: Mapping[str, Any] | None) -> list[int]:
        if isinstance(prompt, str) or _is_messages(prompt) or variables is not None:
            text = self._marked(prompt, True, variables)
            if self._tokenizer.surely_exceeds(text, self.context_length):
                raise InputError(
                    f"the prompt is longer than the model's context of {self.context_length} tokens"
                )
            opening = self._tokenizer.opening if isinstance(prompt, str) else []
            ids = opening + self._tokenizer.encode(text)
        elif arguments.is_sequence(prompt):
            ids = self._checked(prompt)
        else:
            raise InputError(
                f"expected a string, a list of messages or token ids, got {type(prompt).__name__}"
            )
        if not ids:
            raise InputError("the prompt is empty")
        return self._fitting(ids)

    def _marked(self, text: Any, special: bool, variables: Mapping[str, Any] | None) -> str:
        if variables is not None and not (isinstance(variables, Mapping) and _is_messages(text)):
            raise InputError("expected a mapping for variables, beside a list of messages")
        if isinstance(text, str):
            return self._tokenizer.marked(text) if special else text
        if not _is_messages(text):
            raise InputError(f"expected a string or a list of messages, got {type(text).__name__}")
        if self._template is None:
            raise InputError("the model has no chat template, so it takes a string, not messages")
        return self._template.render([_message(x) for x in text], variables or {})

    def _checked(self, ids: object) -> list[int]:
        with _as_input_errors():
            tokens = [arguments.integer(x, "a token id", 0) for x in arguments.items(ids, "ids")]
        if tokens and max(tokens) >= self.vocabulary_size:
            raise InputError(f"expected token ids below {self.vocabulary_size}")
        return tokens

    def _fitting(self, ids: list[int]) -> list[int]:
        if len(ids) > self.context_length:
            raise InputError(
                f"the prompt has {len(ids)} tokens, and the model's context {self.context_length}"
            )
        return ids


@contextmanager
def _as_input_errors() -> Iterator[None]:
    """The readers of arguments speak for the builder."""
    try:
        yield
    except ModelError as error:
        raise InputError(error) from None


def _is_messages(prompt: object) -> bool:
    return isinstance(prompt, Sequence) and any(isinstance(x, Mapping) for x in prompt[:1])


def _message(message: object) -> Mapping[str, Any]:
    """A template would print None or a list as Python spells it."""
    if not isinstance(message, Mapping) or not isinstance(message.get("role"), str):
        raise InputError("expected each message to be a mapping with a 'role' and a 'content'")
    content = message.get("content")
    if content is None and message.get("tool_calls"):
        return {**message, "content": ""}
    if not isinstance(content, str):
        raise InputError(
            f"expected a string for a message's 'content', got {type(content).__name__}"
        )
    return message


def _sampler(temperature: object, top_k: object, top_p: object, seed: object) -> Sampler:
    if not 0 <= (temperature := arguments.number(temperature, "temperature")) < math.inf:
        raise InputError(f"expected a finite temperature of 0 or more, got {temperature}")
    if not 0 < (top_p := arguments.number(top_p, "top_p")) <= 1:
        raise InputError(f"expected more than 0 and at most 1 for top_p, got {top_p}")
    if seed is not None and not (isinstance(seed, (int, np.integer)) and seed >= 0):
        raise InputError(f"expected an integer of 0 or more for seed, got {seed!r}")
    top_k = None if top_k is None else arguments.integer(top_k, "top_k", 0)
    return Sampler(temperature, top_k, top_p, None if seed is None else int(seed))
