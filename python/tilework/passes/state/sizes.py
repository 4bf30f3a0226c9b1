"""Says in a flow's shapes what a context guarantees, and an exporter's names do not."""

from __future__ import annotations

import operator
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from tilework.graph.checks import Condition
from tilework.graph.dataflow import Dataflow
from tilework.graph.dims import (
    Dim,
    Expression,
    Replacing,
    Shape,
    Sizes,
    names_in,
    never_negative,
    symbol,
)
from tilework.graph.state import CROSS, PAST, InputAxis, Pair, State


def varies(*dims: Dim) -> bool:
    """Whether any of them changes from step to step."""
    return any(PAST in names_in(dim) for dim in dims)


class KnownSizes:
    """All pasts have one length, the mask covers that and the new positions, and so on."""

    def __init__(
        self, flow: Dataflow, state: State, pairs: Collection[Pair], is_first: bool
    ) -> None:
        self.past: Dim = 0 if is_first else symbol(PAST)
        self._flow, self._names, self._equal = flow, Replacing({}), Replacing({})
        filled = {*state.filled, *(pair.past.name for pair in state.pairs)}
        self._fed = {n for name, x in flow.inputs.items() if name not in filled for n in x.shape}
        self.count, batch = self._size(state.count), self._size(state.batch)
        for pair in pairs:
            length = symbol(CROSS) if pair.is_cross else self.past
            sizes = [length if a == pair.axis else self._size(n) for a, n in enumerate(pair.start)]
            self._name(pair.past.shape, sizes, () if pair.is_cross else self._fed)
        if self.count is not None and not all(pair.is_cross for pair in pairs):
            for info in (state.mask, state.positions, state.cache_positions):
                if info:
                    length = self.count + (self.past if info is state.mask else 0)
                    self._name(info.shape, [batch, length][-len(info.shape) :], self._fed)
        self._limits = dict(self._limits_of_tables())

    def __call__(self, dim: Dim) -> Dim:
        return self._equal[self._names[dim]]

    def shape(self, shape: Shape) -> Shape:
        return tuple(map(self, shape))

    def apply(self) -> Dataflow:
        flow = self._flow
        for value in {*flow.inputs.values(), *(y for step in flow.steps for y in step.outputs)}:
            value.shape = self.shape(value.shape)
        for step in flow.steps:
            if step.op.size_names():
                step.op = step.op.with_sizes(self._names).with_sizes(self._equal)
        conditions = dict(self._limits)
        for condition, label in flow.conditions.items():
            known = replace(condition, left=self(condition.left), right=self(condition.right))
            # An importer fears that a size of 0 in a Reshape means "as before". A past is empty.
            fears_empty = condition.assumed and (known.holds, known.right) == (operator.ne, 0)
            is_past = varies(known.left) or known.left == 0
            if not (_always_holds(known) or (fears_empty and is_past)):
                conditions.setdefault(known, label)
        return replace(flow, conditions=conditions)

    def _size(self, size: int | InputAxis | None) -> Dim | None:
        if not isinstance(size, InputAxis):
            return size
        x = self._flow.inputs.get(size.name)
        return x.shape[size.axis] if x else None

    def _name(self, shape: Shape, sizes: Iterable[Dim | None], spared: Collection[Dim]) -> None:
        for dim, size in zip(shape, sizes, strict=True):
            if isinstance(dim, Expression) and size is not None and dim not in spared:
                self._names.named.setdefault(str(dim), size)

    def _limits_of_tables(self) -> Iterable[tuple[Condition, str]]:
        """A table that is cut to fit the positions has their number until it runs out. Its size
        would spread through all that follows, so that is required instead."""
        for condition, label in self._flow.conditions.items():
            sides = self._names.shape((condition.left, condition.right))
            plain, cut = sorted(sides, key=lambda side: len(str(side)))
            if (
                isinstance(cut, Expression)
                and varies(cut)
                and plain != cut
                and condition.holds(2, 2)
                and not condition.holds(3, 2)
                and _agree_while_small(plain, cut)
            ):
                self._equal[cut] = plain
                message = "the model's table of positions has {0} of the {1} rows that it needs"
                yield Condition(operator.eq, cut, plain, message), label


def _agree_while_small(a: Dim, b: Dim) -> bool:
    names = names_in(a) | names_in(b)
    examples: list[Mapping[str, int]] = [
        dict.fromkeys(names, others) | {PAST: past} for past, others in ((0, 2), (1, 3), (3, 1))
    ]
    return all(sizes[a] == sizes[b] for sizes in map(Sizes, examples))


def _always_holds(condition: Condition) -> bool:
    left, right = condition.left, condition.right
    if isinstance(left, int) and isinstance(right, int):
        return condition.holds(left, right)
    if condition.holds is operator.ge:
        return never_negative(left - right)
    return left == right and condition.holds(2, 2)
