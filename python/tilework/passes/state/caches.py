"""Finds the state that only attention reads, and gives it to an attention that owns a cache."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value
from tilework.graph.dims import Dim, Shape, matching_runs, product, symbol
from tilework.graph.dtypes import BOOL, FLOAT16, FLOAT32, FLOATS, INT64, UINT8, DType
from tilework.graph.state import CAPACITY, CROSS, CROSS_CAPACITY, Cache, Pair, State
from tilework.passes.emitter import Emitter
from tilework.passes.recognize.search import Search
from tilework.passes.services import Services
from tilework.passes.state.obstacle import ObstacleError
from tilework.passes.state.sizes import KnownSizes


class Rows(NamedTuple):
    """The way of keys, or of values, from the state to attention."""

    pair: Pair
    whole: Value  # All positions, in the state's own form.
    new: Value | None  # Those that the run adds. None if it keeps the past as it is.
    starts: Value | None  # Where each sequence's new ones go, unless that is at the end.
    views: list[Step]  # From `whole` to attention.
    axes: list[int]  # That of the positions, before and after each of those.

    @property
    def is_narrow(self) -> bool:
        on_the_way = (self.whole, *(view.output for view in self.views))
        return FLOAT16 in (self.pair.past.dtype, *(x.dtype for x in on_the_way))


class CacheFinder:
    def __init__(
        self, flow: Dataflow, state: State, returned: Collection[str], is_first: bool
    ) -> None:
        self._flow, self._returned, self._is_first = flow, returned, is_first
        self._search, self.sizes = Search(flow), KnownSizes(flow, state, state.pairs, is_first)
        for step in flow.steps:
            self._search.add(step)
        self._pasts = {
            flow.inputs[p.past.name]: p for p in state.pairs if p.past.name in flow.inputs
        }
        self._presents = {
            self._copies(flow.outputs[p.present])[-1]: p for p in state.pairs if p.present
        }
        self.obstacles: dict[str, str] = {}  # By the state's name.

    def find(self, services: Services) -> Iterator[Site]:
        for step in (step for step in self._flow.steps if isinstance(step.op, nodes.Attention)):
            found = [self._rows(x) for x in step.inputs[1:3]]
            try:
                keys, values = found
                if not keys or not values:
                    raise ObstacleError("only one of its attention's keys and values is state")
                site = Site(step, self._checked(keys), self._checked(values))
                site.check(self.sizes, services)
                if site.storage == FLOAT16:  # The cache rounds them itself.
                    site.keys, site.values = map(self._uncast, (site.keys, site.values))
                yield site
            except ObstacleError as obstacle:
                self.obstacles |= {rows.pair.past.name: str(obstacle) for rows in found if rows}

    def _rows(self, x: Value) -> Rows | None:
        views: list[Step] = []
        while True:
            step = self._search.maker(x)
            if self._is_first and x in self._presents:
                return Rows(self._presents[x], x, x, None, views, [])
            if x in self._pasts and self._pasts[x].is_cross:
                return Rows(self._pasts[x], x, None, None, views, [])
            if step is None:
                return None
            if x in self._presents and _appends(step, self._presents[x].axis):
                past, new, *starts = step.inputs
                if self._pasts.get(self._copies(past)[-1]) == self._presents[x]:
                    return Rows(self._presents[x], x, new, next(iter(starts), None), views, [])
            if not (self._is_copy(step) or step.op.kind in ("reshape", "transpose", "expand")):
                return None
            views.insert(0, step)
            [x] = step.inputs

    def _checked(self, rows: Rows) -> Rows:
        pair, flow, uses = rows.pair, self._flow, self._search.uses
        if pair.axis is None:
            raise ObstacleError("it has a fixed shape")
        if pair.present in self._returned:
            raise ObstacleError("it is also an output")
        past = flow.inputs.get(pair.past.name)
        present = self._copies(flow.outputs[pair.present]) if pair.present else []
        if rows.new is None and present and present[-1] is not past:
            if 0 not in present[0].shape:  # Exporters say so with an empty tensor.
                raise ObstacleError("its next value is neither its past nor appended to that")
            present = []
        if rows.new is rows.whole:
            is_alone = past is None or not uses[past]
        else:
            # Each value on the way is read by the next, but for the first and the two ends.
            join = self._search.maker(rows.whole)
            way = {rows.whole, *present, *(view.output for view in rows.views)}
            way.update(self._copies(join.inputs[0]) if join else ())
            is_alone = sum(uses[x] for x in way) == len(way) + bool(present)
        if not is_alone:
            raise ObstacleError("something other than one attention reads it")
        axes = [pair.axis]
        for view in rows.views:
            axes.append(self._axis_after(view, axes[-1]))
        if axes[-1] != len((rows.views[-1].output if rows.views else rows.whole).shape) - 2:
            raise ObstacleError("attention does not run along its positions")
        return rows._replace(axes=axes)

    def _uncast(self, rows: Rows) -> Rows:
        return rows._replace(new=rows.new and self._copies(rows.new)[-1])

    def _axis_after(self, view: Step, axis: int) -> int:
        old, new = (self.sizes.shape(x.shape) for x in (view.inputs[0], view.output))
        if isinstance(view.op, nodes.Transpose):
            return view.op.perm.index(axis)
        if not isinstance(view.op, nodes.Reshape):
            return axis + len(new) - len(old)
        for before, after in matching_runs(old, new):
            long = [a for a in after if new[a] != 1]
            if axis in before and len(long) == 1 and new[long[0]] == old[axis]:
                return long[0]
        raise ObstacleError(f"{view.label} mixes its positions with another axis")

    def _copies(self, x: Value) -> list[Value]:
        """The value, and those that it is a copy of, back to the original."""
        found = [x]
        while (step := self._search.maker(found[-1])) and self._is_copy(step):
            found += step.inputs
        return found

    def _is_copy(self, step: Step) -> bool:
        if len(step.inputs) != 1 or not isinstance(
            step.op, (nodes.Cast, nodes.Concat, nodes.Reshape)
        ):
            return False
        [x], y = step.inputs, step.output
        return {x.dtype, y.dtype} <= set(FLOATS) and (
            self.sizes.shape(x.shape) == self.sizes.shape(y.shape)
        )


def _appends(step: Step, axis: int | None) -> bool:
    if isinstance(step.op, nodes.Append):
        return axis == 2
    return isinstance(step.op, nodes.Concat) and step.op.axis == axis and len(step.inputs) == 2


@dataclass
class Site:
    """An attention whose keys and values are state."""

    step: Step
    keys: Rows
    values: Rows

    @property
    def pasts(self) -> tuple[str, str]:
        return self.keys.pair.past.name, self.values.pair.past.name

    @property
    def storage(self) -> DType:
        is_narrow = self.keys.is_narrow and self.values.is_narrow
        return FLOAT16 if is_narrow or self.step.precision or self.step.hints.fast_math else FLOAT32

    def form(self, sizes: KnownSizes) -> object:
        """What all programs that share its cache must agree on."""
        k, v = (sizes.shape(x.shape) for x in self.step.inputs[1:3])
        return self.storage, _in_heads(k)[1], k[-1], v[-1]

    def cross_length(self, sizes: KnownSizes) -> Dim | None:
        return sizes(self.step.inputs[1].shape[-2]) if self.keys.pair.is_cross else None

    def check(self, sizes: KnownSizes, services: Services) -> None:
        step, keys, values, op = self.step, self.keys, self.values, self._op
        backend = services.backend(step.target)
        if backend.refusal(replace(step, op=self._cached_op)) and not backend.refusal(step):
            raise ObstacleError(f"{step.target} has no attention that owns a cache")
        if keys.starts is not values.starts or keys.pair.is_cross != values.pair.is_cross:
            raise ObstacleError("its keys and values are not kept alike")
        for rows in (keys, values):
            added = sizes(rows.new.shape[rows.axes[0]]) if rows.new else 0
            if rows.pair.is_cross and rows.new not in (None, rows.whole):
                raise ObstacleError("it belongs to cross attention, and grows")
            total = sizes(rows.whole.shape[rows.axes[0]])
            if not rows.pair.is_cross and (added != sizes.count or total != sizes.past + added):
                raise ObstacleError("it does not grow by one position for each that is fed")

        q, k, v, *masks = (sizes.shape(x.shape) for x in step.inputs)
        offset = op.causal_offset
        if offset is not None and (keys.starts or sizes(offset) != k[-2] - q[-2]):
            raise ObstacleError("its causal attention does not let the last query see the last key")
        masks = [(1,) * (len(q) - len(x)) + x for x in masks]
        heads, groups = q[1:-2], k[1:-2]
        shared = next((a for a in range(len(groups), 0, -1) if groups[a - 1] != 1), 0)
        if (
            q[:-1] != sizes.shape(step.output.shape[:-1])
            or (len(k), k[:-2][:1], k[:-1]) != (len(q), q[:-2][:1], v[:-1])
            or groups[:shared] != heads[:shared]
            or any(x[1:-2] != heads and product(x[1:-2]) != 1 for x in masks)
        ):
            raise ObstacleError("its attention broadcasts in another way than by groups of heads")

    def rewrite(self, past: Dim, inputs: dict[str, Value], steps: list[Step]) -> Cache:
        """Once the flow's sizes are the known ones. It changes the flow's inputs to suit."""
        step, op, is_cross = self.step, self._cached_op, self.keys.pair.is_cross
        emit = Emitter(replace(step, origins=step.origins[-1:]), steps)

        def in_heads(x: Value) -> Value:
            shape = (1,) * (len(step.inputs[0].shape) - len(x.shape)) + x.shape
            return emit.reshape(x, _in_heads(shape))

        k, v = (in_heads(self._added(rows, inputs, emit)) for rows in (self.keys, self.values))
        q, *masks = map(in_heads, (step.inputs[0], *step.inputs[3:]))
        shape = op.cache_shape(symbol(CROSS_CAPACITY if is_cross else CAPACITY), k.shape, v.shape)
        cache = Cache(f"cache of {self.pasts[0]}", self.pasts, is_cross, op.storage, shape[1:])
        pages = inputs[cache.name] = Value(shape, UINT8)
        length = step.inputs[1].shape[-2] - k.shape[2] if is_cross else past
        start = emit(nodes.Range(length, 0, 1), dtype=INT64)
        if self.keys.starts:
            # Rows that were never written must not be read, and -1 is refused.
            starts = emit.reshape(self.keys.starts, q.shape[:1])
            is_within = emit(nodes.Map("less_equal"), starts, start, dtype=BOOL)
            start = emit(nodes.Map("where"), is_within, starts, emit.scalar(-1, INT64), dtype=INT64)
        y = Emitter(step, steps)(op, q, k, v, pages, start, *masks)
        steps[-1].notes = step.notes
        emit(nodes.Reshape(step.output.shape), y)
        steps[-1].outputs = step.outputs
        return cache

    @property
    def _op(self) -> nodes.Attention:
        assert isinstance(self.step.op, nodes.Attention)
        return self.step.op

    @property
    def _cached_op(self) -> nodes.CachedAttention:
        op, causal = self._op, self._op.causal_offset is not None
        return nodes.CachedAttention(op.scale, causal, op.guard, self.storage, op.fills)

    def _added(self, rows: Rows, inputs: dict[str, Value], emit: Emitter) -> Value:
        """The new positions, viewed as attention viewed all. Keys that are only kept stay an input,
        which has no positions once the cache holds them."""
        name, x = rows.pair.past.name, rows.new
        inputs.pop(name, None)
        if x is None:
            shape = _with(rows.whole.shape, rows.axes[0], symbol(f"{CROSS} to add"))
            x = inputs[name] = Value(shape, rows.whole.dtype)
        count = x.shape[rows.axes[0]]
        for view, axis in zip(rows.views, rows.axes[1:], strict=True):
            if isinstance(view.op, nodes.Transpose):
                x = emit.transpose(x, view.op.perm)
            elif isinstance(view.op, (nodes.Reshape, nodes.Expand)):
                x = emit(type(view.op)(_with(view.output.shape, axis, count)), x, dtype=x.dtype)
        return x


def _in_heads(shape: Shape) -> Shape:
    """(batch, heads, rows, columns)"""
    return (product(shape[:-2][:1]), product(shape[1:-2]), *shape[-2:])


def _with(shape: Shape, axis: int, size: Dim) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])
