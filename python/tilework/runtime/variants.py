"""Serves the calls that break what an imported graph assumed, by models compiled for them."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from tilework.errors import InputError, ModelError, concerning
from tilework.graph.dtypes import Array, DType, real_array
from tilework.graph.extract import SMALL_CONSTANT
from tilework.graph.recipe import Facts, Recipe
from tilework.graph.weights import Lazy
from tilework.runtime.inputs import AssumptionError
from tilework.runtime.portable import Frozen, freeze, thaw

if TYPE_CHECKING:
    from tilework.runtime.model import Model

_R = TypeVar("_R")

_MOST_KEPT = 8
_MOST_ROUNDS = 64  # Each one learns the sizes of at least one more stage.


class KeptRecipe(NamedTuple):
    """A recipe as a model keeps it: with a copy only of the weights that it cannot unpack."""

    frozen: Frozen
    # Each one's shape and type, and a copy, or the number of a model's constant, or None if pruned.
    weights: list[tuple[tuple[int, ...], DType, Array | int | None]]

    @classmethod
    def of(
        cls, recipe: Recipe, numbers: Mapping[Lazy, int], pruned: Collection[Lazy]
    ) -> KeptRecipe:
        def kept(data: Lazy) -> Array | int | None:
            if data in pruned and math.prod(data.shape) > SMALL_CONSTANT:
                return None
            return numbers[data] if data in numbers else data._read().copy()

        frozen, weights = freeze(recipe, Lazy)
        return cls(frozen, [(data.shape, data.dtype, kept(data)) for data in weights])

    def thawed(
        self, loaders: Sequence[Callable[[], Array]], packings: Sequence[dict[Hashable, object]]
    ) -> Recipe:
        """Given those of the model's constants, so that variants share its packed weights."""
        weights = []
        for shape, dtype, kept in self.weights:
            if isinstance(kept, int):
                weights.append(Lazy(shape, dtype, loaders[kept]))
                weights[-1]._packings = packings[kept]
            else:
                weights.append(Lazy(shape, dtype, _refuse_pruned if kept is None else kept.view))
        recipe: Recipe = thaw(self.frozen, weights)
        return recipe


def _refuse_pruned() -> Array:
    raise ModelError("they were pruned by `outputs=`")


class Variant(NamedTuple):
    model: Model
    fed: frozenset[str]  # The optional inputs that it takes.
    held: Mapping[str, Array]  # Those of them that it takes only with these values.


class Variants:
    def __init__(self, compile_for: Callable[[Facts], Variant]) -> None:
        self._compile_for = compile_for
        self._kept: tuple[Variant, ...] = ()  # The latest first. Threads replace it whole.

    def serve(
        self,
        feed: Mapping[str, Any],
        fed: frozenset[str],
        sizes: Mapping[str, int],
        use: Callable[[Model], _R],
    ) -> _R:
        """`use` runs a model on the feed. `sizes` are those that an earlier attempt has found."""
        arrays = {}
        for name, value in feed.items():
            with concerning(f"input {name!r}"):
                arrays[name] = real_array(value, InputError)
        for variant in self._kept:
            held = variant.held.items()
            if variant.fed == fed and all(np.array_equal(arrays[name], x) for name, x in held):
                try:
                    return self._use(variant, use)
                except AssumptionError as error:
                    sizes = max(sizes, error.sizes, key=len)

        shapes = {name: array.shape for name, array in arrays.items()}
        tried = []
        while True:
            tried.append(sizes)
            try:
                variant = self._compile_for(Facts(shapes, {n: arrays[n] for n in fed}, sizes))
            except ModelError as error:
                raise InputError(f"with inputs of the shapes {shapes}: {error}") from error
            try:
                return self._use(variant, use)
            except AssumptionError as error:
                if error.sizes in tried or len(tried) == _MOST_ROUNDS:
                    raise
                sizes = error.sizes

    def _use(self, variant: Variant, use: Callable[[Model], _R]) -> _R:
        """It is kept even if the run fails, unless that shows it to be the wrong one."""
        suits = True
        try:
            return use(variant.model)
        except AssumptionError:
            suits = False
            raise
        finally:
            if suits:
                self._kept = (variant, *(v for v in self._kept if v is not variant))[:_MOST_KEPT]
