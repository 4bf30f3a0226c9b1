"""What an import takes for granted about dynamic sizes. See `graph/recipe.py`."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

import onnx

from tilework.errors import UnsupportedError
from tilework.graph.checks import Condition, never
from tilework.graph.dims import Dim, Expression, Replacing, Sizes, names_in, never_negative, symbol
from tilework.graph.dtypes import Array
from tilework.graph.facts import Facts
from tilework.graph.tensor import Tensor

UNRANKED = "..."  # The one size that a model shows for an input of any rank.


class Undecided(BaseException):
    """The import cannot go on without a call, which tells what the message names. This is no
    error: the nodes so far must stay, for they compute that."""


class Assumptions:
    """Answers questions about dynamic sizes for one call, and notes each answer as a condition.
    Sizes that the facts leave open get a stand-in: one for an input's first axis, one for others.
    """

    def __init__(self, facts: Facts, stand_ins: tuple[int, int], fixed: Collection[str]) -> None:
        self.conditions: dict[Condition, None] = {}
        self.has_assumed = self.has_guessed = False
        self.is_closed = False
        self._facts, self._stand_ins, self.fixed = facts, stand_ins, fixed
        self.read_values: dict[Tensor, Array] = {}  # Tensors that are taken to be constants.
        self._known = dict(facts.sizes)
        self._named: set[str] = set()  # The inputs' sizes.
        self._leading: set[str] = set()
        self._first: dict[str, Dim] = {}  # What the call has where each name first occurs.

    def name_sizes(self, name: str, declared: list[int | str]) -> list[int | str]:
        """Names for an input's dynamic sizes. A file's names promise nothing, so a name stands for
        one size only across inputs, and only as long as the call agrees."""
        given, seen = self._facts.shapes.get(name, ()), Counter[str]()
        names: list[int | str] = []
        for axis, size in enumerate(declared):
            if isinstance(size, str):
                seen[size] += 1
                size = size if seen[size] == 1 else f"{size}#{seen[size]}"
                if len(given) == len(declared):
                    length = given[axis]
                    agrees = self._first.setdefault(size, length) == length
                    size = size if agrees or size in self._facts.bound else f"{name}[{axis}]"
                    if isinstance(length, int):
                        self._known[size] = length
                self._named.add(size)
                if axis == 0:
                    self._leading.add(size)
            names.append(size)
        return names

    def value(self, size: Dim, guess: Dim | None = None) -> int:
        """`guess` is a better stand-in, if it is a number."""
        if isinstance(size, int):
            return size
        value = self._example(size)
        if isinstance(guess, int) and not size.names <= self._known.keys():
            value = guess
        self._note(Condition(operator.eq, size, value, "expected a size of {1}, got {0}", True))
        return value

    def values(self, sizes: Sequence[Dim], what: str) -> list[int]:
        """For sizes that cannot be guessed."""
        for size in sizes:
            if not names_in(size) <= self._known.keys():
                self._note(Condition(never, size, 0, f"expected to know {what}", True))
                raise Undecided(what)
        return [self.value(size) for size in sizes]

    def knows(self, name: str) -> bool:
        return name in self._known

    def is_one(self, size: Dim) -> bool:
        if isinstance(size, int) or self._example(size) == 1:
            return self.value(size) == 1
        self._note(Condition(operator.ne, size, 1, "expected a size other than {1}", True))
        return False

    def none_empty(self, sizes: Collection[Expression]) -> list[Condition] | None:
        """Conditions for the node that asks, or None if the facts show that one of them is 0."""
        if any(size.names <= self._known.keys() and self._example(size) == 0 for size in sizes):
            return None
        if self.is_closed:
            return []
        self.has_assumed |= bool(sizes)
        return [Condition(operator.ne, x, 0, "expected a size other than {1}", True) for x in sizes]

    def is_nonnegative(self, size: Dim) -> bool:
        """Whether it is so unless an input is empty, which it then assumes that none is."""
        if isinstance(size, int) or size.never_negative:
            return never_negative(size)
        symbols = {name: symbol(name) for name in sorted(size.names)}
        if self.is_closed or not symbols.keys() <= self._named:
            return False
        if not never_negative(Replacing({name: n + 1 for name, n in symbols.items()})[size]):
            return False
        conditions = self.none_empty(symbols.values())
        self.conditions.update(dict.fromkeys(conditions or ()))
        return conditions is not None

    def if_fixed(self, size: Dim) -> Dim:
        """Its value, if an earlier attempt has found that something constant is made from it."""
        if isinstance(size, int) or not all(name in self.fixed for name in size.names):
            return size
        return self.value(size)

    @contextmanager
    def noting_in(self, conditions: dict[Condition, None]) -> Iterator[None]:
        """For a body, whose conditions count only if it runs."""
        outer, self.conditions = self.conditions, conditions
        try:
            yield
        finally:
            self.conditions = outer

    def _example(self, size: Dim) -> int:
        assert not isinstance(size, int)
        self.has_guessed |= not size.names <= self._known.keys()
        first, other = self._stand_ins
        values = {n: self._known.get(n, first if n in self._leading else other) for n in size.names}
        return Sizes(values)[size]

    def _note(self, condition: Condition) -> None:
        if self.is_closed:
            raise UnsupportedError("it needs fixed sizes, as no output depends on it")
        self.conditions[condition], self.has_assumed = None, True


def has_rank(info: onnx.ValueInfoProto) -> bool:
    return bool(info.type.tensor_type.HasField("shape"))


def declared_shape(
    info: onnx.ValueInfoProto, given: Mapping[str, tuple[Dim, ...]]
) -> list[int | str]:
    """Some exporters write a dynamic size as -1, or name every one "?"."""
    if (kind := info.type.WhichOneof("value")) not in (None, "tensor_type"):
        raise UnsupportedError(f"expected a tensor, got {kind}")
    declared = info.type.tensor_type
    if not has_rank(info):
        if info.name not in given:
            return [UNRANKED]
        return [f"{info.name}[{axis}]" for axis in range(len(given[info.name]))]
    return [
        dim.dim_value
        if dim.HasField("dim_value") and dim.dim_value >= 0
        else (dim.dim_param if dim.dim_param not in ("", "?") else f"{info.name}[{axis}]")
        for axis, dim in enumerate(declared.shape.dim)
    ]
