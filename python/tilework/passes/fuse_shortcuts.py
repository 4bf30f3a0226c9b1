"""Moves the sum of a quantised product and a shortcut into that product's epilogue.

The product's result is still rounded to its bytes, in registers, so no bit changes.
"""

from __future__ import annotations

from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value, needed_for
from tilework.passes.services import Services


def fuse_shortcuts(flow: Dataflow, services: Services) -> Dataflow:
    uses = flow.uses()
    steps: list[Step] = []
    # The place of each product, by its result and by the views of that. Each is read once.
    places: dict[Value, int] = {}
    for step in flow.steps:
        y, terms, fused = step.outputs[0], step.epilogue, None
        if step.op == nodes.Binary("add") and not terms.residual:
            # The later of two, whose input is the likelier to be in the cache.
            if x := max(places.keys() & step.inputs, key=places.__getitem__, default=None):
                fused = _with_shortcut(steps[places[x]], x, step)
        elif uses[y] == 1 and isinstance(step.op, nodes.Reinterpret) and step.inputs[0] in places:
            places[y] = places[step.inputs[0]]
        elif uses[y] == 1 and step.on_integers and not (terms.residual or terms.activation):
            places[y] = len(steps)
        steps.append(fused or step)
    return replace(flow, steps=needed_for(flow.outputs.values(), steps))


def _with_shortcut(product: Step, x: Value, total: Step) -> Step | None:
    """`x` is the product's result, as the sum reads it."""
    made, shortcut = product.output, total.inputs[total.inputs[0] is x]
    is_alike = (x.storage, x.quantization) == (made.storage, made.quantization)
    is_whole = made.shape == shortcut.shape == total.output.shape
    if not (x.quantization and is_alike and is_whole and product.target == total.target):
        return None
    epilogue = replace(
        product.epilogue,
        rounding=(x.storage, x.quantization),
        residual=shortcut,
        activation=total.epilogue.activation,
    )
    origins = tuple(dict.fromkeys(product.origins + total.origins))
    return replace(product, outputs=total.outputs, epilogue=epilogue, origins=origins)
