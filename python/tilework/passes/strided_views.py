"""Which tensors can lie within a larger one, with gaps between their rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tilework.graph import nodes
from tilework.graph.dataflow import Step, Value
from tilework.graph.dims import Dim, Shape, matching_runs, product
from tilework.passes.services import Services


def strides_of(x: Value) -> Shape:
    inner = (x.order[x.order.index(axis) + 1 :] for axis in range(len(x.shape)))
    return x.strides or tuple(product([x.shape[axis] for axis in axes]) for axes in inner)


def strided_views(
    x: Value, strides: Shape, readers: Mapping[Value, Sequence[Step]], services: Services
) -> dict[Value, Shape]:
    """x and its views, with their strides if x had those. Empty if a step could not read one."""
    views, pending = {x: strides}, [x]
    for value in pending:
        for step in readers.get(value, ()):
            if not step.is_view:
                if not services.backend(step.target).takes_strides(step, value, views[value]):
                    return {}
            elif (own := _strides_after(step, views[value])) is None:
                return {}
            else:
                views[step.output] = own
                pending.append(step.output)
    return views


def strides_before(view: Step, strides: Shape) -> Shape | None:
    """What its input's must be, for its result to have those."""
    if isinstance(view.op, nodes.Transpose):
        return tuple(strides[view.op.perm.index(axis)] for axis in range(len(strides)))
    return _reshaped(view.output.shape, strides, view.inputs[0].shape)


def _strides_after(view: Step, strides: Shape) -> Shape | None:
    if isinstance(view.op, nodes.Transpose):
        return tuple(strides[axis] for axis in view.op.perm)
    return _reshaped(view.inputs[0].shape, strides, view.output.shape)


def _reshaped(old: Shape, strides: Shape, new: Shape) -> Shape | None:
    """None if it joins axes with gaps between them."""
    result: list[Dim] = []
    for joined, parts in matching_runs(old, new):
        long = [axis for axis in joined if old[axis] != 1]
        unit = strides[long[-1]] if long else 0
        if any(strides[axis] != unit * product(old[axis + 1 : joined.stop]) for axis in long):
            return None
        result += (unit * product(new[axis + 1 : parts.stop]) for axis in parts)
    return tuple(result)
