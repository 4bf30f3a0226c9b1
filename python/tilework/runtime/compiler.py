"""From a graph to flows with their kernels chosen."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from tilework import onnx
from tilework.backends import Backends
from tilework.errors import ModelError, expected_one_of, memory_for
from tilework.graph import arguments
from tilework.graph.builder import Graph, core_of
from tilework.graph.core import Core
from tilework.graph.dataflow import Constant, Dataflow
from tilework.graph.extract import Mode, extract
from tilework.graph.facts import Facts
from tilework.graph.inclusion import copy_with_sizes, shapes_with_sizes
from tilework.graph.phases import phases_of
from tilework.graph.recipe import Recipe
from tilework.graph.stages import stages_for
from tilework.graph.state import State
from tilework.graph.tensor import Tensor, TensorInfo, data_of
from tilework.graph.weights import Lazy
from tilework.notices import LOG, Progress
from tilework.passes import CANONICAL, FOR_THIS_MACHINE, PORTABLE, Pass, run_passes
from tilework.passes.lookups import tie_blocks, tie_packed
from tilework.passes.state import hold_state
from tilework.runtime.assembly import Compiled, Flows, assemble
from tilework.runtime.evaluation import services_of
from tilework.runtime.frozen import Frozen, freeze
from tilework.runtime.kept_recipe import Form, KeptRecipe, forms_in, unused
from tilework.runtime.model import Model, Signature
from tilework.runtime.options import Options
from tilework.runtime.program import Host
from tilework.runtime.sources import GraphFile, Source
from tilework.runtime.variants import Variant


@memory_for("compile the model")
def compile_on(host: Host, graph: Source, options: Options, outputs: object = None) -> Model:
    """Models on the same back ends share the devices' queues and arenas."""
    with compiling(host.backends, graph, options, outputs) as compiled:
        return assemble(compiled, host)


@contextmanager
def compiling(
    backend: Backends, graph: Source, options: Options, outputs: object
) -> Iterator[Compiled]:
    """Its weights can be loaded inside."""
    with ExitStack() as held:
        source = core_of(held.enter_context(_opened(graph)))
        chosen = _chosen_outputs(source, outputs)
        if outputs is not None:
            options = options._replace(outputs=tuple(chosen))
        if source.origin and (facts := _known_beforehand(source, options)):
            source = Recipe(source, source.origin).build(facts)
            held.callback(source.release)
            chosen = _chosen_outputs(source, options.outputs)
        portable, signature, forms = _lowered(
            backend, *_fixed(source, chosen, options, held), options
        )
        if portable.flows.state:
            cached = [name for cache in portable.flows.phases[0].caches for name in cache.pasts]
            options = options._replace(cached=tuple(cached))
        recipe = None
        if source.origin is not None:
            given = {data for x in source.tensors.values() if (data := data_of(x))}
            prunes = outputs is not None and signature.is_whole
            pruned = unused(given, forms) if prunes else ()
            numbers = {constant: i for i, constant in enumerate(portable.constants)}
            recipe = KeptRecipe.of(Recipe(source, source.origin), forms, numbers, pruned)
        flows = for_this_machine(portable.flows, backend)
        yield Compiled(flows, portable.frozen, portable.constants, signature, options, recipe)


@memory_for("compile the model for these inputs")
def variant(host: Host, recipe: Recipe, options: Options, facts: Facts) -> Variant[Model]:
    LOG.info("compiling a variant for the shapes %s", facts.shapes)
    with Progress("compiling a variant").working(), ExitStack() as held:
        graph = recipe.build(facts)
        held.callback(graph.release)
        fixed = _fixed(graph, _chosen_outputs(graph, options.outputs), options, held)
        portable, signature, _ = _lowered(host.backends, *fixed, options)
        flows = for_this_machine(portable.flows, host.backends)
        compiled = Compiled(flows, portable.frozen, portable.constants, signature, options, None)
        ranks = {x: len(facts.shapes[x]) for x in graph.origin.unranked} if graph.origin else {}
        fed = graph.optional_inputs.intersection(facts.shapes)
        return Variant(assemble(compiled, host), fed, ranks)


def for_this_machine(portable: Flows, backend: Backends) -> Flows:
    stages = _rewritten(portable.stages, FOR_THIS_MACHINE, backend)
    tie_packed(chain(*stages))
    return portable._replace(stages=stages)


