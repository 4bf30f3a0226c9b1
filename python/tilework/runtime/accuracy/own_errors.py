"""Each product's error against FP32 on the very operands that it had, a few layers at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tilework.graph.builder import Graph, core_of
from tilework.graph.dims import Sizes, names_in
from tilework.graph.dtypes import Array
from tilework.graph.node import NodeDef
from tilework.graph.nodes import Attention, Role
from tilework.graph.nodes.recurrent import CELLS
from tilework.graph.tensor import Tensor
from tilework.runtime.accuracy.trials import Trials, relative_error
from tilework.runtime.compile import compile
from tilework.runtime.model import shapes_of
from tilework.runtime.reports import StepRow

# What products are as steps.
_LOWERED = ("attention", "conv2d", "conv3d", "matmul", *(cell.kind for cell in CELLS.values()))
_LEAST_BUDGET = 64 << 20
_FOUND_SIZE = 256  # A guess at one that depends on values.


class Layer(NamedTuple):
    node: NodeDef
    step: StepRow
    stored: Tensor  # The result of the last node that is fused into its step.

    @property
    def tensors(self) -> list[Tensor]:
        return [*self.node.inputs, self.node.outputs[0], self.stored]


def own_errors(trials: Trials) -> dict[Layer, float]:
    layers, budget = _layers_of(trials)
    errors: dict[Layer, float] = {}
    for some in _within(budget, layers, _sizes_of(trials)):
        with trials.doing(f"layer {len(errors) + 1} of {len(layers)}"):
            watched = {x.name: x for layer in some for x in layer.tensors}
            seen = trials.model(list(watched.values())).run(trials.inputs)
            errors |= {layer: _error_of(layer, seen, trials.threads) for layer in some}
            del seen
    return errors


def _layers_of(trials: Trials) -> tuple[list[Layer], int]:
    """And the bytes of their tensors that may be held at once."""
    with trials.doing("the layers"):
        model = trials.model()
        model.run(trials.inputs)  # It may be a variant that has the steps.
        rows = model.explain()
    products = (row for row in rows if row.kernel != "view" and row.op.startswith(_LOWERED))
    steps = {name: row for row in products for name in row.nodes}
    nodes = [node for node in core_of(trials.graph).nodes.values() if node.name in steps]
    stored = {steps[node.name]: node.outputs[0] for node in nodes}
    layers = [
        Layer(node, steps[node.name], stored[steps[node.name]])
        for node in nodes
        if node.op.role is Role.PRODUCT
    ]
    return layers, max(rows.weight_bytes, _LEAST_BUDGET)


def _sizes_of(trials: Trials) -> Sizes:
    shapes, graph = shapes_of(trials.inputs), trials.graph
    names = (name for x in graph.tensors.values() for size in x.shape for name in names_in(size))
    pairs = (zip(x.shape, shapes.get(name, ()), strict=False) for name, x in graph.inputs.items())
    given = {str(size): value for each in pairs for size, value in each}
    return Sizes(dict.fromkeys(names, _FOUND_SIZE) | given)


def _within(budget: int, layers: Sequence[Layer], sizes: Sizes) -> Iterator[list[Layer]]:
    some: list[Layer] = []
    held: dict[str, int] = {}
    for layer in layers:
        own = {x.name: math.prod(sizes.shape(x.shape)) * x.dtype.itemsize for x in layer.tensors}
        if some and sum((held | own).values()) > budget:
            yield some
            some, held = [], {}
        some.append(layer)
        held |= own
    if some:
        yield some


def _error_of(layer: Layer, seen: Mapping[str, Array], threads: int | None) -> float:
    node, storage = layer.node, layer.step.storage
    exact = _exactly(node, [seen[x.name] for x in node.inputs], threads)
    error = relative_error(seen[node.outputs[0].name], exact)
    if "float" not in storage:
        return error
    whole = seen[layer.stored.name]  # Watched tensors are not narrowed, as the model's are.
    with np.errstate(over="ignore"):
        return math.hypot(error, relative_error(whole.astype(storage, copy=False), whole))


def _exactly(node: NodeDef, operands: list[Array], threads: int | None) -> Array:
    alone, op = Graph(), node.op
    if isinstance(op, Attention) and op.size_names():  # Its keys begin with those of the past.
        op = replace(op, causal_offset=operands[1].shape[-2] - operands[0].shape[-2])
    tensors = [alone.input(str(port), x.shape, x.dtype) for port, x in enumerate(operands)]
    wide = [alone.cast(x, "float32") if x.dtype.kind == "f" else x for x in tensors]
    alone.output("y", core_of(alone).add_op(op, wide))
    result: Array = compile(alone, threads=threads, conv_method="gemm")(*operands)
    return result
