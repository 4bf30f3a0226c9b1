"""Weights that are made from others without loading them, and that can give those back.

A model holds only what it multiplies by. A variant imports the file again, and so needs the
sources: it gets them restored, and deriving from those gives the model's own weights once more.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np

from tilework.graph.block_weights import Blocks, BlockWeights
from tilework.graph.dtypes import Array
from tilework.graph.weights import (
    Lazy,
    LazyRows,
    ReadRows,
    read,
    row_ranges,
    row_reader,
    stored_type,
)

_Rows = TypeVar("_Rows", Array, Blocks)

# A matrix is transposed in slabs of columns, each of which takes a pass over all its rows.
_MOST_SLABS = 8
_LEAST_SLAB = 2**22  # Elements.


class Derivation(ABC):
    """Subclasses are frozen dataclasses."""

    @abstractmethod
    def make(self, *sources: Lazy) -> Lazy: ...

    @abstractmethod
    def restore(self, made: Lazy, port: int) -> Lazy:
        """That source, as exactly as it is held."""

    def restores(self, port: int) -> bool:
        return True


class Link(NamedTuple):
    """From derived weights to one of their sources."""

    how: Derivation
    port: int


_SOURCES: WeakKeyDictionary[Lazy, tuple[Derivation, Sequence[Lazy]]] = WeakKeyDictionary()
_DERIVED: WeakKeyDictionary[Lazy, WeakValueDictionary[Hashable, Lazy]] = WeakKeyDictionary()
_RESTORED_FROM: WeakKeyDictionary[Lazy, tuple[Lazy, Link]] = WeakKeyDictionary()


def derived(how: Derivation, *sources: Lazy) -> Lazy:
    """All who ask for the same get one accessor."""
    known, key = _DERIVED.setdefault(sources[0], WeakValueDictionary()), (how, *map(id, sources))
    made, _ = _RESTORED_FROM.get(sources[0], (None, None))
    if made and all(_is_in(made, Link(how, port), x) for port, x in enumerate(sources)):
        return made
    if not (made := known.get(key)):
        made = known[key] = how.make(*sources)
        _SOURCES[made] = how, sources
    return made


def _is_in(made: Lazy, link: Link, source: Lazy) -> bool:
    if source in _RESTORED_FROM:
        return _RESTORED_FROM[source] == (made, link)
    how, port = link
    return how.restores(port) and np.array_equal(read(source), read(how.restore(made, port)))


def restored(made: Lazy, link: Link) -> Lazy:
    source = link.how.restore(made, link.port)
    _RESTORED_FROM[source] = made, link
    return source


def sources_of(made: Lazy) -> Iterator[tuple[Lazy, Link]]:
    if made in _SOURCES:
        how, sources = _SOURCES[made]
        yield from ((x, Link(how, port)) for port, x in enumerate(sources))


@dataclass(frozen=True)
class OneWay(Derivation):
    """Any function of the sources. It only records that they are in use."""

    function: Callable[..., Lazy]

    def make(self, *sources: Lazy) -> Lazy:
        return self.function(*sources)

    def restores(self, port: int) -> bool:
        return False

    def restore(self, made: Lazy, port: int) -> Lazy:
        raise NotImplementedError("it has no inverse")


@dataclass(frozen=True)
class Joined(Derivation):
    """The rows of several matrices, which `can_join`."""

    sizes: tuple[int, ...]  # How many each has.
    runs: tuple[range, ...] = ()  # Of the stacked rows, each once, if they are to be reordered.

    def make(self, *sources: Lazy) -> Lazy:
        return _picked(sources, self._order)

    def restore(self, made: Lazy, port: int) -> Lazy:
        start = sum(self.sizes[:port])
        return _picked([made], lambda: np.argsort(self._order())[start:][: self.sizes[port]])

    def _order(self) -> Array:
        runs = self.runs or [range(sum(self.sizes))]
        return np.concatenate([np.arange(run.start, run.stop, run.step) for run in runs])


def can_join(parts: Sequence[Lazy]) -> bool:
    kinds = {
        (x.shape[1:], x.dtype, x.scheme if isinstance(x, BlockWeights) else stored_type(x).name)
        for x in parts
    }
    return len(kinds) == 1 and len(parts[0].shape) == 2


def _picked(parts: Sequence[Lazy], order: Callable[[], Array]) -> Lazy:
    """Those of the parts' stacked rows."""
    first, ends = parts[0], np.cumsum([x.shape[0] for x in parts])
    shape = len(order()), first.shape[1]

    def reader(
        readers: Sequence[Callable[[int, int], _Rows]],
        at: Callable[[_Rows, Array], _Rows],
        stacked: Callable[[list[_Rows]], _Rows],
    ) -> Callable[[int, int], _Rows]:
        rows = order()

        def read_rows(start: int, stop: int) -> _Rows:
            wanted, pieces = np.sort(rows[start:stop]), []
            groups = np.split(wanted, np.searchsorted(wanted, ends[:-1]))
            for part, base, own in zip(readers, (0, *ends), groups, strict=False):
                if len(own):
                    span = part(int(own[0] - base), int(own[-1] - base + 1))
                    pieces.append(at(span, own - own[0]))
            return at(stacked(pieces), np.searchsorted(wanted, rows[start:stop]))

        return read_rows

    if blocks := [x for x in parts if isinstance(x, BlockWeights)]:
        return BlockWeights(
            shape,
            first.dtype,
            blocks[0].scheme,
            lambda: reader([x.open_blocks() for x in blocks], Blocks.at, Blocks.stacked),
        )
    return LazyRows(
        shape,
        first.dtype,
        lambda: reader(list(map(row_reader, parts)), lambda x, rows: x[rows], np.concatenate),
        stored_type(first),
    )


@dataclass(frozen=True)
class Transposed(Derivation):
    perm: tuple[int, ...] = (1, 0)

    def make(self, *sources: Lazy) -> Lazy:
        [data] = sources
        shape = [data.shape[axis] for axis in self.perm]
        if self.perm != (1, 0):
            return Lazy(shape, data.dtype, lambda: read(data).transpose(self.perm))
        return LazyRows(shape, data.dtype, partial(_open_columns, data), stored_type(data))

    def restore(self, made: Lazy, port: int) -> Lazy:
        return Transposed(tuple(np.argsort(self.perm).tolist())).make(made)


def _open_columns(data: Lazy) -> ReadRows:
    rows, (height, width) = row_reader(data), data.shape
    slab_width = max(_LEAST_SLAB // max(height, 1), width // _MOST_SLABS)
    held, slab = range(0), np.empty((height, 0), stored_type(data))

    def read_columns(start: int, stop: int) -> Array:
        nonlocal held, slab
        if start < held.start or stop > held.stop:
            held = range(start, min(stop + slab_width, width))
            slab = np.empty((height, len(held)), slab.dtype)
            for first, last in row_ranges(data.shape):
                slab[first:last] = rows(first, last)[:, held.start : held.stop]
        return slab[:, start - held.start : stop - held.start].T

    return read_columns