def _opened(source: Source) -> AbstractContextManager[Graph]:
    if isinstance(source, GraphFile):
        return source.opened(source.path)
    return nullcontext(source) if isinstance(source, Graph) else onnx.opened(source)


def _known_beforehand(graph: Core, options: Options) -> Facts | None:
    """What the options tell of every call, and the import did not know."""
    facts = None if options.state is None else State.read(graph, options.state).lengths_apart(graph)
    if not options.sizes:
        return facts
    return Facts(shapes_with_sizes(graph, options.sizes, facts.shapes if facts else {}))


def _fixed(
    graph: Core, chosen: Mapping[str, Tensor], options: Options, held: ExitStack
) -> tuple[Core, Mapping[str, Tensor]]:
    if not options.sizes:
        return graph, chosen
    copy = core_of(Graph())
    held.callback(copy.release)
    copies = copy_with_sizes(copy, graph, options.sizes)
    return copy, {name: copies[y] for name, y in chosen.items()}


class _Portable(NamedTuple):
    """Flows before any kernel is chosen, and a frozen copy with its constants."""

    flows: Flows
    frozen: Frozen
    constants: list[Constant]


def _lowered(
    backend: Backends, graph: Core, chosen: Mapping[str, Tensor], options: Options
) -> tuple[_Portable, Signature, list[Form]]:
    is_whole = not (graph.origin and graph.origin.awaits)
    state = None if options.state is None else State.read(graph, options.state)
    pairs = state.pairs if state else ()
    presents = {pair.present: graph.outputs[pair.present] for pair in pairs if pair.present}
    if options.outputs is None:
        chosen = {name: y for name, y in chosen.items() if name not in presents}
    bodies = [graph.body({**chosen, **presents})]
    if state and state.branch:
        bodies = phases_of(bodies[0], state.branch.name)

    prunes = is_whole and (options.outputs is not None or len(bodies) > 1)
    constants: dict[Lazy, Constant] = {}
    stages = (stages_for(body, options.defaults, prunes) for body in bodies)
    mode = Mode(options.defaults, options.narrow, options.weights, options.pinned)
    flows = [extract(x, mode, constants) for x in stages]
    forms = forms_in([flow for each in flows for flow in each], constants) if graph.origin else []
    taken = {name for each in flows for name in each[0].inputs}
    flows = _rewritten(flows, [*options.first_passes, *CANONICAL], backend)
    phases = hold_state(flows, state, chosen, options.cached, services_of(backend)) if state else []
    flows = _rewritten(flows, [*PORTABLE, *options.last_passes], backend)
    tie_blocks(chain(*flows))

    held = {pair.past.name for pair in pairs if pair.present}
    inputs = {
        name: replace(TensorInfo.of(x, name), shape=graph.declared_shapes.get(name, x.shape))
        for name, x in graph.inputs.items()
        if name in taken and name not in held
    }
    results = {name: TensorInfo.of(y, name) for name, y in chosen.items()}
    pruned = frozenset(graph.inputs.keys() - inputs.keys() - held)
    signature = Signature(
        inputs, results, pruned, graph.optional_inputs, dict(graph.metadata), is_whole
    )
    names = [
        [n for n in body.outputs if any(n in f.outputs for f in each)]
        for body, each in zip(bodies, flows, strict=True)
    ]
    whole = Flows(flows, names, state, phases)
    return _Portable(whole, *freeze(whole, Constant)), signature, forms


def _rewritten(
    flows: Sequence[Sequence[Dataflow]], passes: Sequence[Pass], backend: Backends
) -> list[list[Dataflow]]:
    services = services_of(backend)
    return [[run_passes(passes, flow, services) for flow in each] for each in flows]


def _chosen_outputs(graph: Core, outputs: object) -> dict[str, Tensor]:
    chosen = dict(graph.outputs)
    if outputs is not None:
        known = {**graph.tensors, **graph.outputs}
        chosen = {}
        for output in arguments.items(outputs, "outputs"):
            if isinstance(output, Tensor):
                name, tensor = output.name, graph.operand(output)
            elif isinstance(output, str) and output in known:
                name, tensor = output, known[output]
            else:
                raise ModelError(expected_one_of("tensor", output, known))
            if name in chosen:
                raise ModelError(f"the output {name!r} is listed twice")
            chosen[name] = tensor
    if not chosen:
        raise ModelError("expected at least one output; declare one with `Graph.output`")
    return chosen
