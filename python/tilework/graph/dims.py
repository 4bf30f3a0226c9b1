"""Dimensions: integers, or expressions over the named sizes of the inputs.

An expression is a polynomial in canonical form, so two that are equal compare equal in all the
cases that networks produce: `(h + 1) // 2` is the same whether a pool or a convolution made it.
Skip connections make expressions share their parts many times over, so nothing here may walk one
as a tree.
"""

from __future__ import annotations

import functools
import math
import operator
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class _Quotient:
    """A floor division that does not come out even. Division by zero gives zero."""

    numerator: Dim
    divisor: Dim

    def __str__(self) -> str:
        return f"({_bracketed(self.numerator)} // {_bracketed(self.divisor)})"


@dataclass(frozen=True)
class _Broadcast:
    """Whichever of the sizes is not 1."""

    sizes: frozenset[Expression]

    def __str__(self) -> str:
        return f"broadcast({', '.join(sorted(map(str, self.sizes)))})"


@dataclass(frozen=True)
class _Signed:
    """A named integer that, unlike a size, may be negative."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class _Choice:
    test: Expression
    if_negative: Dim
    otherwise: Dim

    @property
    def is_least(self) -> bool:
        return self.test == self.if_negative - self.otherwise

    def __str__(self) -> str:
        if self.is_least or self.test == self.otherwise - self.if_negative:
            return f"{'min' if self.is_least else 'max'}({self.if_negative}, {self.otherwise})"
        return f"({self.if_negative} if {self.test} < 0 else {self.otherwise})"


_Atom: TypeAlias = str | _Signed | _Quotient | _Broadcast | _Choice
_Monomial: TypeAlias = frozenset[tuple[_Atom, int]]  # Atoms and their powers.
_ONE: _Monomial = frozenset()
_LONGEST_TEXT = 120


class Expression:
    """A dynamic dimension. It supports `+ - * //`, and a bare name equals that name."""

    __slots__ = ("_hash", "_terms", "_text", "names", "never_negative")

    def __init__(self, terms: Mapping[_Monomial, int]) -> None:
        self._terms = dict(terms)
        self._hash = hash(self.name or frozenset(terms.items()))
        self._text = self.name or _describe(terms)
        self.names: frozenset[str] = frozenset(
            name for monomial in terms for atom, _ in monomial for name in _names_of(atom)
        )
        # As far as its form shows.
        self.never_negative: bool = all(
            c > 0 and all(_atom_never_negative(atom) for atom, _ in m) for m, c in terms.items()
        )

    def __reduce__(self) -> tuple[object, ...]:
        return _from_terms, (self._terms,)  # Hashes of strings differ between processes.

    @property
    def name(self) -> str | None:
        """The name, if the expression is nothing more."""
        atom = _sole_atom(self._terms)
        return atom if isinstance(atom, str) else None

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Expression):
            return self is other or (self._hash == other._hash and self._terms == other._terms)
        return isinstance(other, str) and other == self.name

    def __add__(self, other: Dim) -> Dim:
        terms = Counter(self._terms)
        terms.update(_terms_of(other))
        return _from_terms(terms)

    def __mul__(self, other: Dim) -> Dim:
        terms: Counter[_Monomial] = Counter()
        for left, a in self._terms.items():
            for right, b in _terms_of(other).items():
                terms[frozenset((Counter(dict(left)) + Counter(dict(right))).items())] += a * b
        return _from_terms(terms)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Dim:
        return self * -1

    def __sub__(self, other: Dim) -> Dim:
        return self + -other

    def __rsub__(self, other: Dim) -> Dim:
        return -self + other

    def __floordiv__(self, other: Dim) -> Dim:
        return _divide(self, other)

    def __rfloordiv__(self, other: Dim) -> Dim:
        return _divide(other, self)

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return repr(str(self))


Dim: TypeAlias = int | Expression
Shape: TypeAlias = tuple[Dim, ...]


def symbol(name: str, signed: bool = False) -> Expression:
    return _from_atom(_Signed(name) if signed else name)


def never_negative(dim: Dim) -> bool:
    return dim >= 0 if isinstance(dim, int) else dim.never_negative


def choose(test: Dim, if_negative: Dim, otherwise: Dim, sizes: Iterable[Dim] = ()) -> Dim:
    """`sizes` are known not to be negative, whatever their form."""
    for size in (0, *sizes):
        if never_negative(test - size) or if_negative == otherwise:
            return otherwise
        if never_negative(-1 - test - size):
            return if_negative
    assert isinstance(test, Expression)
    return _from_atom(_Choice(test, if_negative, otherwise))


def least(a: Dim, b: Dim, sizes: Sequence[Dim] = ()) -> Dim:
    return a if choose(b - a, 0, 1, sizes) == 1 else choose(a - b, a, b, sizes)


def greatest(a: Dim, b: Dim, sizes: Sequence[Dim] = ()) -> Dim:
    return b if choose(b - a, 0, 1, sizes) == 1 else choose(a - b, b, a, sizes)


def product(dims: Iterable[Dim]) -> Dim:
    total: Dim = 1
    for dim in dims:
        total = total * dim
    return total


def either(a: Expression, b: Expression) -> Expression:
    """The result of broadcasting two dynamic sizes."""
    sizes: set[Expression] = set()
    for size, other in ((a, b), (b, a)):
        atom = _sole_atom(size._terms)
        # A table cut to a sequence's length has that length, or else does not broadcast.
        if (
            isinstance(atom, _Choice)
            and atom.is_least
            and other in (atom.if_negative, atom.otherwise)
        ):
            limit = atom.if_negative + atom.otherwise - other
            if isinstance(limit, int) and limit > 1:
                return other
        sizes |= atom.sizes if isinstance(atom, _Broadcast) else {size}
    return a if a == b else _from_atom(_Broadcast(frozenset(sizes)))


def substitute(
    dim: Dim, values: Mapping[str, Dim], known: dict[Expression, Dim] | None = None
) -> Dim:
    """Replaces each name by its value. `known` collects the results for these values."""
    if isinstance(dim, int):
        return dim
    known = {} if known is None else known
    if dim in known:
        return known[dim]

    def replaced(part: Dim) -> Dim:
        return substitute(part, values, known)

    def value(atom: _Atom) -> Dim:
        if isinstance(atom, (str, _Signed)):
            return values[str(atom)]
        if isinstance(atom, _Choice):
            return choose(replaced(atom.test), replaced(atom.if_negative), replaced(atom.otherwise))
        if isinstance(atom, _Quotient):
            return _divide(replaced(atom.numerator), replaced(atom.divisor))
        result: Dim = 1
        for size in map(replaced, atom.sizes):
            if isinstance(result, Expression) and isinstance(size, Expression):
                result = either(result, size)
            elif size != 1 and (result == 1 or isinstance(size, int)):
                result = size
        return result

    known[dim] = sum(
        coefficient * product(value(atom) for atom, power in monomial for _ in range(power))
        for monomial, coefficient in dim._terms.items()
    )
    return known[dim]


def names_in(dim: Dim) -> frozenset[str]:
    return frozenset() if isinstance(dim, int) else dim.names


class Sizes:
    """A value for each named size, and so for every dimension."""

    def __init__(self, values: Mapping[str, int]) -> None:
        self.values = values
        self._known: dict[Expression, Dim] = {}

    def __getitem__(self, dim: Dim) -> int:
        size = dim if isinstance(dim, int) else substitute(dim, self.values, self._known)
        assert isinstance(size, int)
        return size

    def shape(self, shape: Iterable[Dim]) -> tuple[int, ...]:
        return tuple([self[dim] for dim in shape])


def _terms_of(dim: Dim) -> Mapping[_Monomial, int]:
    return dim._terms if isinstance(dim, Expression) else {_ONE: operator.index(dim)}


def _from_terms(terms: Mapping[_Monomial, int]) -> Dim:
    kept = {monomial: c for monomial, c in terms.items() if c != 0}
    return _interned(frozenset(kept.items())) if kept.keys() - {_ONE} else kept.get(_ONE, 0)


def _from_atom(atom: _Atom) -> Expression:
    return _interned(frozenset({(frozenset({(atom, 1)}), 1)}))


@functools.lru_cache(maxsize=65536)
def _interned(terms: frozenset[tuple[_Monomial, int]]) -> Expression:
    """Equal expressions are mostly one object, which ends their comparison at once."""
    return Expression(dict(terms))


def _parts_of(atom: _Quotient | _Broadcast | _Choice) -> tuple[Dim, ...]:
    if isinstance(atom, _Choice):
        return atom.test, atom.if_negative, atom.otherwise
    return tuple(atom.sizes) if isinstance(atom, _Broadcast) else (atom.numerator, atom.divisor)


def _names_of(atom: _Atom) -> Iterable[str]:
    if isinstance(atom, (str, _Signed)):
        return [str(atom)]
    return [name for part in _parts_of(atom) for name in names_in(part)]


def _atom_never_negative(atom: _Atom) -> bool:
    if isinstance(atom, _Choice):
        test, low, high = _parts_of(atom)
        return (never_negative(low) or never_negative(low + test + 1)) and (
            never_negative(high) or never_negative(high - test)
        )
    if isinstance(atom, _Quotient):
        return all(map(never_negative, _parts_of(atom)))
    return not isinstance(atom, _Signed)


def _describe(terms: Mapping[_Monomial, int]) -> str:
    def text(monomial: _Monomial, coefficient: int) -> str:
        factors = sorted(str(atom) for atom, power in monomial for _ in range(power))
        return "*".join(factors if coefficient == 1 and factors else [str(coefficient), *factors])

    ordered = sorted((not monomial, text(monomial, c)) for monomial, c in terms.items())
    whole = " + ".join(term for _, term in ordered).replace("+ -", "- ")
    return whole if len(whole) <= _LONGEST_TEXT else f"{whole[:_LONGEST_TEXT]}..."


def _sole_atom(terms: Mapping[_Monomial, int]) -> _Atom | None:
    match list(terms.items()):
        case [(monomial, 1)] if len(monomial) == 1:
            [(atom, power)] = monomial
            return atom if power == 1 else None
    return None


def _bracketed(dim: Dim) -> str:
    return str(dim) if isinstance(dim, int) or dim.name else f"({dim})"


def _divide(numerator: Dim, divisor: Dim) -> Dim:
    if isinstance(divisor, Expression):
        return _divide_by_expression(numerator, divisor)
    if operator.index(divisor) == 0:
        return 0
    if isinstance(numerator, int):
        return numerator // divisor
    if divisor < 0:
        return _divide(-numerator, -divisor)

    # Whole multiples of the divisor move outside, and common factors cancel.
    whole = _from_terms({monomial: c // divisor for monomial, c in numerator._terms.items()})
    rest = {monomial: c % divisor for monomial, c in numerator._terms.items() if c % divisor}
    constant = rest.pop(_ONE, 0)
    if not rest:
        return whole
    common = math.gcd(divisor, *rest.values())
    rest = {monomial: c // common for monomial, c in rest.items()}
    constant, divisor = constant // common, divisor // common

    inner = _sole_atom(rest)
    if isinstance(inner, _Quotient) and isinstance(inner.divisor, int):
        return whole + _divide(inner.numerator + constant * inner.divisor, inner.divisor * divisor)
    return whole + _from_atom(_Quotient(_from_terms(rest) + constant, divisor))


def _divide_by_expression(numerator: Dim, divisor: Expression) -> Dim:
    """Long division, which either comes out even or is left as it stands."""
    atoms = {atom for dim in (numerator, divisor) for m in _terms_of(dim) for atom, _ in m}
    ranked = sorted(atoms, key=str)

    def leading(dim: Dim) -> tuple[list[int], int]:
        return max(([dict(m).get(a, 0) for a in ranked], c) for m, c in _terms_of(dim).items())

    divisor_powers, divisor_coefficient = leading(divisor)
    quotient: Dim = 0
    rest = numerator
    while rest != 0:
        powers, coefficient = leading(rest)
        left = [a - b for a, b in zip(powers, divisor_powers, strict=True)]
        if min(left) < 0 or coefficient % divisor_coefficient:
            return _from_atom(_Quotient(numerator, divisor))
        monomial = frozenset((a, power) for a, power in zip(ranked, left, strict=True) if power)
        term = _from_terms({monomial: coefficient // divisor_coefficient})
        quotient, rest = quotient + term, rest - term * divisor
    return quotient
