"""Serves the calls that break what an imported graph assumed, by models compiled for them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from tilework.errors import InputError, ModelError
from tilework.graph.facts import Facts
from tilework.runtime.inputs import AssumptionError

_M = TypeVar("_M")  # A model.
_R = TypeVar("_R")

_MOST_KEPT = 8
_MOST_ROUNDS = 256  # Each one learns the sizes of at least one more stage.


@dataclass(frozen=True)
class Variant(Generic[_M]):
    model: _M
    fed: frozenset[str]  # The optional inputs that it takes.
    ranks: Mapping[str, int]  # Those that it takes for the inputs that declare none.


class Variants(Generic[_M]):
    def __init__(self, compile_for: Callable[[Facts], Variant[_M]]) -> None:
        self._compile_for = compile_for
        self._kept: tuple[Variant[_M], ...] = ()  # The latest first. Threads replace it whole.

    @property
    def latest(self) -> _M | None:
        return next((variant.model for variant in self._kept), None)

    def serve(
        self,
        shapes: Mapping[str, tuple[int, ...]],
        fed: frozenset[str],
        sizes: Mapping[str, int],
        use: Callable[[_M], _R],
    ) -> _R:
        """`use` runs a model on inputs of these shapes. An earlier attempt has found `sizes`."""
        for variant in self._kept:
            if variant.fed == fed and all(len(shapes[x]) == n for x, n in variant.ranks.items()):
                try:
                    return self._use(variant, use)
                except AssumptionError as error:
                    sizes = max(sizes, error.sizes, key=len)

        tried = []
        while True:
            tried.append(sizes)
            try:
                variant = self._compile_for(Facts(shapes, sizes))
            except ModelError as error:
                raise InputError(f"with inputs of the shapes {shapes}: {error}") from error
            try:
                return self._use(variant, use)
            except AssumptionError as error:
                sizes = {**sizes, **error.sizes}  # A body knows only some.
                if sizes in tried or len(tried) == _MOST_ROUNDS:
                    raise

    def _use(self, variant: Variant[_M], use: Callable[[_M], _R]) -> _R:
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
