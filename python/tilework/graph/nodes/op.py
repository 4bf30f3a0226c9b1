"""What every operation provides."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from enum import Enum, auto
from typing import Any, ClassVar

from tilework.graph.checks import Checks
from tilework.graph.dims import Dim, Expression, Shape, Substitution
from tilework.graph.dtypes import FLOATS, DType

__all__ = ["Op", "Role"]


class Role(Enum):
    """What kind of work an operation is, as far as passes care."""

    VIEW = auto()  # The input's memory, read another way.
    COPY = auto()  # Moves elements, and computes nothing.
    ELEMENTWISE = auto()  # With broadcasting.
    REDUCTION = auto()  # Combines elements along an axis or under a window.
    PRODUCT = auto()  # Multiplies matrices.
    OTHER = auto()


class Op(ABC):
    """An operation's attributes. Subclasses are dataclasses that act as frozen ones. They share the
    methods for that, since generating them for each class would slow the import by a fifth."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    dtypes: ClassVar[Collection[DType]] = FLOATS  # What its inputs may share as their type.
    role: ClassVar[Role] = Role.OTHER
    factor_ports: ClassVar[Collection[int]] = ()  # The inputs that a product multiplies.
    written_ports: ClassVar[Collection[int]] = ()  # The inputs that it changes in place.
    folds: ClassVar[bool] = True  # Into a constant, if its inputs are.
    is_pure: ClassVar[bool] = True  # Whether it may run again in each stage that needs it.
    takes_epilogue: ClassVar[bool] = False
    carries_narrow: ClassVar[bool] = False  # It may pass a 16-bit tensor between two products.

    @property
    @abstractmethod
    def kind(self) -> str:
        """The name that reports and errors use."""

    @property
    def own_ports(self) -> Collection[int]:
        """The inputs that have a type of their own, such as indices."""
        return ()

    @property
    def new_sizes(self) -> Shape:
        """The named sizes that running it finds."""
        return ()

    @property
    def keeps_range(self) -> bool:
        """Whether a result is too large for a type just where an input is."""
        return self.role in (Role.VIEW, Role.COPY)

    @property
    def rounds(self) -> bool:
        """Whether the last bit of a float can change its result by a whole step."""
        return False

    @abstractmethod
    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        """Validates the inputs' shapes and gives the outputs'."""

    def result_types(self, inputs: DType) -> list[DType]:
        """Takes the type that the inputs share."""
        return [inputs]

    def flops(self, inputs: Sequence[tuple[int, ...]], outputs: int) -> int:
        """The arithmetic that the definition asks for, given the number of output elements."""
        return 0

    def with_sizes(self, sizes: Substitution[Dim]) -> Op:
        """This operation, with the named sizes in its attributes replaced."""
        return dataclasses.replace(self, **self._mapped(sizes.__getitem__))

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
