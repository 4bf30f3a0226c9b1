"""What every operation provides."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, ClassVar

from tilework.graph.checks import Checks
from tilework.graph.dims import Dim, Expression, Shape, substitute
from tilework.graph.dtypes import FLOATS, DType


class Op(ABC):
    """An operation's attributes. Subclasses are dataclasses that act as frozen ones. They share the
    methods for that, since generating them for each class would slow the import by a fifth."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    dtypes: ClassVar[Collection[DType]] = FLOATS  # What its inputs may share as their type.

    @property
    @abstractmethod
    def kind(self) -> str:
        """The name that reports and errors use."""

    @property
    def own_ports(self) -> Collection[int]:
        """The inputs that have a type of their own, such as indices."""
        return ()

    @abstractmethod
    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        """Validates the inputs' shapes and gives the outputs'."""

    def dtype(self, inputs: DType) -> DType:
        return inputs

    def flops(self, inputs: Sequence[tuple[int, ...]], outputs: int) -> int:
        """The arithmetic that the definition asks for, given the number of output elements."""
        return 0

    def with_sizes(self, values: Mapping[str, Dim]) -> Op:
        """This operation, with the named sizes in its attributes replaced."""
        return dataclasses.replace(self, **self._mapped(lambda dim: substitute(dim, values)))

    def size_names(self) -> set[str]:
        """The named sizes in its attributes."""
        names: set[str] = set()
        self._mapped(lambda dim: names.update(dim.names))
        return names

    def __setattr__(self, name: str, value: object) -> None:
        if vars(self).setdefault(name, value) is not value:
            raise dataclasses.FrozenInstanceError(f"cannot assign to field {name!r}")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"

    def _mapped(self, change: Callable[[Expression], object]) -> dict[str, Any]:
        return {
            f.name: _with_sizes(getattr(self, f.name), change) for f in dataclasses.fields(self)
        }


def _with_sizes(value: object, change: Callable[[Expression], object]) -> object:
    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)(_with_sizes(x, change) for x in value)
    return change(value) if isinstance(value, Expression) else value
