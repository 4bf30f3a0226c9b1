"""From a graph to a model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import DTypeLike

from tilework.backends import Backends
from tilework.errors import ModelError, UnsupportedError, concerning, expected_one_of, memory_for
from tilework.graph import arguments
from tilework.graph.block_derivations import QUANTIZED_BITS
from tilework.graph.builder import Graph, core_of
from tilework.graph.core import Core
from tilework.graph.dataflow import Constant, Dataflow, Step, Value
from tilework.graph.dtypes import FLOAT16, FLOATS, Array, DType, tensor_dtype
from tilework.graph.extract import extract
from tilework.graph.facts import Facts
from tilework.graph.hints import Hints
from tilework.graph.phases import phases_of
from tilework.graph.recipe import Recipe
from tilework.graph.saved_weights import saved
from tilework.graph.stages import stages_for
from tilework.graph.state import Phase, State
from tilework.graph.tensor import Tensor, TensorInfo, data_of
from tilework.graph.weights import Lazy, keep_packed_forms, read
from tilework.onnx import opened
from tilework.passes import CANONICAL, FOR_THIS_MACHINE, PORTABLE, Pass, Services, run_passes
from tilework.passes.choose import choose_kernels
from tilework.passes.layout import choose_layouts
from tilework.passes.lookups import tie_blocks, tie_packed
from tilework.passes.state import hold_state
from tilework.runtime.context import StatefulModel
from tilework.runtime.driver import pipeline_of
from tilework.runtime.kept_recipe import Form, KeptRecipe, forms_in, unused
from tilework.runtime.model import Model, Signature
from tilework.runtime.portable import Frozen, Unpackers, freeze, thaw
from tilework.runtime.program import Program
from tilework.runtime.variants import Variant, Variants
from tilework.version import VERSION

if TYPE_CHECKING:
    from tilework.onnx import OnnxSource

_DEFAULTS = Hints("cpu", "auto", False)


def compile(
    graph: Graph | OnnxSource,
    *,
    target: str = "cpu",
    fast_math: bool = False,
    conv_method: str = "auto",
    precision: DTypeLike | None = None,
    weights: str | None = None,
    threads: int | None = None,
    outputs: Sequence[str | Tensor] | None = None,
    state: str | Mapping[str, str] | None = None,
) -> Model:
    """Compiles a graph, or anything that `from_onnx` takes. The graph is left as it is.

    `target`, `fast_math` and `conv_method` fill in the hints that nodes leave unset.
    `precision="float16"` stores weights and inner tensors as FP16, except at nodes whose
    `fast_math` is off. `weights="int8"` or `"int4"` quantises constant matrices in blocks, with the
    same exception. `outputs` picks any tensors as the outputs; the rest is pruned.
    `state` maps inputs to the outputs that feed them in a context's next run, or is "auto".
    """
    hints = Hints(target, conv_method, fast_math)
    return compile_on(
        Backends(threads), graph, hints, precision, outputs, state=state, weights=weights
    )


@memory_for("compile the model")
def compile_on(
    backend: Backends,
    graph: Graph | OnnxSource,
    hints: Hints,
    precision: DTypeLike | None = None,
    outputs: Sequence[str | Tensor] | None = None,
    first_passes: Sequence[Pass] = (),
    last_passes: Sequence[Pass] = (),
    state: str | Mapping[str, str] | None = None,
    weights: str | None = None,
) -> Model:
    """Models on the same back ends share the devices' queues and arenas."""
    defaults = hints.over(_DEFAULTS)
    if precision is not None and tensor_dtype(precision) not in FLOATS:
        raise UnsupportedError(
            f"expected float32 or float16 for precision, got {tensor_dtype(precision)}"
        )
    narrow = FLOAT16 if precision is not None and tensor_dtype(precision) == FLOAT16 else None
    if weights is not None:
        arguments.choice(weights, "weights", QUANTIZED_BITS)
    backend(defaults.target or "cpu")

    passes = tuple(first_passes), tuple(last_passes)
    options = _Options(defaults, narrow, weights, None, *passes, state)
    with ExitStack() as held:
        source = core_of(graph if isinstance(graph, Graph) else held.enter_context(opened(graph)))
        chosen = _chosen_outputs(source, outputs)
        if outputs is not None:
            options = options._replace(outputs=tuple(chosen))
        facts = None if state is None else State.read(source, state).lengths_apart(source)
        if facts and source.origin:
            source = Recipe(source, source.origin).build(facts)
            held.callback(source.release)
            chosen = _chosen_outputs(source, options.outputs)
        portable, signature, forms = _lowered(backend, source, chosen, options)
        if portable.state:
            cached = [name for cache in portable.phases[0].caches for name in cache.pasts]
            pairs = state if isinstance(state, str) else dict(state or {})
            options = options._replace(state=pairs, cached=tuple(cached))
        recipe = None
        if source.origin is not None:
            given = {data for x in source.tensors.values() if (data := data_of(x))}
            prunes = outputs is not None and signature.is_whole
            pruned = unused(given, forms) if prunes else ()
            recipe = KeptRecipe.of(Recipe(source, source.origin), forms, portable.constants, pruned)
        return _finished(backend, portable, signature, options, recipe)


