"""A generation in progress: its text piece by piece, up to a stop string."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field


@dataclass
class Progress:
    """`ending` is None until the text is complete, and then "end", "stop", "max_tokens" or
    "context". The seconds count the model and sampling, and not the reader's time."""

    prompt_tokens: int
    cached_tokens: int = 0
    prompt_seconds: float = 0.0
    tokens: list[int] = field(default_factory=list)
    seconds: float = 0.0  # Of all the new tokens but the first, which the prompt gives.
    ending: str | None = None


class Stream(Iterator[str]):
    """Pieces of new text, each made when it is asked for."""

    def __init__(self, pieces: Generator[str, None, None], progress: Progress) -> None:
        self._pieces, self.progress = pieces, progress

    def __next__(self) -> str:
        return next(self._pieces)

    def close(self) -> None:
        """Ends it early, and frees its cache for the next prompt. Dropping it does so too."""
        self._pieces.close()


def until_stop(
    pieces: Iterable[str], stops: Sequence[str], progress: Progress
) -> Generator[str, None, None]:
    """Text that may be the start of a stop string is held back until that is known."""
    held = ""
    for piece in pieces:
        held += piece
        if found := [(start + len(x), start) for x in stops if (start := held.find(x)) >= 0]:
            held, progress.ending = held[: min(found)[1]], "stop"
            break
        doubtful = (i for i in range(len(held)) if any(x.startswith(held[i:]) for x in stops))
        if free := next(doubtful, len(held)):
            yield held[:free]
            held = held[free:]
    if held:
        yield held
