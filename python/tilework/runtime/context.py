"""A model with state, and the contexts that own that state."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from tilework.errors import (
    DeviceError,
    InputError,
    UnsupportedError,
    concerning,
    expected_one_of,
)
from tilework.graph import arguments
from tilework.graph.dtypes import BOOL, Array
from tilework.graph.state import InputAxis, Pair, Phase, State
from tilework.runtime import reports
from tilework.runtime.inputs import as_plain_array, sizes_in
from tilework.runtime.model import Model, Signature, limit_of, shapes_of
from tilework.runtime.phase import Lengths, PhaseRunner
from tilework.runtime.pipeline import Pipeline
from tilework.runtime.variants import Variants

_R = TypeVar("_R")


class StatefulModel(Model):
    """It shows the inputs and outputs that are no state, and runs only in a context."""

    def __init__(
        self,
        pipelines: Sequence[Pipeline],
        signature: Signature,
        pickled: Callable[[], tuple[Any, ...]],
        variants: Variants[Model] | None,
        state: State,
        phases: Sequence[Phase],
    ) -> None:
        super().__init__(pipelines[-1], signature, pickled, variants)
        self._state = state
        self._phases = [PhaseRunner(state, *both) for both in zip(phases, pipelines, strict=True)]
        self._devices = {device for pipeline in pipelines for device in pipeline.devices}

    def context(self) -> Context:
        return Context(self)

    def explain(self) -> reports.Explanation:
        """A row for each part of the state comes first."""
        if not self._is_whole:
            return super().explain()
        steps = reports.explain(entry for x in self._phases for entry in x.pipeline.listing())
        return reports.Explanation([*self._phases[-1].rows(), *steps])

    def __call__(self, /, *by_position: ArrayLike, **by_name: ArrayLike) -> NoReturn:
        self._serve()

    def _memory(self, inputs: Mapping[str, Array]) -> int:
        """That of a context's first run."""
        types = {name: info.dtype for name, info in self._inputs.items()}
        ones = {n: np.broadcast_to(np.ones((), types.get(n)), x.shape) for n, x in inputs.items()}
        return Context(self)._serve(ones, lambda phase, arrays, _: phase.pipeline.memory(arrays))

    def _serve(self, *_: object) -> NoReturn:
        raise InputError("the model has state, so it runs in a context: model.context().run(...)")


class _Held(NamedTuple):
    """All that a context keeps between runs. It is replaced whole, once a run has succeeded."""

    arrays: dict[
        str, Array
    ]  # By input, and empty before the first run. A cache may gain room here.
    length: int = 0
    cross_length: int = 0
    batch: int | None = None
    visible: Array | None = None  # The attention mask so far, unless it is all ones.


