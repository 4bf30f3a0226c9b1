"""From a graph to a model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import DTypeLike

from tilework.backends import Backends
from tilework.errors import ModelError, UnsupportedError, concerning, expected_one_of, memory_for
from tilework.graph import arguments
from tilework.graph.builder import Graph, core_of
from tilework.graph.core import Core
from tilework.graph.dataflow import Constant, Dataflow, Step, Value
from tilework.graph.dtypes import FLOAT16, FLOATS, Array, DType, tensor_dtype
from tilework.graph.extract import extract
from tilework.graph.facts import Facts
from tilework.graph.hints import Hints
from tilework.graph.recipe import Recipe
from tilework.graph.stages import stages_for
from tilework.graph.state import State
from tilework.graph.tensor import Tensor, TensorInfo, data_of
from tilework.onnx import opened
from tilework.passes import FOR_THIS_MACHINE, PORTABLE, Pass, Services, run_passes
from tilework.passes.choose import choose_kernels
from tilework.passes.layout import choose_layouts
from tilework.runtime.context import StatefulModel
from tilework.runtime.driver import pipeline_of
from tilework.runtime.kept_recipe import Form, KeptRecipe, forms_in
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
    threads: int | None = None,
    outputs: Sequence[str | Tensor] | None = None,
    state: str | Mapping[str, str] | None = None,
) -> Model:
    """Compiles a graph, or anything that `from_onnx` takes. The graph is left as it is.

    `target`, `fast_math` and `conv_method` fill in the hints that nodes leave unset.
    `precision="float16"` stores weights and inner tensors as FP16, except at nodes whose
    `fast_math` is off. `outputs` picks any tensors as the outputs; the rest is pruned.
    `state` maps inputs to the outputs that feed them in a context's next run, or is "auto".
    """
    hints = Hints(target, conv_method, fast_math)
    return compile_on(Backends(threads), graph, hints, precision, outputs, state=state)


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
) -> Model:
    """Models on the same back ends share the devices' queues and arenas."""
    defaults = hints.over(_DEFAULTS)
    if precision is not None and tensor_dtype(precision) not in FLOATS:
        raise UnsupportedError(
            f"expected float32 or float16 for precision, got {tensor_dtype(precision)}"
        )
    narrow = FLOAT16 if precision is not None and tensor_dtype(precision) == FLOAT16 else None
    backend(defaults.target or "cpu")

    options = _Options(defaults, narrow, None, tuple(first_passes), tuple(last_passes))
    with nullcontext(graph) if isinstance(graph, Graph) else opened(graph) as whole:
        source = core_of(whole)
        chosen = _chosen_outputs(source, outputs)
        if state is None:
            return _model(backend, source, chosen, outputs is not None, options)
        described = State.read(source, state)
        presents = {pair.present: source.outputs[pair.present] for pair in described.pairs}
        returned = tuple(name for name in chosen if outputs is not None or name not in presents)
        inner = _model(backend, source, chosen | presents, outputs is not None, options)
        return StatefulModel(inner, described, returned)


def _model(
    backend: Backends, source: Core, chosen: Mapping[str, Tensor], picked: bool, options: _Options
) -> Model:
    if picked:
        options = options._replace(outputs=tuple(chosen))
    portable, signature, forms = _lowered(backend, source, chosen, options)
    recipe = None
    if source.origin is not None:
        weights = {data for x in source.tensors.values() if (data := data_of(x))}
        prunes = picked and signature.is_whole
        pruned = weights - {form.data for form in forms} if prunes else ()
        recipe = KeptRecipe.of(Recipe(source, source.origin), forms, portable.constants, pruned)
    return _finished(backend, portable, signature, options, recipe)


class _Options(NamedTuple):
    defaults: Hints
    narrow: DType | None
    outputs: tuple[str, ...] | None
    first_passes: tuple[Pass, ...]
    last_passes: tuple[Pass, ...]


class _Portable(NamedTuple):
    """Flows before any kernel is chosen, with a frozen copy and the numbers of its constants."""

    flows: list[Dataflow]
    frozen: Frozen
    constants: dict[Constant, int]


def _lowered(
    backend: Backends, graph: Core, chosen: Mapping[str, Tensor], options: _Options
) -> tuple[_Portable, Signature, list[Form]]:
    is_whole = not (graph.origin and graph.origin.awaits)
    prunes = is_whole and options.outputs is not None
    stages = stages_for(graph.body(dict(chosen)), options.defaults, prunes)
    flows, constants = extract(stages, options.defaults, options.narrow)
    forms = forms_in(flows, constants) if graph.origin else []
    passes = [*options.first_passes, *PORTABLE, *options.last_passes]
    flows = [run_passes(passes, flow, _services(backend)) for flow in flows]
    inputs = {
        name: replace(TensorInfo.of(x, name), shape=graph.declared_shapes.get(name, x.shape))
        for name, x in graph.inputs.items()
        if name in flows[0].inputs
    }
    results = {name: TensorInfo.of(y, name) for name, y in chosen.items()}
    pruned = frozenset(graph.inputs.keys() - inputs.keys())
    signature = Signature(
        inputs, results, pruned, graph.optional_inputs, dict(graph.metadata), is_whole
    )
    frozen, held = freeze(flows, Constant)
    return _Portable(flows, frozen, {c: i for i, c in enumerate(held)}), signature, forms


def _finished(
    backend: Backends,
    portable: _Portable,
    signature: Signature,
    options: _Options,
    recipe: KeptRecipe | None,
) -> Model:
    unpackers = Unpackers()
    flows = [run_passes(FOR_THIS_MACHINE, flow, _services(backend)) for flow in portable.flows]
    pipeline = pipeline_of(flows, list(signature.outputs), backend, unpackers)
    weights = [unpackers.loader(constant) for constant in portable.constants]
    state = signature, options, recipe, backend.threads
    variants = None
    if recipe is not None:
        packed = [constant.packed for constant in portable.constants]
        thawed = partial(recipe.thawed, weights, packed)
        variants = Variants(partial(_variant, backend, thawed, options))
    pickled = partial(_pickled, portable.frozen, weights, *state)
    return Model(pipeline, signature, pickled, variants)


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
def _pickled(
    frozen: Frozen, weights: Sequence[Callable[[], Array]], *state: object
) -> tuple[object, ...]:
    return _unpickled, (VERSION, frozen, [load() for load in weights], *state)


def _unpickled(version: str, *state: Any) -> Model:
    if version != VERSION:
        raise ModelError(
            f"the model was pickled by Tilework {version}, and this is {VERSION}; compile it again"
        )
    frozen, weights, signature, options, recipe, threads = state
    constants = {Constant(array.view): i for i, array in enumerate(weights)}
    portable = _Portable(thaw(frozen, list(constants)), frozen, constants)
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
