"""What the builder's methods share."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ParamSpec, TypeAlias, TypeVar

from tilework.errors import concerning
from tilework.graph.tensor import Operand, Tensor

Size2d: TypeAlias = int | Sequence[int]
Margins2d: TypeAlias = int | Sequence[int] | Sequence[Sequence[int]]
Padding2d: TypeAlias = Margins2d | str
FusedActivation: TypeAlias = str | tuple[str, float] | tuple[str, float, float] | None

_P = ParamSpec("_P")
_R = TypeVar("_R")


def layer(method: Callable[_P, _R]) -> Callable[_P, _R]:
    """Makes a builder method's errors name the node, and lets it take quantised tensors."""
    kind, signature = method.__name__, inspect.signature(method)

    def quantized(*args: Any, **kwargs: Any) -> Any:
        bound, graph = signature.bind(*args, **kwargs), args[0]
        options = bound.arguments.pop("options", {})

        def run(arguments: dict[str, Any]) -> _R:
            bound.arguments.update(arguments)
            return method(*bound.args, **bound.kwargs)

        wanted = options.pop("quantization", None)
        return _as_one(
            graph,
            kind,
            options,
            lambda: graph._on_real_values(kind, run, dict(bound.arguments), wanted),
        )

    @functools.wraps(method)
    def named(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        name = kwargs.get("name")
        converts = kind != "dequantize" and quantized_among((*args, *kwargs.values()))
        with concerning(kind if name is None else f"{kind} {name!r}"):
            call: Callable[_P, _R] = quantized if converts or kwargs.get("quantization") else method
            return call(*args, **kwargs)

    return named


def composite(method: Callable[_P, _R]) -> Callable[_P, _R]:
    """For a layer that is made of several nodes. It takes care of the method's `options`."""
    own = inspect.signature(method).parameters.keys() - {"options"}

    @functools.wraps(method)
    def grouped(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        options = {key: value for key, value in kwargs.items() if key not in own}
        return _as_one(args[0], method.__name__, options, lambda: method(*args, **kwargs))

    return layer(grouped)


def _as_one(graph: Any, kind: str, options: object, build: Callable[[], _R]) -> _R:
    outermost = graph._group is None
    with graph._as_one(kind, options) as name:
        result = build()
    if outermost and isinstance(result, Tensor):
        graph._rename(result, graph._free_name(name, graph.tensors))
    return result


def quantized_among(arguments: Iterable[object]) -> list[Tensor]:
    """Lists of operands count, but not nested ones, which are arrays."""
    lists = (x if isinstance(x, (list, tuple)) else [x] for x in arguments)
    return [x for items in lists for x in items if isinstance(x, Tensor) and x.quantization]


def given(first: Operand, second: Operand, optional: Operand | None) -> list[Operand]:
    return [first, second] if optional is None else [first, second, optional]
