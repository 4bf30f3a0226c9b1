"""activation(one half of a product) * its other half becomes one step, as in a gated MLP.

A back end can then run the product within that step, so that the halves never reach memory.
"""

from __future__ import annotations

from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Epilogue, Step, Value, needed_for
from tilework.passes.recognize.search import Search
from tilework.passes.services import Services


def fuse_gates(flow: Dataflow, services: Services) -> Dataflow:
    search = Search(flow)
    for step in flow.steps:
        for activated, other in (
            (step.inputs, step.inputs[::-1]) if can_gate(step, services) else ()
        ):
            if _fuse(step, activated, other, search):
                break
        search.add(step)
    return replace(flow, steps=needed_for(flow.outputs.values(), flow.steps))


def can_gate(step: Step, services: Services) -> bool:
    """Whether it is a plain product of elements, on a target that has gates."""
    return (
        step.op == nodes.Binary("multiply")
        and step.epilogue == Epilogue()
        and all(x.shape == step.output.shape for x in step.inputs)
        and not services.backend(step.target).refusal(replace(step, op=_ANY_GATE))
    )


_ANY_GATE = nodes.Gate(nodes.Activation("identity"), 0)


def _fuse(step: Step, activated: Value, other: Value, search: Search) -> bool:
    activation = search.maker(activated)
    if not activation or not isinstance(activation.op, nodes.Activation):
        return False
    match [_half(x, search) for x in (activation.inputs[0], other)]:
        case [(whole, half), (same, other_half)] if whole is same and half != other_half:
            source, parts = search.source(whole), search.between(step, [whole])
            alone = all(search.uses[part.output] == 1 for part in parts[:-1])
            if alone and source and source.is_matrix and len({p.target for p in parts}) == 1:
                step.op, step.inputs = nodes.Gate(activation.op, half), [whole]
                names = (name for part in parts for name in part.origins)
                step.origins = tuple(dict.fromkeys(names))
                return True
    return False


def _half(part: Value, search: Search) -> tuple[Value, int] | None:
    """The tensor of whose last axis it is a half, and which one."""
    for whole in search.operands(part, "slice"):
        *rows, columns = (nodes.Span(0, size) for size in whole.shape)
        width, maker = part.shape[-1], search.maker(part)
        for half in range(2) if columns.length == 2 * width else ():
            if maker and maker.op == nodes.Slice((*rows, nodes.Span(half * width, width))):
                return whole, half
    return None
