"""Dimensions: integers, or expressions over the named sizes of the inputs.

An expression is a polynomial in canonical form, so two that are equal compare equal in all the
cases that networks produce: `(h + 1) // 2` is the same whether a pool or a convolution made it.
Skip connections make expressions share their parts many times over, and chains of layers nest them
deeply, so nothing here may walk one as a tree or by recursion. A polynomial that grows too large
becomes an atom of its own, which bounds the cost of every operation.
"""

from __future__ import annotations

import functools
import math
import operator
import weakref
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias, TypeVar, cast

_T = TypeVar("_T")
_Result = TypeVar("_Result", bound="Dim")


@dataclass(frozen=True)
class _Quotient:
    """A floor division that does not come out even. Division by zero gives zero."""

    numerator: Dim
    divisor: Dim

    def of(self, replaced: _Replaced) -> Dim:
        return _divide(replaced(self.numerator), replaced(self.divisor))

    def __str__(self) -> str:
        return f"({_bracketed(self.numerator)} // {_bracketed(self.divisor)})"


@dataclass(frozen=True)
class _Broadcast:
    """Whichever of the sizes is not 1."""

    sizes: frozenset[Expression]

    def of(self, replaced: _Replaced) -> Dim:
        result: Dim = 1
        for size in map(replaced, self.sizes):
            if isinstance(result, Expression) and isinstance(size, Expression):
                result = either(result, size)
            elif size != 1 and (result == 1 or isinstance(size, int)):
                result = size
        return result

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

    def of(self, replaced: _Replaced) -> Dim:
        return choose(replaced(self.test), replaced(self.if_negative), replaced(self.otherwise))

    @property
    def is_least(self) -> bool:
        return self.test == self.if_negative - self.otherwise

    def __str__(self) -> str:
        if self.is_least or self.test == self.otherwise - self.if_negative:
            return f"{'min' if self.is_least else 'max'}({self.if_negative}, {self.otherwise})"
        return f"({self.if_negative} if {self.test} < 0 else {self.otherwise})"


@dataclass(frozen=True)
class _Opaque:
    """A polynomial that is too large to be multiplied out any further."""

    whole: Expression

    def of(self, replaced: _Replaced) -> Dim:
        return replaced(self.whole)

    def __str__(self) -> str:
        return f"({self.whole})"


_Atom: TypeAlias = str | _Signed | _Quotient | _Broadcast | _Choice | _Opaque
_Replaced: TypeAlias = Callable[["Dim"], "Dim"]  # What has become of an atom's parts.
_Monomial: TypeAlias = frozenset[tuple[_Atom, int]]  # Atoms and their powers.
_Terms: TypeAlias = frozenset[tuple[_Monomial, int]]  # Monomials and their coefficients.
_ONE: _Monomial = frozenset()
_LONGEST_TEXT = 120
_MOST_TERMS = 32
_MOST_FACTORS = 32
_HUGE = 2**256  # Values stop here, far beyond any size. Repeated squaring would fill the memory.


class Undecided(int):
    """A comparison of sizes that only a run can settle. Its truth is that of the sizes' forms,
    which is what shape rules ask, so it must not pass for a value in the graph."""


_NOT_ALWAYS_EQUAL, _MAY_DIFFER = cast(bool, Undecided(False)), cast(bool, Undecided(True))


class Expression:
    """A dynamic dimension. It supports `+ - * //`, and a bare name equals that name."""

    __slots__ = (
        *("__weakref__", "_hash", "_names", "_parts", "_terms", "_text"),
        *("degree", "never_negative"),
    )

    def __init__(self, terms: Mapping[_Monomial, int]) -> None:
        self._terms = dict(terms)
        self._hash = hash(self.name or frozenset(terms.items()))
        self._text = self.name or _describe(terms)
        atoms = {atom for monomial in terms for atom, _ in monomial}
        self._parts = [x for atom in atoms for x in _parts_of(atom) if isinstance(x, Expression)]
        self._names = [_names_of(atom) for atom in atoms]
        # How many named sizes it multiplies together, at most.
        self.degree: int = min(
            max(sum(_degree_of(atom) * power for atom, power in m) for m in terms), _HUGE
        )
        # As far as its form shows.
        self.never_negative: bool = all(c > 0 for c in terms.values()) and all(
            map(_atom_never_negative, atoms)
        )

    @property
    def names(self) -> frozenset[str]:
        return self._names[0] if len(self._names) == 1 else frozenset().union(*self._names)

    @property
    def terms(self) -> _Terms:
        return frozenset(self._terms.items())

    def __reduce__(self) -> tuple[object, ...]:
        return _unpickled, (self._terms,)  # Hashes of strings differ between processes.

    @property
    def name(self) -> str | None:
        """The name, if the expression is nothing more."""
        atom = _sole_atom(self._terms)
        return atom if isinstance(atom, str) else None

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Expression):
            same = self is other or (self._hash == other._hash and self._terms == other._terms)
            return same or _NOT_ALWAYS_EQUAL
        if isinstance(other, (int, float)) or hasattr(other, "__index__"):
            return _NOT_ALWAYS_EQUAL
        return other == self.name if isinstance(other, str) else NotImplemented

    def __ne__(self, other: object) -> bool:
        equal = self.__eq__(other)
        if equal is NotImplemented:
            return NotImplemented
        return _MAY_DIFFER if equal is _NOT_ALWAYS_EQUAL else not equal

    def __add__(self, other: Dim) -> Dim:
        return _sum(self, _as_dim(other))

    def __mul__(self, other: Dim) -> Dim:
        return _product(self, _as_dim(other))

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


