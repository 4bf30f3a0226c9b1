"""Adds a shortcut before a product's pixels are turned back into an image, as ConvNeXt's are, so
that the product's epilogue can take it. Images are held channels-last, so both turns are views."""

from __future__ import annotations

from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value, needed_for
from tilework.passes.emitter import Emitter
from tilework.passes.services import Services

_TO_IMAGE, _TO_PIXELS = (0, 3, 1, 2), (0, 2, 3, 1)


def lift_shortcuts(flow: Dataflow, services: Services) -> Dataflow:
    uses = flow.uses()
    steps: list[Step] = []
    products: set[Value] = set()  # With any constant scales and biases, and read once.
    images: dict[Value, Value] = {}  # The product that each views.
    for step in flow.steps:
        variables = [x for x in step.inputs if not x.constant]
        if (
            step.op == nodes.Binary("add")
            and [x.shape for x in variables] == [step.output.shape] * 2
        ):
            shortcut, image = sorted(variables, key=images.__contains__)
            if image in images:
                emit = Emitter(step, steps)
                total = emit(step.op, images[image], emit.transpose(shortcut, _TO_PIXELS))
                step.op, step.inputs = nodes.Transpose(_TO_IMAGE), [total]
        elif len(step.outputs) == 1 and uses[step.output] == 1:
            follows = len(variables) == 1 and variables[0] in products
            if isinstance(step.op, nodes.MatMul) or (follows and isinstance(step.op, nodes.Binary)):
                products.add(step.output)
            elif follows and step.op == nodes.Transpose(_TO_IMAGE):
                images[step.output] = variables[0]
        steps.append(step)
    return replace(flow, steps=needed_for(flow.outputs.values(), steps))
