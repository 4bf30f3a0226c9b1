"""Copies what some outputs need out of a user's graph, so that compiling never changes it."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping

from tilework.errors import concerning
from tilework.graph.dataflow import Constant, Dataflow, Step, Value, needed_for
from tilework.graph.dims import names_in
from tilework.graph.dtypes import Array, DType
from tilework.graph.graph import GraphBase
from tilework.graph.hints import Hints
from tilework.graph.tensor import Tensor
from tilework.graph.weights import Lazy

# Constants up to this many elements are read once and kept until the model is compiled.
SMALL_CONSTANT = 16384


def extract(
    graph: GraphBase, outputs: Mapping[str, Tensor], defaults: Hints, precision: DType | None
) -> Dataflow:
    constants: dict[Lazy, Constant] = {}

    @functools.cache
    def value_of(tensor: Tensor) -> Value:
        data = tensor._data
        if data is None:
            return Value(tensor.shape, tensor.dtype)
        if data not in constants:
            constants[data] = _constant(tensor.name, data)
        return Value(tensor.shape, tensor.dtype, constants[data])

    steps = [
        Step(
            node._op,
            [value_of(tensor) for tensor in node.inputs],
            [value_of(tensor) for tensor in node.outputs],
            (node.name,),
            node._explicit.over(node._inherited).over(defaults),
            node._explicit,
            precision=None if node.fast_math is False else precision,
        )
        for node in graph.nodes.values()
    ]
    results = {name: value_of(tensor) for name, tensor in outputs.items()}
    steps = needed_for(results.values(), steps)
    conditions = {
        condition: step.label
        for step in steps
        for condition in graph.nodes[step.origins[0]]._conditions
    }
    inputs = {name: value_of(tensor) for name, tensor in graph.inputs.items()}
    return Dataflow(inputs, results, steps, conditions)


def drop_unused_inputs(flow: Dataflow) -> None:
    """An input stays if it is read, or if it alone tells a dynamic size that is needed."""

    def sizes_of(value: Value) -> set[str]:
        return {name for size in value.shape for name in names_in(size)}

    uses = flow.uses()
    missing = {name for step in flow.steps for value in step.outputs for name in sizes_of(value)}
    for value in flow.inputs.values():
        if value in uses:
            missing -= sizes_of(value)
    flow.inputs = {
        name: value
        for name, value in flow.inputs.items()
        if value in uses or sizes_of(value) & missing
    }


def _constant(name: str, data: Lazy) -> Constant:
    def load() -> Array:
        with concerning(f"weights {name!r}"):
            return data._read()

    @functools.cache
    def load_once() -> Array:
        return load().copy()  # An accessor may fill the same buffer again for its next caller.

    packings = {} if data._packings is None else data._packings
    return Constant(load_once if math.prod(data.shape) <= SMALL_CONSTANT else load, packings)
