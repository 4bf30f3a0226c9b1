"""Makes one transpose of several that have reshapes between them, as in cutting out patches.

Each reshape that joins axes could cost a copy. Afterwards the first only splits, which is free.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from tilework.graph import nodes
from tilework.graph.arguments import MAX_RANK
from tilework.graph.dataflow import Dataflow, Step, Value, needed_for
from tilework.graph.dims import Dim, Shape
from tilework.passes.emitter import Emitter
from tilework.passes.services import Services


class _Factor(NamedTuple):
    """A part of one of the source's axes."""

    place: tuple[int, ...]  # These sort in the source's order.
    size: Dim


class _Chain(NamedTuple):
    source: Value
    factors: list[_Factor]  # From the outermost.
    transposes: int = 0


def join_transposes(flow: Dataflow, services: Services) -> Dataflow:
    uses = flow.uses()
    steps: list[Step] = []
    chains: dict[Value, _Chain] = {}  # Of the views that are read once.
    for step in flow.steps:
        if isinstance(op := step.op, (nodes.Reshape, nodes.Transpose)):
            [x], extended = step.inputs, None
            chain = chains.get(x) or _starting_at(x)
            if isinstance(op, nodes.Reshape):
                extended = chain
            elif axes := _cut(chain.factors, x.shape):
                factors = [factor for axis in op.perm for factor in axes[axis]]
                extended = _Chain(chain.source, factors, chain.transposes + 1)
            if extended and extended.transposes > 1 and len(extended.factors) <= MAX_RANK:
                _transpose_once(step, extended, Emitter(step, steps))
            if extended and uses[step.output] == 1:
                chains[step.output] = extended
        steps.append(step)
    return replace(flow, steps=needed_for(flow.outputs.values(), steps))


def _starting_at(x: Value) -> _Chain:
    return _Chain(x, [_Factor((axis,), size) for axis, size in enumerate(x.shape) if size != 1])


def _cut(factors: list[_Factor], shape: Shape) -> list[list[_Factor]] | None:
    """The factors of each axis, split where one straddles two. None if that is not exact."""
    left, axes = factors[::-1], [list[_Factor]() for _ in shape]
    for own, wanted in zip(axes, shape, strict=True):
        while wanted != 1 and left:
            place, size = left.pop()
            if _divides(size, wanted):
                own.append(_Factor(place, size))
            elif _divides(wanted, size):
                own.append(_Factor((*place, 0), wanted))
                left.append(_Factor((*place, 1), size // wanted))
            else:
                return None
            wanted //= own[-1].size
        if wanted != 1:
            return None
    return None if left else axes


def _divides(part: Dim, whole: Dim) -> bool:
    return 0 not in (part, whole) and whole // part * part == whole


def _transpose_once(step: Step, chain: _Chain, emit: Emitter) -> None:
    """The step itself becomes the last reshape."""
    split = sorted(chain.factors, key=lambda factor: factor.place)
    x = emit.reshape(chain.source, tuple(factor.size for factor in split))
    x = emit.transpose(x, tuple(map(split.index, chain.factors)))
    step.op, step.inputs = nodes.Reshape(step.output.shape), [x]
