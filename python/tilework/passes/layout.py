"""Chooses each tensor's order in memory, and makes the copies explicit where two steps differ.

Transposes cost nothing, and reshapes nothing unless they join axes that lie apart.
"""

from __future__ import annotations

from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Layout, Order, Step, Value, memory_owners
from tilework.graph.dims import matching_runs
from tilework.graph.hints import Hints
from tilework.passes.place import settle
from tilework.passes.services import Services


def choose_layouts(flow: Dataflow, services: Services) -> Dataflow:
    steps: list[Step] = []
    copies: dict[Value, list[Value]] = {}
    nominal = flow.nominal_sizes()

    def copy(value: Value, order: Order, target: str) -> Value:
        result = value.twin(None)
        result.constant, result.order = None, order
        step = Step(nodes.Cast(value.dtype), [value], [result], (), Hints(target), Hints())
        settle(step, services)
        step.choice = services.backend(step.target).choose(step, nominal)
        steps.append(step)
        return result

    def arranged(value: Value, order: Order | None, target: str) -> Value:
        if order is None:
            return value
        versions = copies.setdefault(value, [value])
        for version in versions:
            if version.lies_in(order):
                return version
        if value.constant:
            versions.append(Value(value.shape, value.dtype, value.constant))
            versions[-1].order = order
        else:
            versions.append(copy(value, order, target))
        return versions[-1]

    for step in flow.steps:
        layout = _view_layout(step) if step.is_view else services.backend(step.target).layout(step)
        for port, order in enumerate(layout.inputs):
            step.inputs[port] = arranged(step.inputs[port], order, step.target)
        if residual := step.epilogue.residual:
            step.epilogue.residual = arranged(residual, layout.residual, step.target)
        result = step.outputs[0]
        returned = layout.can_be_standard and result in flow.outputs.values()
        result.order = tuple(range(len(result.shape))) if returned else layout.output
        steps.append(step)

    # The caller owns each output: it is in standard order, and shares memory with nothing.
    owners = memory_owners(steps)
    free = {y for step in steps if not step.is_view for y in step.outputs}
    makers = {y: step.target for step in steps for y in step.outputs}
    outputs: dict[str, Value] = {}
    for name, value in flow.outputs.items():
        standard = tuple(range(len(value.shape)))
        owner = owners.get(value, value)
        if value.lies_in(standard) and owner in free:
            free.remove(owner)
            outputs[name] = value
        else:
            outputs[name] = copy(value, standard, makers.get(owner, "cpu"))
    return replace(flow, outputs=outputs, steps=steps)


def _view_layout(step: Step) -> Layout:
    [x] = step.inputs
    if isinstance(step.op, nodes.Transpose):
        return Layout(tuple(step.op.perm.index(axis) for axis in x.order))

    # Each run of axes must be dense, but the runs may lie in any order. They keep the one that
    # is nearest to the input's, which is its very order if that will do.
    def depth(run: tuple[range, range]) -> int:
        return max((x.order.index(axis) for axis in run[0] if x.shape[axis] != 1), default=-1)

    runs = sorted(matching_runs(x.shape, step.output.shape), key=depth)
    nearest = tuple(axis for axes, _ in runs for axis in axes)
    if not x.lies_in(nearest) and x.order[-1] == len(x.shape) - 1:
        # It takes a copy of rows anyway, and in standard order a further reshape takes none.
        return Layout(tuple(range(len(step.output.shape))), [tuple(range(len(x.shape)))])
    return Layout(tuple(axis for _, axes in runs for axis in axes), [nearest])