def matching_runs(x: Shape, y: Shape) -> list[tuple[range, range]]:
    """Cuts the axes of both into runs, pair by pair of the same number of elements."""

    def prefixes(shape: Shape) -> dict[Dim, int]:
        elements: Dim = 1
        lengths: dict[Dim, int] = {}
        for length, size in enumerate(shape, 1):
            elements *= size
            lengths[elements] = length
        return lengths

    old, new = prefixes(x), prefixes(y)
    cuts = [(0, 0), *((old[n], new[n]) for n in old if n in new), (len(x), len(y))]
    return [(range(a[0], b[0]), range(a[1], b[1])) for a, b in pairwise(cuts)]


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
            if isinstance(limit, int) and limit > 0:
                return other
        if isinstance(atom, _Broadcast) and len(atom.sizes) < _MOST_TERMS:
            sizes |= atom.sizes
        else:
            sizes.add(size)
    return a if a == b else _from_atom(_Broadcast(frozenset(sizes)))


class Substitution(dict[Dim, _Result]):
    """What each dimension becomes, given a value for each name. `named` may gain names."""

    def __init__(self, named: Mapping[str, _Result]) -> None:
        self.named = dict(named)

    def __missing__(self, dim: Dim) -> _Result:
        if isinstance(dim, int):
            self[dim] = cast(_Result, dim)
        elif all(map(self.__contains__, dim._parts)):
            self[dim] = self._from_parts(dim)
        else:
            for expression in parts_first([dim], self):
                self[expression] = self._from_parts(expression)
        return self[dim]

    def _value_of(self, name: str) -> _Result:
        return self.named[name]

    def _from_parts(self, dim: Expression) -> _Result:
        total: Dim = 0
        for monomial, coefficient in dim._terms.items():
            term: Dim = coefficient
            for atom, power in monomial:
                if isinstance(atom, (str, _Signed)):
                    factor: Dim = self._value_of(str(atom))
                else:
                    factor = atom.of(self.__getitem__)
                for _ in range(power):
                    term *= factor
            total += term
        return cast(_Result, max(-_HUGE, min(total, _HUGE)) if isinstance(total, int) else total)

    def shape(self, shape: Iterable[Dim]) -> tuple[_Result, ...]:
        return tuple(map(self.__getitem__, shape))


class Replacing(Substitution[Dim]):
    """Other names stay as they are."""

    def _value_of(self, name: str) -> Dim:
        return self.named[name] if name in self.named else symbol(name)


class Sizes(Substitution[int]):
    """A number for each named size, and so for every dimension."""


def parts_first(dims: Iterable[Dim], done: Container[Dim] = ()) -> list[Expression]:
    """The expressions and all that they are made of, each after its parts, less those done."""
    ordered: dict[Expression, None] = {}
    waiting = [dim for dim in dims if isinstance(dim, Expression)]
    while waiting:
        if missing := [x for x in waiting[-1]._parts if x not in ordered and x not in done]:
            waiting += missing
        else:
            ordered[waiting.pop()] = None
    return list(ordered)


def computed(dim: Expression, part: Callable[[Dim | str], _T], apply: Callable[..., _T]) -> _T:
    """In another algebra. `part` gives a name or a size that it is made of, and `apply` takes
    "add", "multiply", "floor_divide", "broadcast" or "choose", and the operands."""

    def folded(function: str, operands: Iterable[_T]) -> _T:
        return functools.reduce(functools.partial(apply, function), operands)

    def of_atom(atom: _Atom) -> _T:
        if isinstance(atom, (str, _Signed)):
            return part(str(atom))
        if isinstance(atom, _Opaque):
            return part(atom.whole)
        if isinstance(atom, _Choice):
            return apply("choose", *map(part, (atom.test, atom.if_negative, atom.otherwise)))
        if isinstance(atom, _Quotient):
            return apply("floor_divide", part(atom.numerator), part(atom.divisor))
        return folded("broadcast", map(part, sorted(atom.sizes, key=str)))

    def of_term(monomial: _Monomial, coefficient: int) -> _T:
        factors = [of_atom(atom) for atom, power in sorted(monomial, key=str) for _ in range(power)]
        return folded("multiply", factors + [part(coefficient)] * (coefficient != 1 or not factors))

    return folded("add", (of_term(*term) for term in dim._terms.items()))


