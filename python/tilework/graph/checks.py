"""What a shape rule demands of its inputs: checked at once, or when the sizes are known."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest

from tilework.errors import ModelError
from tilework.graph.dims import Dim, Shape, either, never_negative


@dataclass(frozen=True)
class Condition:
    """A relation between two sizes. The message has a place for each."""

    holds: Callable[[int, int], bool]
    left: Dim
    right: Dim
    message: str
    assumed: bool = False  # By an importer: the graph may have a variant that does without it.

    @property
    def slack(self) -> Dim:
        """A size that is not negative if the condition holds."""
        return self.left - self.right if self.holds is operator.ge else 0


def never(a: int, b: int) -> bool:
    return False


def _can_broadcast(a: int, b: int) -> bool:
    return a == b or 1 in (a, b)


def _can_stretch(a: int, b: int) -> bool:
    return a in (1, b)


class Checks:
    """Raises for what is wrong whatever the inputs, and collects what depends on them."""

    def __init__(self) -> None:
        self.deferred: list[Condition] = []

    def require(self, holds: bool, message: str) -> None:
        if not holds:
            raise ModelError(message)

    def rank(self, shape: Shape, rank: int, what: str) -> None:
        self.require(len(shape) == rank, f"expected {what} with {rank} axes, got shape {shape}")

    def equal(self, got: Dim, expected: Dim, what: str) -> None:
        self._relate(operator.eq, got, expected, f"expected {{1}} {what}, got {{0}}")

    def at_least(self, got: Dim, least: Dim, what: str) -> None:
        if not never_negative(got - least):
            self._relate(operator.ge, got, least, f"expected at least {{1}} {what}, got {{0}}")

    def vector(self, shape: Shape, length: Dim, what: str) -> None:
        self.rank(shape, 1, what)
        self.equal(shape[0], length, f"values in {what}")

    def broadcast(self, a: Shape, b: Shape) -> Shape:
        """NumPy's rule."""
        message = f"shapes {_literal(a)} and {_literal(b)} do not broadcast: {{0}} against {{1}}"
        result: list[Dim] = []
        for x, y in zip_longest(reversed(a), reversed(b), fillvalue=1):
            if x == 1 or y == 1:
                result.append(y if x == 1 else x)
                continue
            if isinstance(x, int):
                self._relate(_can_stretch, y, x, message)
                result.append(x)
            elif isinstance(y, int):
                self._relate(_can_stretch, x, y, message)
                result.append(y)
            else:
                self._relate(_can_broadcast, x, y, message)
                result.append(either(x, y))
        return tuple(reversed(result))

    def stretches(self, shape: Shape, to: Shape, what: str) -> None:
        """Broadcasting in one direction."""
        message = f"{what} of shape {_literal(shape)} does not broadcast to {_literal(to)}"
        self.require(len(shape) <= len(to), message.format())
        for dim, target in zip(reversed(shape), reversed(to), strict=False):
            if dim != 1:
                self._relate(_can_stretch, dim, target, message + ": {0} against {1}")

    def _relate(self, holds: Callable[[int, int], bool], a: Dim, b: Dim, message: str) -> None:
        if isinstance(a, int) and isinstance(b, int):
            self.require(holds(a, b), message.format(a, b))
        elif a != b:
            self.deferred.append(Condition(holds, a, b, message))


def _literal(shape: Shape) -> str:
    """Users name dimensions, so braces in them must not become fields of a message."""
    return str(shape).replace("{", "{{").replace("}", "}}")
