"""A model with state, and the contexts that own that state."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from tilework.errors import InputError, UnsupportedError, concerning, expected_one_of
from tilework.graph.dtypes import BOOL, Array, real_array
from tilework.graph.state import State
from tilework.graph.tensor import TensorInfo
from tilework.runtime import reports
from tilework.runtime.inputs import as_plain_array
from tilework.runtime.model import Model, optional_inputs_of


class StatefulModel(Model):
    """It shows the inputs and outputs that are no state, and runs only in a context."""

    def __init__(self, inner: Model, state: State, returned: tuple[str, ...]) -> None:
        vars(self).update(vars(inner))
        self._inner, self._state = inner, state
        pasts = {pair.past.name for pair in state.pairs}
        self._inputs = {name: x for name, x in inner.inputs.items() if name not in pasts}
        self._outputs = {name: inner.outputs[name] for name in returned}

    def __reduce__(self) -> tuple[Any, ...]:
        return StatefulModel, (self._inner, self._state, tuple(self._outputs))

    def context(self) -> Context:
        return Context(self)

    def _serve(self, *_: object) -> NoReturn:
        raise InputError("the model has state, so it runs in a context: model.context().run(...)")

    def __call__(self, /, *by_position: ArrayLike, **by_name: ArrayLike) -> NoReturn:
        self._serve()


class _Held(NamedTuple):
    """All that a context keeps between runs. It is replaced whole, once a run has succeeded."""

    arrays: Mapping[str, Array] = MappingProxyType({})  # By input. None before the first run.
    length: int = 0
    batch: int | None = None
    visible: Array | None = None  # The attention mask so far, unless it is all ones.


class Context:
    """The state of one conversation or stream. One thread may use it at a time."""

    def __init__(self, model: StatefulModel) -> None:
        self._model, self._state = model, model._state
        self._held, self._lock = _Held(), threading.Lock()
        self._known = {*model.inputs, *model._pruned_inputs, *optional_inputs_of(model)}
        self._required = model.inputs.keys() - self._state.filled

    def __repr__(self) -> str:
        return f"Context({self._model!r}, length={self.length})"

    def __reduce__(self) -> NoReturn:
        raise UnsupportedError("a context cannot be pickled, but its model can")

    @property
    def length(self) -> int:
        """How many positions the state holds. It stays 0 if no part of the state grows."""
        return self._held.length

    def run(
        self, inputs: Mapping[str, ArrayLike], timeout: float | None = None
    ) -> dict[str, Array]:
        """As `Model.run`, and advances the state. A run that fails leaves it as it was."""
        with self._alone():
            feed, held = self._prepared(inputs)
            results = self._model._inner.run(feed, timeout)
            arrays, length = dict(held.arrays), held.length
            for past, present, _, axis in self._state.pairs:
                array = results[present]
                # An exporter's way to say that a decoder's cross attention keeps its past.
                if not (self._state.branch and self._held.arrays and array.size == 0):
                    arrays[past.name] = array.copy() if present in self._model.outputs else array
                if axis is not None and self._state.tokens is None:
                    length = max(length, array.shape[axis])
            outputs = {name: results[name] for name in self._model.outputs}
            self._held = held._replace(arrays=arrays, length=length)
            return outputs

    def profile(self, inputs: Mapping[str, ArrayLike], runs: int = 10) -> reports.Profile:
        """As `Model.profile`, of the next run. The state stays as it is."""
        with self._alone():
            return self._model._inner.profile(self._prepared(inputs)[0], runs)

    def truncate(self, length: int) -> None:
        """Keeps the first `length` positions."""
        with self._alone():
            held = self._held
            if isinstance(length, bool) or not isinstance(length, (int, np.integer)):
                raise InputError(f"expected an integer for the length, got {length!r}")
            if not 0 <= length <= held.length:
                raise InputError(f"expected a length from 0 to {held.length}, got {length}")
            if length == 0:
                self._held = _Held()
            elif length < held.length:
                self._held = self._truncated(held, int(length))

    def reset(self) -> None:
        """Makes it as good as new, and frees its memory."""
        self.truncate(0)

    def _alone(self) -> threading.Lock:
        if self._lock.locked():
            raise InputError("the context is in use; give each thread a context of its own")
        return self._lock

    def _truncated(self, held: _Held, length: int) -> _Held:
        arrays = dict(held.arrays)
        for past, _, _, axis in self._state.pairs:
            if ".encoder." in past.name:
                continue
            if axis is None or arrays[past.name].shape[axis] != held.length:
                raise InputError(
                    f"cannot truncate the state {past.name!r}, which does not hold each position"
                )
            arrays[past.name] = arrays[past.name][(slice(None),) * axis + (slice(length),)]
        visible = None if held.visible is None else held.visible[:, :length]
        return _Held(arrays, length, held.batch, visible)

    def _prepared(self, inputs: Mapping[str, ArrayLike]) -> tuple[dict[str, Any], _Held]:
        """All that the run takes, and what is to be held after it, but for the run's results."""
        self._check_names(inputs)
        state, held, feed = self._state, self._held, dict(inputs)
        if state.branch:
            given = feed.setdefault(
                state.branch.name, np.full(_ones(state.branch), bool(held.arrays))
            )
            if as_plain_array(given, state.branch).any() != bool(held.arrays):
                raise InputError(
                    f"input {state.branch.name!r} must tell whether the context has a past; "
                    "leave it out, and call reset() to start again"
                )
        if state.tokens:
            held = self._with_positions(feed, state.tokens, held)
        if not held.arrays:
            held = held._replace(arrays=self._zeros(feed))
        feed.update(held.arrays)
        return feed, held

    def _check_names(self, inputs: Mapping[str, ArrayLike]) -> None:
        declared = self._model.inputs
        if not isinstance(inputs, Mapping):
            raise InputError(
                f"expected a mapping from the names {list(declared)} to arrays, "
                f"got {type(inputs).__name__}"
            )
        for name in inputs.keys() - self._known:
            if any(name == pair.past.name for pair in self._state.pairs):
                raise InputError(f"input {name!r} is state, which the context holds; leave it out")
            raise InputError(expected_one_of("input", name, declared))
        for name in self._required - inputs.keys():
            info = declared[name]
            raise InputError(f"input {name!r} is missing; expected {info.dtype} {info.shape}")

    def _zeros(self, feed: Mapping[str, Any]) -> dict[str, Array]:
        def size_of(name: str, axis: int) -> int:
            return _shape(feed, self._model._inner.inputs[name])[axis]

        return {
            past.name: np.zeros(
                [n if isinstance(n, int) else size_of(*n) for n in start], past.dtype
            )
            for past, _, start, _ in self._state.pairs
        }

    def _with_positions(self, feed: dict[str, Any], tokens: str, held: _Held) -> _Held:
        """Fills in what a decoder's caller has left out."""
        state, past = self._state, held.length
        batch, count = _shape(feed, self._model.inputs[tokens])[:2]
        if held.batch not in (None, batch):
            raise InputError(
                f"input {tokens!r}: expected a batch of {held.batch}, as in the context's first "
                f"run, got {batch}; call reset() to change it"
            )
        total, visible = past + count, held.visible
        if state.mask and state.mask.name in feed:
            mask = as_plain_array(feed[state.mask.name], state.mask)
            if mask.shape != (batch, total):
                raise InputError(
                    f"input {state.mask.name!r}: expected shape {(batch, total)}, for {past} past "
                    f"positions and {count} new ones, got {mask.shape}"
                )
            visible = None if (mask == 1).all() else mask.copy()
        elif state.mask:
            feed[state.mask.name] = mask = np.ones((batch, total), state.mask.dtype)
            if visible is not None:
                mask[:, :past], visible = visible, mask
        for info in (state.positions, state.cache_positions):
            if info and info.name not in feed:
                positions = np.arange(past, total, dtype=info.dtype)
                if len(info.shape) == 2 and visible is not None:
                    positions = np.maximum(visible.astype(BOOL).cumsum(1)[:, past:] - 1, 0)
                elif len(info.shape) == 2:
                    positions = positions[None].repeat(1 if info.shape[0] == 1 else batch, 0)
                feed[info.name] = positions.astype(info.dtype, copy=False)
        return _Held(held.arrays, total, batch, visible)


def _ones(info: TensorInfo) -> tuple[int, ...]:
    return (1,) * len(info.shape)


def _shape(feed: Mapping[str, Any], info: TensorInfo) -> tuple[int, ...]:
    value = feed[info.name]
    if type(value) is not np.ndarray:
        with concerning(f"input {info.name!r}"):
            value = real_array(value, InputError)
    if value.ndim != len(info.shape):
        raise InputError(f"input {info.name!r}: expected shape {info.shape}, got {value.shape}")
    return tuple(value.shape)