class Context:
    """The state of one conversation or stream. One thread may use it at a time."""

    def __init__(self, model: StatefulModel) -> None:
        self._model, self._state = model, model._state
        self._held, self._lock = _Held({}), threading.Lock()
        self._known = {*model.inputs, *model._pruned_inputs, *model._optional_inputs}

    def __repr__(self) -> str:
        return f"Context({self._model!r}, length={self.length})"

    def __reduce__(self) -> NoReturn:
        raise UnsupportedError("a context cannot be pickled or copied, but its model can")

    @property
    def length(self) -> int:
        """How many positions the state holds. It stays 0 if no part of the state grows."""
        return self._held.length

    def run(
        self, inputs: Mapping[str, ArrayLike], timeout: float | None = None
    ) -> dict[str, Array]:
        """As `Model.run`, and advances the state. A run that fails leaves it as it was."""
        limit = limit_of(timeout)

        def advance(phase: PhaseRunner, arrays: tuple[Any, ...], held: _Held) -> dict[str, Array]:
            made = phase.pipeline.run(arrays, None, (), limit)
            results = dict(zip(phase.outputs, made, strict=True))
            outputs = {name: results[name] for name in self._model._outputs}
            self._held = self._with_results(held, phase.fed_back, results)
            return outputs

        return self._serve(inputs, advance)

    def profile(self, inputs: Mapping[str, ArrayLike], runs: int = 10) -> reports.Profile:
        """As `Model.profile`, of the next run. The state stays as it is."""
        with concerning("profile"):
            count = arguments.integer(runs, "runs", 1)
            return self._serve(
                inputs,
                lambda phase, arrays, _: reports.profile(phase.pipeline.calls(arrays), count),
            )

    def truncate(self, length: int) -> None:
        """Keeps the first `length` positions."""
        with self._alone():
            held = self._held
            if isinstance(length, bool) or not isinstance(length, (int, np.integer)):
                raise InputError(f"expected an integer for the length, got {length!r}")
            if not 0 <= length <= held.length:
                raise InputError(f"expected a length from 0 to {held.length}, got {length}")
            if length == 0:
                self._held = _Held({})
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
        for past, _, _, axis, is_cross in self._model._phases[-1].fed_back:
            if is_cross:
                continue
            if axis is None or arrays[past.name].shape[axis] != held.length:
                raise InputError(
                    f"cannot truncate the state {past.name!r}, which does not hold each position"
                )
            arrays[past.name] = arrays[past.name][(slice(None),) * axis + (slice(length),)]
        visible = None if held.visible is None else _unless_ones(held.visible[:, :length])
        return held._replace(arrays=arrays, length=length, visible=visible)

    def _with_results(
        self, held: _Held, fed_back: Sequence[Pair], results: Mapping[str, Array]
    ) -> _Held:
        if not fed_back:
            return held
        arrays, length = dict(held.arrays), held.length
        for past, present, _, axis, is_cross in fed_back:
            # An empty result is an exporter's way to say that cross attention keeps its past.
            if present and not (is_cross and self._held.arrays and results[present].size == 0):
                array = results[present]
                arrays[past.name] = array.copy() if present in self._model._outputs else array
                if self._state.count is None and axis is not None and not is_cross:
                    length = max(length, array.shape[axis])
        return held._replace(arrays=arrays, length=length)

    def _serve(
        self,
        inputs: Mapping[str, ArrayLike],
        use: Callable[[PhaseRunner, tuple[Any, ...], _Held], _R],
    ) -> _R:
        """`use` gets the run's arrays, and what is to be held after it, but for its results."""
        model = self._model
        with self._alone():
            before = self._held
            number = -1 if before.arrays else 0
            self._check_names(inputs, model._phases[number], bool(before.arrays))
            feed = dict(inputs)
            held = self._with_positions(feed, before)
            if not before.arrays:
                held = self._started(feed, held)
            lengths = Lengths(
                held.batch or 0, before.length, held.length, held.cross_length, held.visible
            )

            def attempt(variant: Model) -> _R:
                assert isinstance(variant, StatefulModel)
                variant._check_devices()
                phase = variant._phases[number]
                arrays, kept, cross = phase.prepare(feed, held.arrays, lengths, not before.arrays)
                return use(phase, arrays, held._replace(arrays=kept, cross_length=cross))

            try:
                fed = model._optional_inputs.intersection(inputs)
                return model._dispatch(fed, partial(self._shapes, feed, held, lengths), attempt)
            except MemoryError as error:
                raise DeviceError("not enough memory to run the model on these inputs") from error

    def _shapes(
        self, feed: Mapping[str, Any], held: _Held, lengths: Lengths
    ) -> dict[str, tuple[int, ...]]:
        """Those that the graph would be fed if it had no state."""
        shapes, state = shapes_of({**held.arrays, **feed}), self._state
        if state.mask:
            shapes[state.mask.name] = (lengths.batch, lengths.total)
        for past, _, _, axis, is_cross in state.pairs:
            shape = shapes[past.name]
            if axis is not None and not shape[axis]:
                length = lengths.cross if is_cross else lengths.past
                shapes[past.name] = (*shape[:axis], length, *shape[axis + 1 :])
        return shapes

    def _check_names(self, inputs: object, phase: PhaseRunner, has_past: bool) -> None:
        declared, state = self._model.inputs, self._state
        if not isinstance(inputs, Mapping):
            raise InputError(
                f"expected a mapping from the names {list(declared)} to arrays, "
                f"got {type(inputs).__name__}"
            )
        for name in inputs.keys() - self._known | (
            inputs.keys() & state.given if has_past else set()
        ):
            if any(name == pair.past.name for pair in state.pairs):
                raise InputError(f"input {name!r} is state, which the context holds; leave it out")
            raise InputError(expected_one_of("input", name, declared))
        for name in phase.required if has_past else (*phase.required, *state.given):
            if name not in inputs and name in declared:
                info = declared[name]
                raise InputError(f"input {name!r} is missing; expected {info.dtype} {info.shape}")
        flag = state.branch
        if (
            flag
            and flag.name in inputs
            and as_plain_array(inputs[flag.name], flag).any() != has_past
        ):
            raise InputError(
                f"input {flag.name!r} must tell whether the context has a past; "
                "leave it out, and call reset() to start again"
            )

    def _size(self, feed: dict[str, Any], size: int | InputAxis) -> int:
        if isinstance(size, int):
            return size
        value, info = feed.get(size.name), self._model._inputs.get(size.name)
        if info is None or value is None:  # Nothing that is computed needs it.
            return 1
        if type(value) is not np.ndarray:
            value = feed[size.name] = as_plain_array(value, info)
        if value.ndim != len(info.shape):
            sizes_in([info], [value.shape])
        return int(value.shape[size.axis])

    def _started(self, feed: dict[str, Any], held: _Held) -> _Held:
        """With zeros, and with copies of what only a first run is fed."""
        arrays, cross_length = {}, 0
        for past, present, start, axis, _ in self._state.pairs:
            if present:
                arrays[past.name] = np.zeros([self._size(feed, n) for n in start], past.dtype)
            elif past.name in feed:
                array = arrays[past.name] = as_plain_array(feed.pop(past.name), past).copy()
                sizes_in([past], [array.shape])
                cross_length = array.shape[axis or 0]
        return held._replace(arrays=arrays, cross_length=cross_length)

    def _with_positions(self, feed: dict[str, Any], held: _Held) -> _Held:
        """Fills in a decoder's positions, and notes its mask."""
        state, past = self._state, held.length
        if state.count is None:
            return held
        batch, count = self._size(feed, state.batch), self._size(feed, state.count)
        if held.batch not in (None, batch):
            raise InputError(
                f"expected a batch of {held.batch}, as in the context's first run, got {batch}; "
                "call reset() to change it"
            )
        if not count or not batch:
            raise InputError(f"expected at least one new position, got {batch} x {count}")
        total, visible = past + count, held.visible
        if state.mask and state.mask.name in feed:
            mask = as_plain_array(feed.pop(state.mask.name), state.mask)
            if mask.shape != (batch, total):
                raise InputError(
                    f"input {state.mask.name!r}: expected shape {(batch, total)}, for {past} past "
                    f"positions and {count} new ones, got {mask.shape}"
                )
            visible = _unless_ones(mask)
            if visible is not None and (visible != visible.astype(BOOL)).any():
                raise InputError(f"input {state.mask.name!r}: expected only zeros and ones")
        elif visible is not None:
            visible = np.concatenate([visible, np.ones((batch, count), visible.dtype)], 1)
        for info in filter(None, (state.positions, state.cache_positions)):
            shape = (1 if info.shape[0] == 1 else batch, count)[-len(info.shape) :]
            if info.name in feed:
                positions = as_plain_array(feed[info.name], info)
                if positions.shape not in (shape, (1, count)[-len(shape) :]):
                    raise InputError(
                        f"input {info.name!r}: expected shape {shape}, got {positions.shape}"
                    )
            elif visible is not None and shape == (batch, count):
                positions = np.maximum(visible.astype(BOOL).cumsum(1)[:, past:] - 1, 0)
            else:
                positions = np.arange(past, total)
            feed[info.name] = np.empty(shape, info.dtype)
            feed[info.name][:] = positions
        return _Held(held.arrays, total, held.cross_length, batch, visible)


def _unless_ones(mask: Array) -> Array | None:
    return None if (mask == 1).all() else mask.copy()
