"""What the builder's methods share."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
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
    """Makes a builder method's errors name the node."""

    @functools.wraps(method)
    def named(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        name = kwargs.get("name")
        with concerning(method.__name__ if name is None else f"{method.__name__} {name!r}"):
            return method(*args, **kwargs)

    return named


def composite(method: Callable[_P, _R]) -> Callable[_P, _R]:
    """For a layer that is made of several nodes. It takes care of the method's `options`."""
    own = inspect.signature(method).parameters.keys() - {"options"}

    @functools.wraps(method)
    def grouped(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        graph: Any = args[0]
        options = {key: value for key, value in kwargs.items() if key not in own}
        outermost = graph._group is None
        with graph._as_one(method.__name__, options) as name:
            result = method(*args, **kwargs)
        if outermost and isinstance(result, Tensor):
            graph._rename(result, graph._free_name(name, graph.tensors))
        return result

    return layer(grouped)


def given(first: Operand, second: Operand, optional: Operand | None) -> list[Operand]:
    return [first, second] if optional is None else [first, second, optional]
