"""Element-wise steps from one quantised tensor to another become a table of their 256 results.

So a swish with its inner roundings costs one look-up for each byte.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tilework.graph import nodes
from tilework.graph.dataflow import Constant, Dataflow, Step, Value
from tilework.graph.dims import product
from tilework.graph.dtypes import BYTES, FLOAT32, Array
from tilework.passes.lower_quantization import fixed_quantization
from tilework.passes.services import Services

_ARITHMETIC = nodes.Activation, nodes.Binary
_MOST_STEPS = 32


class _Function(NamedTuple):
    source: Value  # Of bytes.
    steps: tuple[Step, ...] = ()  # In their order.

    @property
    def views(self) -> tuple[Step, ...]:
        """They follow the look-up."""
        return tuple(step for step in self.steps if step.is_view)


def tabulate_bytes(flow: Dataflow, services: Services) -> Dataflow:
    functions: dict[Value, _Function] = {}
    for step in flow.steps:
        if services.backend(step.target).multiplies_integers and (
            function := _extended(step, functions)
        ):
            functions[step.output] = function

    wanted = set(flow.outputs.values())
    steps: list[Step] = []
    for step in reversed(flow.steps):
        if wanted.isdisjoint(step.outputs):
            continue
        function = functions.get(step.outputs[0]) if isinstance(step.op, nodes.Quantize) else None
        if function and any(isinstance(s.op, _ARITHMETIC) for s in function.steps):
            steps += reversed(_look_up(function, services))
        else:
            steps.append(step)
        wanted.update(steps[-1].operands())
    return replace(flow, steps=steps[::-1])


def _extended(step: Step, functions: dict[Value, _Function]) -> _Function | None:
    if step.is_view:
        known = functions.get(step.inputs[0])
        if not known or len(known.steps) >= _MOST_STEPS:
            return None
        return known._replace(steps=(*known.steps, step))
    if isinstance(step.op, (nodes.Quantize, nodes.Dequantize)):
        if not fixed_quantization(step):
            return None
    elif not isinstance(step.op, _ARITHMETIC) or step.output.dtype != FLOAT32:
        return None
    tensors = [x for x in step.operands() if not (x.constant and product(x.shape) == 1)]
    parts = [functions.get(x, _Function(x)) for x in tensors]
    if len({(part.source, part.views) for part in parts}) != 1 or step.epilogue.numbers:
        return None
    steps = *dict.fromkeys(s for part in parts for s in part.steps), step
    fits = parts[0].source.dtype in BYTES and tensors[0].shape == step.output.shape
    return parts[0]._replace(steps=steps) if fits and len(steps) <= _MOST_STEPS else None


def _look_up(function: _Function, services: Services) -> list[Step]:
    source, steps = function
    results = {source: np.arange(256, dtype=np.uint8).view(source.dtype)}
    for step in steps:
        operands = [
            x.constant.load().reshape(()) if x.constant and x not in results else results[x]
            for x in step.operands()
        ]
        results[step.output] = operands[0] if step.is_view else _evaluated(step, operands, services)
    y = steps[-1].output
    table = Value((256,), y.dtype, Constant(results[y].view))
    ops = (op for step in steps for op in (step.op, step.epilogue.activation))
    name = " + ".join(op.kind for op in ops if isinstance(op, _ARITHMETIC))
    made = [steps[-1].helper(nodes.LookUp(name), [source, table], y.dtype)]
    made[0].origins = tuple(dict.fromkeys(name for step in steps for name in step.origins))
    for view in function.views:
        made.append(view.helper(view.op, made[-1].outputs, y.dtype))
    made[-1].outputs = [y]
    return made


def _evaluated(step: Step, operands: list[Array], services: Services) -> Array:
    if isinstance(step.op, nodes.Dequantize):
        x, scale, zero_point = operands
        return np.asarray((x.astype(FLOAT32) - zero_point) * scale)
    arrays = iter(operands)
    small = replace(step, outputs=[Value((256,), step.output.dtype)])
    small.replace_operands(lambda x: Value(next(arrays).shape, x.dtype))
    return services.evaluate(small, operands)[0]
