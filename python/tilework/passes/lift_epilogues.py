"""Moves element-wise steps above the views that hide a product from them, so that its epilogue can
take them: an activation above any, and the others where no copy comes of it."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value, needed_for
from tilework.graph.dims import product
from tilework.passes.emitter import Emitter
from tilework.passes.services import Services

_TO_IMAGE, _TO_PIXELS = nodes.Transpose((0, 3, 1, 2)), nodes.Transpose((0, 2, 3, 1))
_MOST_VIEWS = 8  # Each step that is lifted repeats them.


class _Viewed(NamedTuple):
    sums: Value  # With any scales, biases and residual.
    is_matmul: bool
    views: tuple[Step, ...] = ()

    @property
    def keeps_rows(self) -> bool:
        row = self.sums.shape[-1:]
        return all(
            isinstance(v.op, nodes.Reshape) and v.output.shape[-1:] == row for v in self.views
        )


def lift_epilogues(flow: Dataflow, services: Services) -> Dataflow:
    uses = flow.uses()
    steps: list[Step] = []
    products: dict[Value, _Viewed] = {}  # Of those that are read once.
    for step in flow.steps:
        op, y, result = step.op, step.outputs[0], None
        x = next((x for x in reversed(step.inputs) if x in products), None)
        if step.is_matrix:
            result = _Viewed(y, isinstance(op, nodes.MatMul))
        elif x and isinstance(op, (nodes.Reshape, nodes.Transpose)):
            views = *products[x].views, step
            result = products[x]._replace(views=views) if len(views) <= _MOST_VIEWS else None
        elif x and isinstance(op, (nodes.Activation, nodes.Binary)) and x.shape == y.shape:
            result = _lifted(step, x, products[x], steps)
        if result and uses[y] == 1 and not isinstance(op, nodes.Activation):
            products[y] = result
        steps.append(step)
    return replace(flow, steps=needed_for(flow.outputs.values(), steps))


def _lifted(step: Step, x: Value, viewed: _Viewed, steps: list[Step]) -> _Viewed | None:
    """The step itself becomes the last of the views."""
    if not viewed.views:
        return viewed._replace(sums=step.output)
    emit = Emitter(step, steps)
    operands = [viewed.sums if v is x else _above(v, step, viewed, emit) for v in step.inputs]
    if None in operands:
        return None
    y = sums = emit(step.op, *filter(None, operands))
    for view in viewed.views[:-1]:
        y = emit(view.op, y)
    step.op, step.inputs = viewed.views[-1].op, [y]
    return viewed._replace(sums=sums)


def _above(other: Value, step: Step, viewed: _Viewed, emit: Emitter) -> Value | None:
    """A step's second operand, as the sums would meet it."""
    shape, row = other.shape, viewed.sums.shape[-1:]
    if not viewed.is_matmul:
        return None
    if other.constant:
        is_row = viewed.keeps_rows and row == shape[-1:] == (product(shape),)
        return emit.reshape(other, row) if is_row else None
    if step.op != nodes.Binary("add") or shape != step.output.shape:
        return None
    if [view.op for view in viewed.views] == [_TO_IMAGE]:  # Images are held channels-last.
        return emit(_TO_PIXELS, other)
    return emit.reshape(other, viewed.sums.shape) if viewed.keeps_rows else None
