"""A graph's recipe as a model keeps it: with a copy only of the weights that it cannot unpack."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tilework.errors import ModelError
from tilework.graph import nodes
from tilework.graph.dataflow import Constant, Dataflow, Order, Value
from tilework.graph.dtypes import FLOAT16, FLOAT32, Array, DType
from tilework.graph.extract import SMALL_CONSTANT
from tilework.graph.recipe import Recipe
from tilework.graph.weights import Lazy, keep_packed_forms, read
from tilework.runtime.portable import Frozen, freeze, thaw


class Form(NamedTuple):
    """A value that holds all of some weights, once it is folded."""

    data: Lazy
    value: Value
    perm: Order | None  # The weights' axis for each of its own. None if it is the weights as such.


def forms_in(flows: Sequence[Dataflow], constants: Mapping[Lazy, Constant]) -> list[Form]:
    """Before any pass. Files often transpose or widen their weights, which can be undone."""
    own = {c: Form(data, Value(data.shape, data.dtype, c), None) for data, c in constants.items()}
    made: dict[Value, Form] = {}
    everywhere = (inner for flow in flows for inner in flow.with_bodies())
    for step in (step for flow in everywhere for step in flow.steps if step.inputs):
        x = step.inputs[0]
        if form := own[x.constant] if x.constant else made.get(x):
            perm = form.perm or tuple(range(len(x.shape)))
            if isinstance(step.op, nodes.Transpose):
                made[step.output] = Form(
                    form.data, step.output, tuple(perm[i] for i in step.op.perm)
                )
            elif step.op == nodes.Cast(FLOAT32) and x.dtype == FLOAT16:
                made[step.output] = Form(form.data, step.output, perm)
            elif step.op == nodes.Cast(x.dtype):
                made[step.output] = form
    return [*own.values(), *made.values()]


class _InModel(NamedTuple):
    number: int  # Of the model's constant.
    perm: Order | None


class KeptRecipe(NamedTuple):
    frozen: Frozen
    weights: list[
        tuple[tuple[int, ...], DType, _InModel | Array | None]
    ]  # None if they are pruned.

    @classmethod
    def of(
        cls,
        recipe: Recipe,
        forms: Sequence[Form],
        numbers: Mapping[Constant, int],
        pruned: Collection[Lazy],
    ) -> KeptRecipe:
        in_model: dict[Lazy, _InModel] = {}
        for data, value, perm in forms:
            if value.constant and value.constant in numbers:
                in_model.setdefault(data, _InModel(numbers[value.constant], perm))

        def kept(data: Lazy) -> _InModel | Array | None:
            if data in pruned and math.prod(data.shape) > SMALL_CONSTANT:
                return None
            return in_model.get(data) or read(data).copy()

        frozen, weights = freeze(recipe, Lazy)
        return cls(frozen, [(data.shape, data.dtype, kept(data)) for data in weights])

    def thawed(
        self, loaders: Sequence[Callable[[], Array]], packed: Sequence[dict[Hashable, object]]
    ) -> Recipe:
        """Given those of the model's constants, so that variants share its packed weights."""

        def accessor(shape: tuple[int, ...], dtype: DType, kept: _InModel | Array | None) -> Lazy:
            if not isinstance(kept, _InModel):
                return Lazy(shape, dtype, _refuse_pruned if kept is None else kept.view)
            if kept.perm is not None:
                return Lazy(shape, dtype, partial(_restored, loaders[kept.number], kept.perm))
            return keep_packed_forms(Lazy(shape, dtype, loaders[kept.number]), packed[kept.number])

        recipe: Recipe = thaw(self.frozen, [accessor(*entry) for entry in self.weights])
        return recipe


def _restored(load: Callable[[], Array], perm: Order) -> Array:
    return load().transpose(np.argsort(perm))


def _refuse_pruned() -> Array:
    raise ModelError("they were pruned by `outputs=`")