def names_in(dim: Dim) -> frozenset[str]:
    return frozenset() if isinstance(dim, int) else dim.names


def _as_dim(value: Dim) -> Dim:
    return value if isinstance(value, Expression) else operator.index(value)


def _terms_of(dim: Dim) -> Mapping[_Monomial, int]:
    return dim._terms if isinstance(dim, Expression) else {_ONE: operator.index(dim)}


# Every layer of a network repeats the arithmetic of the one before.
_remembered = functools.lru_cache(maxsize=1024, typed=True)


@_remembered
def _sum(a: Expression, b: Dim) -> Dim:
    terms = Counter(a._terms)
    terms.update(_terms_of(b))
    return _from_terms(terms)


@_remembered
def _product(a: Expression, b: Dim) -> Dim:
    if isinstance(b, Expression) and len(a._terms) * len(b._terms) > 2 * _MOST_TERMS:
        return _from_atom(_Opaque(a)) * _from_atom(_Opaque(b))
    terms: Counter[_Monomial] = Counter()
    for left, x in a._terms.items():
        for right, y in _terms_of(b).items():
            terms[_times(left, right)] += x * y
    return _from_terms(terms)


def _times(a: _Monomial, b: _Monomial) -> _Monomial:
    return frozenset((Counter(dict(a)) + Counter(dict(b))).items()) if a and b else a or b


def _from_terms(terms: Mapping[_Monomial, int]) -> Dim:
    kept = {monomial: c for monomial, c in terms.items() if c != 0}
    if not kept.keys() - {_ONE}:
        return kept.get(_ONE, 0)
    whole = _interned(frozenset(kept.items()))
    factors = max(sum(power for _, power in monomial) for monomial in kept)
    too_large = len(kept) > _MOST_TERMS or factors > _MOST_FACTORS
    return _from_atom(_Opaque(whole)) if too_large else whole


def _unpickled(terms: Mapping[_Monomial, int]) -> Expression:
    return _interned(frozenset(terms.items()))


def _from_atom(atom: _Atom) -> Expression:
    return _interned(frozenset({(frozenset({(atom, 1)}), 1)}))


_living: weakref.WeakValueDictionary[_Terms, Expression] = weakref.WeakValueDictionary()


@functools.lru_cache(maxsize=4096)  # It keeps intermediate results alive, as they soon recur.
def _interned(terms: _Terms) -> Expression:
    """Equal expressions are one object, which ends their comparison at once."""
    return _living.get(terms) or _living.setdefault(terms, Expression(dict(terms)))


def _parts_of(atom: _Atom) -> tuple[Dim, ...]:
    if isinstance(atom, (str, _Signed)):
        return ()
    if isinstance(atom, _Choice):
        return atom.test, atom.if_negative, atom.otherwise
    if isinstance(atom, _Opaque):
        return (atom.whole,)
    return tuple(atom.sizes) if isinstance(atom, _Broadcast) else (atom.numerator, atom.divisor)


@functools.lru_cache(maxsize=4096)
def _names_of(atom: _Atom) -> frozenset[str]:
    if isinstance(atom, (str, _Signed)):
        return frozenset([str(atom)])
    return frozenset().union(*map(names_in, _parts_of(atom)))


def _degree_of(atom: _Atom) -> int:
    return max((x.degree for x in _parts_of(atom) if isinstance(x, Expression)), default=1)


def _atom_never_negative(atom: _Atom) -> bool:
    if isinstance(atom, _Choice):
        test, low, high = _parts_of(atom)
        return (never_negative(low) or never_negative(low + test + 1)) and (
            never_negative(high) or never_negative(high - test)
        )
    if isinstance(atom, (_Quotient, _Opaque)):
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


@_remembered
def _divide_by_expression(numerator: Dim, divisor: Expression) -> Dim:
    """Long division, which either comes out even or is left as it stands."""
    atoms = {atom for dim in (numerator, divisor) for m in _terms_of(dim) for atom, _ in m}
    ranked = sorted(atoms, key=str)

    def leading(dim: Dim) -> tuple[list[int], int]:
        return max(([dict(m).get(a, 0) for a in ranked], c) for m, c in _terms_of(dim).items())

    divisor_powers, divisor_coefficient = leading(divisor)
    quotient: Dim = 0
    rest = numerator
    for _ in range(_MOST_TERMS):
        if rest == 0:
            return quotient
        powers, coefficient = leading(rest)
        left = [a - b for a, b in zip(powers, divisor_powers, strict=True)]
        if min(left) < 0 or coefficient % divisor_coefficient:
            break
        monomial = frozenset((a, power) for a, power in zip(ranked, left, strict=True) if power)
        term = _from_terms({monomial: coefficient // divisor_coefficient})
        quotient, rest = quotient + term, rest - term * divisor
    return _from_atom(_Quotient(numerator, divisor))