class _Options(NamedTuple):
    defaults: Hints
    narrow: DType | None
    weights: str | None
    outputs: tuple[str, ...] | None
    first_passes: tuple[Pass, ...]
    last_passes: tuple[Pass, ...]
    state: str | Mapping[str, str] | None
    cached: tuple[str, ...] | None = None  # The states that a variant must hold as its model does.


class _Portable(NamedTuple):
    """Flows before any kernel is chosen, with a frozen copy and the numbers of its constants."""

    flows: list[list[Dataflow]]  # The stages of each phase. A model without state has one.
    outputs: list[list[str]]  # Of each phase.
    state: State | None
    phases: list[Phase]
    frozen: Frozen  # All of the above.
    constants: dict[Constant, int]


def _lowered(
    backend: Backends, graph: Core, chosen: Mapping[str, Tensor], options: _Options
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
    flows = [
        extract(x, options.defaults, options.narrow, options.weights, constants) for x in stages
    ]
    forms = forms_in([flow for each in flows for flow in each], constants) if graph.origin else []
    taken = {name for each in flows for name in each[0].inputs}
    flows = _rewritten(flows, [*options.first_passes, *CANONICAL], backend)
    phases = hold_state(flows, state, chosen, options.cached, _services(backend)) if state else []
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
    frozen, weights = freeze((flows, names, state, phases), Constant)
    numbers = {c: i for i, c in enumerate(weights)}
    return _Portable(flows, names, state, phases, frozen, numbers), signature, forms


def _rewritten(
    flows: Sequence[Sequence[Dataflow]], passes: Sequence[Pass], backend: Backends
) -> list[list[Dataflow]]:
    return [[run_passes(passes, flow, _services(backend)) for flow in each] for each in flows]


def _finished(
    backend: Backends,
    portable: _Portable,
    signature: Signature,
    options: _Options,
    recipe: KeptRecipe | None,
) -> Model:
    unpackers = Unpackers()
    chosen = _rewritten(portable.flows, FOR_THIS_MACHINE, backend)
    tie_packed(chain(*chosen))
    phases = zip(chosen, portable.outputs, strict=True)
    pipelines = [pipeline_of(flows, names, backend, unpackers) for flows, names in phases]
    weights = [keep_packed_forms(unpackers.accessor(c), c.packed) for c in portable.constants]
    state = signature, options, recipe, backend.threads
    variants = None
    if recipe is not None:
        thawed = partial(recipe.thawed, weights)
        variants = Variants(partial(_variant, backend, thawed, options))
    pickled = partial(_pickled, portable.frozen, weights, *state)
    if portable.state:
        return StatefulModel(
            pipelines, signature, pickled, variants, portable.state, portable.phases
        )
    return Model(pipelines[0], signature, pickled, variants)


@memory_for("compile the model for these inputs")
def _variant(
    backend: Backends, recipe: Callable[[], Recipe], options: _Options, facts: Facts
) -> Variant[Model]:
    graph = recipe().build(facts)
    try:
        chosen = _chosen_outputs(graph, options.outputs)
        portable, signature, _ = _lowered(backend, graph, chosen, options)
        model = _finished(backend, portable, signature, options, None)
        ranks = {x: len(facts.shapes[x]) for x in graph.origin.unranked} if graph.origin else {}
        return Variant(model, graph.optional_inputs.intersection(facts.shapes), ranks)
    finally:
        graph.release()


@memory_for("pickle the model")
def _pickled(frozen: Frozen, weights: Sequence[Lazy], *state: object) -> tuple[object, ...]:
    return _unpickled, (VERSION, frozen, list(map(saved, weights)), *state)


def _unpickled(version: str, *state: Any) -> Model:
    if version != VERSION:
        raise ModelError(
            f"the model was pickled by Tilework {version}, and this is {VERSION}; compile it again"
        )
    frozen, weights, signature, options, recipe, threads = state
    accessors = (copy.accessor() for copy in weights)
    constants = {Constant(partial(read, x), data=x): i for i, x in enumerate(accessors)}
    portable = _Portable._make((*thaw(frozen, list(constants)), frozen, constants))
    return _finished(Backends(threads), portable, signature, options, recipe)


def _services(backend: Backends) -> Services:
    def evaluate(step: Step, arrays: Sequence[Array]) -> Sequence[Array]:
        services = _services(backend)
        alone = choose_layouts(choose_kernels(_isolated(step), services), services)
        with concerning(step.label):
            return Program(alone, backend).runner().run(tuple(arrays))

    return Services(backend, evaluate)


def _chosen_outputs(graph: Core, outputs: Sequence[str | Tensor] | None) -> dict[str, Tensor]:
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


def _isolated(step: Step) -> Dataflow:
    """The step alone, at full precision on the CPU, with an input for each operand."""
    inputs: list[Value] = []

    def fed(value: Value) -> Value:
        inputs.append(Value(value.shape, value.dtype))
        return inputs[-1]

    outputs = [Value(y.shape, y.dtype) for y in step.outputs]
    alone = Step(step.op, step.inputs, outputs, step.origins, _DEFAULTS, Hints(), step.epilogue)
    alone.replace_operands(fed)
    numbered = [{str(i): value for i, value in enumerate(values)} for values in (inputs, outputs)]
    return Dataflow(numbered[0], numbered[1], [alone])
