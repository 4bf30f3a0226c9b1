"""The command that talks with a language model."""

from __future__ import annotations

import argparse
import io
import re
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from tilework import text
from tilework.cli.options import Commands, add_cache, add_command, add_mode, mode, positive
from tilework.errors import InputError

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # All but the tab and the line feed.
_SAMPLING = ("max_tokens", "temperature", "top_k", "top_p", "seed", "stop")


def add_commands(commands: Commands) -> None:
    chat = add_command(commands, "chat", "talk with a language model, a line at a time", _chat)
    chat.add_argument("model", help="a GGUF file, or a folder with an ONNX decoder and tokenizer")
    chat.add_argument("--system", metavar="TEXT", help="the system message")
    chat.add_argument("--max-tokens", type=positive, metavar="N", help="of each reply")
    chat.add_argument("--temperature", type=float, metavar="T", help="default: 0.7")
    chat.add_argument("--top-k", type=positive, metavar="K", help="default: all tokens")
    chat.add_argument("--top-p", type=float, metavar="P", help="default: 1")
    chat.add_argument("--seed", type=int, metavar="N", help="default: a new one for each reply")
    chat.add_argument(
        "--stop", action="append", metavar="TEXT", help="ends a reply; may be repeated"
    )
    add_mode(chat)
    add_cache(chat)


def _chat(options: argparse.Namespace) -> None:
    llm = text.load(options.model, **mode(options), cache=options.cache)
    sampling = {name: x for name in _SAMPLING if (x := getattr(options, name)) is not None}
    llm.stream([0], **sampling).close()  # Faulty options fail before anything is typed.
    if llm.chat_template is None:
        if options.system is not None:
            raise InputError("the model has no chat template, so it takes no --system")
        print("The model has no chat template, so it continues each line.", file=sys.stderr)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")

    messages = [] if options.system is None else [{"role": "system", "content": options.system}]
    for line in _lines():
        if llm.chat_template is None:
            _reply(llm, llm.tokenize(line, special=False), sampling)
        else:
            messages.append({"role": "user", "content": line})
            messages.append({"role": "assistant", "content": _reply(llm, messages, sampling)})


def _lines() -> Iterator[str]:
    prompt = "> " if sys.stdin.isatty() and sys.stdout.isatty() else ""
    if prompt:
        with suppress(ImportError):
            import readline  # noqa: F401  It gives `input` editing and a history.
        print("Ctrl-C stops a reply, and Ctrl-D leaves.", file=sys.stderr)
    with suppress(EOFError):
        while True:
            if (line := input(prompt)).strip():
                yield line


def _reply(llm: text.LanguageModel, prompt: Any, sampling: dict[str, Any]) -> str:
    pieces = []
    with closing(llm.stream(prompt, **sampling)) as stream:
        try:
            for piece in stream:
                pieces.append(piece)
                print(_CONTROL.sub(lambda c: ascii(c[0])[1:-1], piece), end="", flush=True)
        except KeyboardInterrupt:
            if not sys.stdin.isatty():  # Nobody is there to go on.
                raise
    print(flush=True)
    print(_report(stream.progress), file=sys.stderr)
    return "".join(pieces)


def _report(progress: text.Progress) -> str:
    def speed(tokens: int, seconds: float) -> str:
        return f" at {tokens / seconds:.1f} tokens/s" if seconds else ""

    read, made = progress.prompt_tokens - progress.cached_tokens, len(progress.tokens)
    cut = {"context": "; the context is full", "max_tokens": "; cut short", None: "; stopped"}
    return (
        f"[prompt: {read}{speed(read, progress.prompt_seconds)}; "
        f"reply: {made}{speed(made - 1, progress.seconds)}{cut.get(progress.ending, '')}]"
    )
