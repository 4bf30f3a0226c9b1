"""From what the compiler has decided to a model that runs. It needs none of the passes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from tilework.backends import Backends
from tilework.errors import ModelError, memory_for
from tilework.graph.dataflow import Constant, Dataflow
from tilework.graph.facts import Facts
from tilework.graph.saved_weights import saved
from tilework.graph.weights import Lazy, keep_packed_forms, read
from tilework.runtime.driver import pipeline_of
from tilework.runtime.frozen import Frozen, freeze, thaw
from tilework.runtime.kept_recipe import KeptRecipe
from tilework.runtime.model import Model, Signature
from tilework.runtime.options import Options
from tilework.runtime.program import Host
from tilework.runtime.unpackers import Unpackers
from tilework.runtime.variants import Variant, Variants
from tilework.version import VERSION

if TYPE_CHECKING:
    from tilework.graph.recipe import Recipe
    from tilework.graph.state import Phase, State


class Flows(NamedTuple):
    stages: list[list[Dataflow]]  # Of each phase. A model without state has one.
    outputs: list[list[str]]  # Of each phase.
    state: State | None
    phases: list[Phase]


class Compiled(NamedTuple):
    """Plain data, but for its constants and the memories of devices."""

    flows: Flows
    portable: Frozen  # The flows before any kernel was chosen, which is what a pickle holds.
    constants: list[Constant]  # Those that the frozen copy leaves out.
    signature: Signature
    options: Options
    recipe: KeptRecipe | None


def assemble(compiled: Compiled, host: Host, unpackers: Unpackers | None = None) -> Model:
    """Packs the weights, and uses up the flows."""
    (stages, outputs, state, phases), portable, constants, signature, options, recipe = compiled
    unpackers = unpackers or Unpackers()
    pipelines = [pipeline_of(*both, host, unpackers) for both in zip(stages, outputs, strict=True)]
    weights = [keep_packed_forms(unpackers.accessor(c), c.packed) for c in constants]
    variants = None
    if recipe is not None:
        variants = Variants(partial(_variant, host, partial(recipe.thawed, weights), options))
    settings = signature, options, recipe, host.backends.threads, host.memory_limit
    pickled = partial(_pickled, portable, weights, *settings)
    if state:
        from tilework.runtime.context import StatefulModel

        return StatefulModel(pipelines, signature, pickled, variants, state, phases)
    return Model(pipelines[0], signature, pickled, variants)


def _variant(
    host: Host, recipe: Callable[[], Recipe], options: Options, facts: Facts
) -> Variant[Model]:
    from tilework.runtime.compiler import variant

    return variant(host, recipe(), options, facts)


@memory_for("pickle the model")
def _pickled(
    portable: Frozen, weights: Sequence[Lazy], signature: Signature, *settings: object
) -> tuple[object, ...]:
    frozen, _ = freeze(signature)  # Its sizes may be nested too deeply for pickle.
    return _unpickled, (VERSION, portable, list(map(saved, weights)), frozen, *settings)


def _unpickled(version: str, *parts: Any) -> Model:
    from tilework.runtime.compiler import for_this_machine

    if version != VERSION:
        raise ModelError(
            f"the model was pickled by Tilework {version}, and this is {VERSION}; compile it again"
        )
    portable, weights, signature, *settings, threads, memory_limit = parts
    accessors = (copy.accessor() for copy in weights)
    constants = [Constant(partial(read, x), data=x) for x in accessors]
    host = Host(Backends(threads), memory_limit)
    flows = for_this_machine(thaw(portable, constants), host.backends)
    return assemble(Compiled(flows, portable, constants, thaw(signature, ()), *settings), host)
