"""Lets steps read and write floats that are held as bytes, so that conversions cost nothing.

A dequantised tensor stays in its bytes for each reader that can take them, and one that is only
quantised is written so by the step that makes it. Both conversions become views.
"""

from __future__ import annotations

from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.dataflow import Dataflow, Step, Value, needed_for
from tilework.graph.dtypes import FLOAT32, DType
from tilework.graph.quantization import Quantization
from tilework.passes.lower_quantization import fixed_quantization
from tilework.passes.services import Services


def store_quantized(flow: Dataflow, services: Services) -> Dataflow:
    steps: list[Step] = []
    uses = flow.uses()
    makers: dict[Value, Step] = {}
    as_bytes: dict[Value, Value] = {}

    def add(
        source: Step, op: nodes.Op, x: Value, storage: DType, how: Quantization | None
    ) -> Value:
        steps.append(source.helper(op, [x], FLOAT32))
        steps[-1].output.storage, steps[-1].output.quantization = storage, how
        return steps[-1].output

    def written_as_bytes(value: Value, storage: DType, how: Quantization) -> bool:
        chain = [value]
        while (maker := makers.get(chain[-1])) and maker.is_view:
            chain.append(maker.inputs[0])
        if not maker or any(uses[x] != 1 for x in chain):
            return False
        if chain[-1] not in services.backend(maker.target).takes_quantized(maker):
            return False
        for x in chain:
            x.storage, x.quantization = storage, how
        return True

    for step in flow.steps:
        x, y = next(iter(step.inputs), None), step.outputs[0]
        if x and isinstance(step.op, nodes.Dequantize):
            as_bytes[y] = add(
                step, nodes.Reinterpret(x.shape), x, x.dtype, fixed_quantization(step)
            )
        elif x in as_bytes and step.is_view:
            as_bytes[y] = add(
                step, step.op, as_bytes[x], as_bytes[x].storage, as_bytes[x].quantization
            )
        elif x and isinstance(step.op, nodes.Quantize) and (how := fixed_quantization(step)):
            if held := as_bytes.get(x):
                if (held.storage, held.quantization) != (y.dtype, how):
                    held = add(step, nodes.Cast(FLOAT32), held, y.dtype, how)
                step.op, step.inputs = nodes.Reinterpret(y.shape), [held]
            elif written_as_bytes(x, y.dtype, how):
                step.op, step.inputs = nodes.Reinterpret(y.shape), [x]
        elif not step.is_view:
            taken = services.backend(step.target).takes_quantized(step)
            step.replace_operands(
                {v: as_bytes.get(v, v) if v in taken else v for v in step.operands()}.__getitem__
            )
        if y in as_bytes:  # For the readers that need floats, if there are any.
            step.op, step.inputs = nodes.Cast(FLOAT32), [as_bytes[y]]
        makers[y] = step
        steps.append(step)
    return replace(flow, steps=needed_for(flow.outputs.values(), steps))
