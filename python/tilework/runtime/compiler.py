"""From a graph to a model."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from numpy.typing import DTypeLike

from tilework import _native
from tilework.backends import open_backend
from tilework.errors import ModelError, concerning, expected_one_of
from tilework.graph import arguments
from tilework.graph.builder import Graph
from tilework.graph.dataflow import Dataflow, Step, Value
from tilework.graph.dtypes import FLOAT16, Array, tensor_dtype
from tilework.graph.extract import drop_unused_inputs, extract
from tilework.graph.hints import Hints
from tilework.graph.tensor import Tensor
from tilework.onnx import from_onnx
from tilework.passes import Context, run_passes
from tilework.passes.layout import choose_layouts
from tilework.passes.select import select_functions
from tilework.runtime.model import Model
from tilework.runtime.program import Program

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
) -> Model:
    """Compiles a graph, or anything that `from_onnx` takes. The graph is left as it is.

    `target`, `fast_math` and `conv_method` fill in the hints that nodes leave unset.
    `precision="float16"` stores weights and inner tensors as FP16, except at nodes whose
    `fast_math` is off. `outputs` picks any tensors as the outputs; the rest is pruned.
    """
    defaults = Hints(target, conv_method, fast_math).over(_DEFAULTS)
    narrow = FLOAT16 if precision is not None and tensor_dtype(precision) == FLOAT16 else None
    if threads is not None and arguments.integer(threads, "threads", 1) > _native.MAX_THREADS:
        raise ModelError(f"expected at most {_native.MAX_THREADS} threads, got {threads}")
    backend = functools.cache(functools.partial(open_backend, threads=threads and int(threads)))
    backend(defaults.target)

    if not isinstance(graph, Graph):
        graph = from_onnx(graph)
    flow = extract(graph, _chosen_outputs(graph, outputs), defaults, narrow)
    if outputs is not None:
        drop_unused_inputs(flow)

    def evaluate(step: Step, arrays: Sequence[Array]) -> Array:
        alone = choose_layouts(select_functions(_isolated(step), context), context)
        with concerning(step.label):
            return Program(alone).runner().run(tuple(arrays))[0]

    context = Context(backend, evaluate)
    pruned = graph.inputs.keys() - flow.inputs.keys()
    return Model(Program(run_passes(flow, context)), pruned, graph.metadata)


def _chosen_outputs(graph: Graph, outputs: Sequence[str | Tensor] | None) -> dict[str, Tensor]:
    chosen = dict(graph.outputs)
    if outputs is not None:
        known = {**graph.tensors, **graph.outputs}
        chosen = {}
        for output in arguments.items(outputs, "outputs"):
            if isinstance(output, Tensor):
                name, tensor = output.name, graph._operand(output)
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

    ports = [fed(value) for value in step.inputs]
    terms = step.epilogue
    scale, bias, residual = (
        fed(x) if x else None for x in (terms.scale, terms.bias, terms.residual)
    )
    epilogue = replace(terms, scale=scale, bias=bias, residual=residual)
    output = Value(step.output.shape, step.output.dtype)
    alone = Step(step.op, ports, [output], step.origins, _DEFAULTS, Hints(), epilogue)
    return Dataflow({str(i): value for i, value in enumerate(inputs)}, {"": output}, [alone])
