"""A model's chat template, which turns messages into a prompt."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

from tilework.text.tokenizer import MARK, any_of


class ChatTemplate:
    """Special tokens are marked in the template's own text before it runs. Those in a message
    are not, so they stay text however the template cuts and joins it."""

    def __init__(self, source: str, tokens: Mapping[str, str], special: Collection[str]) -> None:
        self.source, self._tokens, self._special = source, tokens, special

    def render(self, messages: Sequence[object], variables: Mapping[str, object]) -> str:
        tokens = {name: self._marked(text) for name, text in self._tokens.items()}
        defaults = {"add_generation_prompt": True, "tools": None, "documents": None}
        return self._compiled({**tokens, **defaults, **variables, "messages": messages})

    def _marked(self, text: str) -> str:
        return self._before_special.sub(MARK, text)

    @cached_property
    def _before_special(self) -> re.Pattern[str]:
        """Also before the start of one that the template completes, by `+` or as a format."""
        starts = {text[:end] for text in self._special for end in range(2, len(text))}
        return re.compile(rf"(?={any_of(self._special)}|(?:{any_of(starts)})(?:\Z|[%{{]))")

    @cached_property
    def _compiled(self) -> Callable[[Mapping[str, object]], str]:
        from tilework.text.sandbox import compile_template  # Only a chat pays for Jinja.

        return compile_template(self.source, self._marked)
