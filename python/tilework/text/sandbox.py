"""Runs a template that came with a model, in Jinja's sandbox and within a budget of work."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NoReturn

from jinja2 import nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tilework.errors import InputError, ModelError, TileworkError

_MOST_STEPS = 1 << 21  # Turns of loops, and calls.
_LONGEST_REPEAT = 1 << 20
_steps: ContextVar[int] = ContextVar("steps")


def compile_template(
    source: str, rewrite: Callable[[str], str]
) -> Callable[[Mapping[str, object]], str]:
    """`rewrite` changes the template's own text and strings."""
    sandbox = _Sandbox(trim_blocks=True, lstrip_blocks=True, extensions=[loopcontrols, _Generation])
    sandbox.globals.update(raise_exception=_refuse, strftime_now=time.strftime)
    sandbox.filters.update(tojson=_to_json, counted=_counted)
    with _faults():
        tree = sandbox.parse(source)
        for text in tree.find_all(nodes.TemplateData):
            text.data = rewrite(text.data)
        for constant in tree.find_all(nodes.Const):
            if isinstance(constant.value, str):
                constant.value = rewrite(constant.value)
        for loop in tree.find_all(nodes.For):
            loop.iter = nodes.Filter(loop.iter, "counted", [], [], None, None, lineno=loop.lineno)
        template = sandbox.from_string(tree.set_environment(sandbox))  # type: ignore[arg-type]

    def render(variables: Mapping[str, object]) -> str:
        _steps.set(0)
        with _faults():
            return template.render(variables)

    return render


@contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except TileworkError:
        raise
    except Exception as error:
        raise ModelError(f"the chat template failed: {type(error).__name__}: {error}") from error


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(("*", "**"))

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        _take_step()
        return super().call(context, function, *args, **kwargs)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        """Floats show how large the result would be, and overflow cheaply."""
        operands = left, right
        size = self.binop_table[operator](*(float(_size(x)) for x in operands))
        if abs(size) > (_LONGEST_REPEAT if any(isinstance(x, Sized) for x in operands) else 2**64):
            raise OverflowError(f"the result of {operator} is too large")
        return super().call_binop(context, operator, left, right)


class _Generation(Extension):
    """`{% generation %}` marks a reply for training, and changes no text."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def _size(value: Any) -> Any:
    return len(value) if isinstance(value, Sized) else value


def _counted(items: Iterable[object]) -> Iterator[object]:
    for item in items:
        _take_step()
        yield item


def _take_step() -> None:
    _steps.set(steps := _steps.get() + 1)
    if steps > _MOST_STEPS:
        raise OverflowError(f"more than {_MOST_STEPS} steps")


def _refuse(reason: object) -> NoReturn:
    raise InputError(f"the chat template refuses these messages: {reason}")


def _to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    """Jinja's own escapes HTML."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)
