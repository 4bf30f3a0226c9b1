"""Applies `compile(weights=)`: constant matrices become blocks, quantised while they are packed."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from tilework.graph import nodes
from tilework.graph.block_derivations import (
    QUANTIZED_BLOCK,
    Quantized,
    largest_magnitudes,
)
from tilework.graph.block_weights import QUANTIZED_BITS
from tilework.graph.dataflow import Dataflow, Step, Value
from tilework.graph.derivations import Transposed
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import Array
from tilework.graph.nodes import Role
from tilework.graph.weights import Lazy
from tilework.passes.derive import accessor_of, derive
from tilework.passes.lookups import lookup_axis, lookup_of
from tilework.passes.services import Services

# A table is not read whole in a run, so a small one costs neither time nor much memory.
_SMALLEST_TABLE = 2**20


def quantize_weights(flow: Dataflow, services: Services) -> Dataflow:
    readers: defaultdict[Value, list[Step]] = defaultdict(list)
    for step in flow.steps:
        for value in step.operands():
            readers[value].append(step)
    largest = functools.cache(largest_magnitudes)
    for step in flow.steps:
        if step.weights is not None and (reason := _quantize(step, readers, largest)):
            step.notes.append(f"weights stay in floats: {reason}")
    return flow


def _quantize(
    step: Step, readers: Mapping[Value, Sequence[Step]], largest: Callable[[Lazy, int], Array]
) -> str | None:
    """Gives the reason if the step has weights that it leaves alone."""
    if isinstance(step.op, nodes.MatMul) and step.inputs[1].constant:
        port, axis = 1, 0 if step.op.transpose_b else 1
    elif (picked := lookup_axis(step)) is not None and step.inputs[0].constant:
        port, axis = 0, picked
    elif step.op.role is Role.PRODUCT and not step.on_integers:
        has_weights = any(step.inputs[i].constant for i in step.op.factor_ports)
        return "only the right side of a matrix product is quantised" if has_weights else None
    else:
        return None

    weights = step.inputs[port]
    if weights.blocks or step.on_integers:
        return None
    if step.weights not in QUANTIZED_BITS:
        return "the node's fast_math is off"
    if step.target != "cpu":
        return f"{step.target} has no kernel for blocks"
    if len(weights.shape) != 2:
        return "they are a batch of matrices"
    rows, depth = Sizes({}).shape(weights.shape[::-1] if axis else weights.shape)
    if depth < QUANTIZED_BLOCK or not rows:
        return "a row is shorter than a block"
    if port == 0 and rows * depth < _SMALLEST_TABLE:
        return "the table is small"
    if port == 0 and _is_factor(step.output, readers):
        return "the table holds factors, and no embeddings"
    magnitudes = largest(accessor_of(weights), axis)
    if not np.isfinite(magnitudes).all():
        return "some are not finite"

    weights = derive(Transposed(), weights) if axis else weights
    step.inputs[port] = derive(Quantized.of(step.weights, magnitudes), weights)
    step.op = (
        replace(step.op, transpose_b=True)
        if isinstance(step.op, nodes.MatMul)
        else lookup_of(step, 0)
    )
    return None


def _is_factor(value: Value, readers: Mapping[Value, Sequence[Step]]) -> bool:
    """Whether it multiplies what a run computes, as the cosines of a rotary embedding do."""
    moved, seen = [value], {value}
    for x in moved:
        for step in readers.get(x, ()):
            if step.op.keeps_range or isinstance(step.op, nodes.Cast):
                moved += (y for y in step.outputs if y not in seen)
                seen.update(step.outputs)
            elif step.op.kind in ("multiply", "rotary"):
                others = (other for other in step.inputs if other is not x and not other.constant)
                if any(other.shape[-1:] not in ((), (1,)) for other in others):
                    return True
    return False
