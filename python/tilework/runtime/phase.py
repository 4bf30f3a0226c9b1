"""Brings a context's state and a caller's inputs into the form that a compiled phase takes."""

from __future__ import annotations

import math
import mmap
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from tilework.errors import DeviceError
from tilework.graph import nodes
from tilework.graph.dims import Sizes, names_in
from tilework.graph.dtypes import INT64, UINT8, Array
from tilework.graph.state import CROSS, PADDED, PAST, Phase, State
from tilework.runtime.inputs import as_plain_array, checked_sizes, sizes_in
from tilework.runtime.pipeline import Pipeline
from tilework.runtime.reports import StepRow

_PAGE = nodes.CachedAttention.PAGE


class Lengths(NamedTuple):
    batch: int
    past: int
    total: int  # After the run.
    cross: int  # Of cross attention's keys, if that is known before the run.
    visible: Array | None  # The attention mask, unless it is all ones.


class PhaseRunner:
    def __init__(self, state: State, phase: Phase, pipeline: Pipeline) -> None:
        self._state, self._phase, self.pipeline = state, phase, pipeline
        self._inputs, self.outputs = [x.name for x in pipeline.first.inputs], pipeline.outputs
        self._own = [cache.name for cache in phase.caches if not cache.is_cross]
        self._cached = {name for cache in phase.caches for name in cache.pasts}
        self.fed_back = [pair for pair in state.pairs if pair.past.name not in self._cached]
        made = {PAST, CROSS, PADDED, *phase.numbers, *self._cached}
        made.update(x.name for x in (*phase.caches, state.mask, state.branch) if x)
        self._fed = [x for x in pipeline.first.inputs if x.name not in made]
        kept = {*state.filled, *(pair.past.name for pair in state.pairs)}
        self.required = [x.name for x in self._fed if x.name not in kept]
        sizes = (*phase.numbers.values(), *(n for c in phase.checked for n in (c.left, c.right)))
        self._needs_sizes = any(names_in(size) - {PAST} for size in sizes)

    def rows(self) -> Iterator[StepRow]:
        phase = self._phase
        note = phase.replanned and f"each step is planned anew: {phase.replanned}"
        for cache in phase.caches:
            storage = cache.storage.name
            yield StepRow(cache.pasts, "state", "cpu", "cache", storage, storage, 0, note)
        for past in (pair.past for pair in self.fed_back):
            note, storage = f"not a cache: {phase.notes[past.name]}", past.dtype.name
            yield StepRow((past.name,), "state", "cpu", "array", storage, storage, 0, note)

    def prepare(
        self, inputs: Mapping[str, Any], held: dict[str, Array], lengths: Lengths, is_first: bool
    ) -> tuple[tuple[Any, ...], dict[str, Array], int]:
        """The run's arrays, those to hold after it, and the length of cross attention's keys."""
        state, phase, (batch, past, total, cross, visible) = self._state, self._phase, lengths
        needs_sizes = self._needs_sizes or (is_first and phase.caches)
        named = self._named_sizes({**held, **inputs}) if needs_sizes else {}
        named[PAST] = past
        if is_first and phase.cross_length is not None:
            cross = Sizes(named | {CROSS: cross})[phase.cross_length]
        named[CROSS] = cross
        sizes = checked_sizes(named, phase.checked)
        if is_first:
            held = {**held, **self._new_caches(sizes, total, cross)}
        elif self._own and not total <= len(held[self._own[0]]) == len(held[self._own[-1]]):
            self._grow(held, past, total)
        feed = {**held, **inputs}

        if state.branch:
            feed[state.branch.name] = np.full((1,) * len(state.branch.shape), not is_first)
        if state.mask and state.mask.name in self._inputs:
            width = len(held[self._own[0]]) if phase.pads_mask else total
            mask = feed[state.mask.name] = np.zeros((batch, width), state.mask.dtype)
            mask[:, :total] = 1 if visible is None else visible
        for name, size in phase.numbers.items():
            feed[name] = np.array(past if size == PAST else sizes[size], INT64)
        for name, size in ((PAST, past), (CROSS, cross), (PADDED, int(visible is not None))):
            feed[name] = np.empty((size, 0), UINT8)
        arrays = tuple(map(feed.__getitem__, self._inputs))
        return arrays, self._without_cached(held) if is_first else held, cross

    def _named_sizes(self, inputs: Mapping[str, Any]) -> dict[str, int]:
        shapes = [as_plain_array(inputs[x.name], x).shape for x in self._fed]
        return sizes_in(self._fed, shapes)

    def _new_caches(self, sizes: Sizes, total: int, cross: int) -> dict[str, Array]:
        capacities = _capacity(total), max(-(-cross // _PAGE), 1) * _PAGE
        return {
            cache.name: _pages((capacities[cache.is_cross], *sizes.shape(cache.shape)))
            for cache in self._phase.caches
        }

    def _grow(self, held: dict[str, Array], past: int, total: int) -> None:
        """One cache after the other, so that only one is ever held twice. It is the same state
        with more room, so a failure undoes nothing."""
        used = -(-past // _PAGE) * _PAGE
        capacity = max(_capacity(total), len(held[self._own[0]]))
        for name in self._own:
            if len(held[name]) < capacity:
                larger = _pages((capacity, *held[name].shape[1:]))
                larger[:used] = held[name][:used]
                held[name] = larger

    def _without_cached(self, held: Mapping[str, Array]) -> dict[str, Array]:
        """Such a past stays with its other sizes, but no positions."""
        kept = dict(held)
        for past, _, _, axis, _ in self._state.pairs:
            if past.name in self._cached:
                kept[past.name] = kept[past.name].take([], axis)
        return kept


def _capacity(length: int) -> int:
    return max(_PAGE, 1 << (length - 1).bit_length())


def _pages(shape: tuple[int, ...]) -> Array:
    """Memory that is aligned, and costs nothing until it is written."""
    count = math.prod(shape)
    try:
        memory = mmap.mmap(-1, max(count, 1), flags=mmap.MAP_PRIVATE)
    except OSError as error:
        raise DeviceError(f"not enough memory for a cache of {count} bytes") from error
    return np.frombuffer(memory, UINT8, count).reshape(shape)
