"""Copies what some outputs need out of a user's graph, so that compiling never changes it."""

from __future__ import annotations

import functools
import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from tilework.errors import concerning
from tilework.graph.dataflow import Constant, Dataflow, Step, Value
from tilework.graph.dims import Shape, Sizes
from tilework.graph.dtypes import FLOAT16, Array, DType
from tilework.graph.hints import Hints
from tilework.graph.node import NodeDef
from tilework.graph.nodes import Control
from tilework.graph.stages import Stage
from tilework.graph.tensor import Tensor, data_of
from tilework.graph.weights import SMALL_CONSTANT, Lazy, packed_forms, read

_NOMINAL_FOUND_SIZE = 64  # For one that depends on values.


class Mode(NamedTuple):
    """What nodes get where their own hints are silent."""

    defaults: Hints
    precision: DType | None
    weights: str | None
    pinned: Container[str]

    def of(self, node: NodeDef) -> Mode:
        """A node without fast math, or in "float32", is spared every narrowing."""
        hints = node.hints
        if node.name in self.pinned or (hints.precision, hints.fast_math) == ("float32", None):
            hints = replace(hints, fast_math=False)
        is_spared = hints.fast_math is False
        own = {"float16": FLOAT16, "float32": None, None: None if is_spared else self.precision}
        weights = "float32" if self.weights and is_spared else self.weights
        return Mode(hints.over(self.defaults), own[hints.precision], weights, self.pinned)


def extract(stages: Sequence[Stage], mode: Mode, constants: dict[Lazy, Constant]) -> list[Dataflow]:
    """A flow for each stage. `constants` gains the one that stands for each accessor in them."""
    nominal = nominal_values([x.shape for x in stages[0].inputs.values()])
    return [_flow(stage, mode, nominal, constants) for stage in stages]


def _flow(
    stage: Stage, mode: Mode, nominal: Mapping[str, int], constants: dict[Lazy, Constant]
) -> Dataflow:
    @functools.cache
    def value_of(tensor: Tensor) -> Value:
        data = data_of(tensor)
        if data is None:
            return Value(tensor.shape, tensor.dtype)
        if data not in constants:
            constants[data] = _constant(tensor.name, data)
        return Value(tensor.shape, tensor.dtype, constants[data])

    def passed(tensor: Tensor) -> Value:
        """A driver gets even its constants as arrays."""
        value = value_of(tensor)
        value.constant = None if stage.is_driven else value.constant
        return value

    nominal = {**dict.fromkeys(stage.given, _NOMINAL_FOUND_SIZE), **nominal}
    steps, conditions = [], dict.fromkeys(stage.assumptions, "the imported graph")
    for node in stage.nodes:
        own = mode.of(node)
        step = Step(
            node.op,
            list(map(passed, node.inputs)),
            list(map(value_of, node.outputs)),
            (node.name,),
            own.defaults,
            node.explicit,
            precision=own.precision,
            weights=own.weights,
        )
        if isinstance(node.op, Control):
            inner = {name: Sizes(nominal)[size] for name, size in node.op.bindings}
            bodies = stage.bodies[node]
            step.bodies = [[_flow(part, own, inner, constants) for part in body] for body in bodies]
        steps.append(step)
        conditions.update(dict.fromkeys(node.conditions, step.label))
    inputs = {name: value_of(tensor) for name, tensor in stage.inputs.items()}
    outputs = {name: value_of(tensor) for name, tensor in stage.outputs.items()}
    return Dataflow(
        inputs, outputs, steps, conditions, nominal, stage.given, stage.reads, stage.is_driven
    )


def nominal_values(inputs: Sequence[Shape]) -> dict[str, int]:
    """Stand-ins for the dynamic sizes, to choose methods by: a batch of one, and large rest."""
    sizes: dict[str, int] = {}
    for shape in inputs:
        for axis, size in enumerate(shape):
            if not isinstance(size, int):
                sizes.setdefault(str(size), 256 if axis else 1)
    return sizes


def _constant(name: str, data: Lazy) -> Constant:
    def load() -> Array:
        with concerning(f"weights {name!r}"):
            return read(data)

    @functools.cache
    def load_once() -> Array:
        return load().copy()  # An accessor may fill the same buffer again for its next caller.

    is_small = math.prod(data.shape) <= SMALL_CONSTANT
    return Constant(load_once if is_small else load, packed_forms(data), data=data)
