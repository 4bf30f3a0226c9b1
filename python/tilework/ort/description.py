"""A model's inputs, outputs and metadata as ONNX Runtime reports them: from the file, and from
ONNX's own shape inference. The compiler's sizes would rest on its guesses."""

from __future__ import annotations

from collections.abc import Container, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import onnx

from tilework.graph.dtypes import DType
from tilework.onnx import OnnxSource
from tilework.onnx.order import live_and_dead, subgraphs
from tilework.onnx.reader import Parts, read_model
from tilework.runtime.model import Model, optional_inputs_of

_Size: TypeAlias = int | str | None


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[_Size]  # Empty if the rank is unknown.


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


class Description(NamedTuple):
    inputs: list[NodeArg]
    optional_inputs: list[NodeArg]
    outputs: list[NodeArg]
    metadata: ModelMetadata
    weights: set[str]  # The initializers' names.


def describe(source: OnnxSource, model: Model) -> Description:
    with ExitStack() as files:
        parts = read_model(source, files)
    file, graph = parts.structure, parts.structure.graph

    def inputs(names: Container[str]) -> list[NodeArg]:
        return [
            NodeArg(x.name, _type_of_code(x.type.tensor_type.elem_type), _shape(x) or [])
            for x in graph.input
            if x.name in names
        ]

    graphs = list(_with_subgraphs(graph))
    declared = (x for g in graphs for x in (*g.input, *g.output, *g.value_info))
    names = {dim.dim_param for x in declared for dim in x.type.tensor_type.shape.dim}
    inferred = {y.name: _shape(y) for y in _inferred_outputs(parts)}
    outputs = [
        NodeArg(
            y.name,
            type_name(model.outputs[y.name].dtype),
            _merged(_shape(y), inferred.get(y.name), names),
        )
        for y in graph.output
    ]
    texts = file.producer_name, graph.name, file.domain, file.doc_string, graph.doc_string
    version = file.model_version if file.HasField("model_version") else 2**63 - 1
    metadata = ModelMetadata(*texts, version, dict(model.metadata))
    weights = {*parts.weights, *(x.name for g in graphs for x in g.initializer)}
    optional = inputs(optional_inputs_of(model))
    return Description(inputs(model.inputs), optional, outputs, metadata, weights)


def type_name(dtype: DType) -> str:
    return _type_of_code(onnx.helper.np_dtype_to_tensor_dtype(dtype))


def _type_of_code(code: int) -> str:
    return f"tensor({onnx.TensorProto.DataType.Name(code).lower()})"


def _with_subgraphs(graph: onnx.GraphProto) -> Iterable[onnx.GraphProto]:
    yield graph
    for inner in (inner for node in graph.node for inner in subgraphs(node)):
        yield from _with_subgraphs(inner)


def _shape(info: onnx.ValueInfoProto) -> list[_Size] | None:
    tensor = info.type.tensor_type
    sizes = [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None
        for dim in tensor.shape.dim
    ]
    return sizes if tensor.HasField("shape") else None


def _inferred_outputs(parts: Parts) -> list[onnx.ValueInfoProto]:
    """Inference gets only the nodes that the importer has found sound."""
    file, helper = parts.structure, onnx.helper
    names, inputs = [y.name for y in file.graph.output], {x.name: x for x in file.graph.input}
    for name, (data, dtype) in parts.weights.items():
        code = helper.np_dtype_to_tensor_dtype(dtype)
        inputs.setdefault(name, helper.make_tensor_value_info(name, code, data.shape))
    nodes, _ = live_and_dead(file.graph.node, names)
    graph = helper.make_graph(nodes, "", list(inputs.values()), [], file.graph.initializer)
    for dim in (dim for x in graph.input for dim in x.type.tensor_type.shape.dim):
        if dim.dim_value < 0:
            dim.Clear()
    bare = helper.make_model(graph, opset_imports=file.opset_import, functions=file.functions)
    with suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError):
        graph = onnx.shape_inference.infer_shapes(bare).graph
    return [y for y in (*graph.input, *graph.value_info) if y.name in names]


def _merged(
    declared: list[_Size] | None, inferred: list[_Size] | None, names: set[str]
) -> list[_Size]:
    """Inference makes up a name for each size that it does not know; `names` are the file's."""

    def merged(said: _Size, found: _Size) -> _Size:
        if isinstance(found, int):
            return None if isinstance(said, int) and said != found else found
        return found if said is None and found in names else said

    if inferred is None:
        return declared or []
    if declared is None or len(declared) != len(inferred):
        declared = [None] * len(inferred)
    return list(map(merged, declared, inferred))
