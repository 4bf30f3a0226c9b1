"""A graph's recipe as a model keeps it: with a copy only of the weights that it cannot unpack."""

from __future__ import annotations

import functools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tilework.errors import ModelError
from tilework.graph import nodes
from tilework.graph.dataflow import Constant, Dataflow, Order, Value
from tilework.graph.derivations import Link, Transposed, restored, sources_of
from tilework.graph.dtypes import FLOAT16, FLOAT32, Array, DType
from tilework.graph.saved_weights import Saved, saved
from tilework.graph.weights import SMALL_CONSTANT, Lazy, read
from tilework.runtime.frozen import Frozen, freeze, thaw

if TYPE_CHECKING:
    from tilework.graph.recipe import Recipe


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
    links: tuple[Link, ...] = ()  # From that to the weights.

    def then(self, link: Link) -> _InModel:
        return _InModel(self.number, (*self.links, link))


def _found_in(numbers: Mapping[Constant, int], forms: Sequence[Form]) -> dict[Lazy, _InModel]:
    """The weights that the model's constants can give back, each by the shortest way."""
    found = {c.data: _InModel(number) for c, number in numbers.items() if c.data}
    pending = list(found)
    for made in pending:
        for source, link in sources_of(made):
            if source not in found and link.how.restores(link.port):
                found[source] = found[made].then(link)
                pending.append(source)
    for data, value, perm in forms:
        if (folded := value.constant) and perm is not None:
            whole = found.get(folded.data) if folded.data else None
            if whole := _InModel(numbers[folded]) if folded in numbers else whole:
                found.setdefault(data, whole.then(Link(Transposed(perm), 0)))
    return found


def unused(weights: Iterable[Lazy], forms: Sequence[Form]) -> set[Lazy]:
    used = [form.data for form in forms]
    for data in used:
        used.extend(source for source, _ in sources_of(data))
    return set(weights).difference(used)


class KeptRecipe(NamedTuple):
    frozen: Frozen
    weights: list[
        tuple[tuple[int, ...], DType, _InModel | Saved | None]
    ]  # None if they are pruned.

    @classmethod
    def of(
        cls,
        recipe: Recipe,
        forms: Sequence[Form],
        numbers: Mapping[Constant, int],
        pruned: Collection[Lazy],
    ) -> KeptRecipe:
        in_model = _found_in(numbers, forms)

        def kept(data: Lazy) -> _InModel | Saved | None:
            if data in pruned and math.prod(data.shape) > SMALL_CONSTANT:
                return None
            return in_model.get(data) or saved(data)

        frozen, weights = freeze(recipe, Lazy)
        return cls(frozen, [(data.shape, data.dtype, kept(data)) for data in weights])

    def thawed(self, constants: Sequence[Lazy]) -> Recipe:
        """Given the model's, with their packed forms for variants to share."""
        restore = functools.cache(restored)  # Sources that share a way share its accessors.

        def accessor(shape: tuple[int, ...], dtype: DType, kept: _InModel | Saved | None) -> Lazy:
            if not isinstance(kept, _InModel):
                return Lazy(shape, dtype, _refuse_pruned) if kept is None else kept.accessor()
            data = functools.reduce(restore, kept.links, constants[kept.number])
            return (
                data if data.dtype == dtype else Lazy(shape, dtype, functools.partial(read, data))
            )

        recipe: Recipe = thaw(self.frozen, [accessor(*entry) for entry in self.weights])
        return recipe


def _refuse_pruned() -> Array:
    raise ModelError("they were pruned by `outputs=`")
