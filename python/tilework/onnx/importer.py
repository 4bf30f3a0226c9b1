"""Walks an ONNX graph, with its functions and branches, and hands each node to its converter."""

from __future__ import annotations

from collections import ChainMap, Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import onnx

from tilework.errors import ModelError, UnsupportedError, concerning
from tilework.graph.arguments import MAX_NODES
from tilework.graph.builder import Graph
from tilework.graph.dims import Dim
from tilework.graph.tensor import Tensor
from tilework.graph.weights import Lazy
from tilework.onnx import definitions
from tilework.onnx.call import Call, Operand
from tilework.onnx.converters import CONVERTERS
from tilework.onnx.definitions import STANDARD_DOMAINS, Attributes
from tilework.onnx.folders import FOLDERS
from tilework.onnx.known import Known, Stored
from tilework.onnx.reader import element_type, read_initializer

_DEEPEST = 48
_TOO_DEEP = f"functions and branches nest more than {_DEEPEST} deep"


def import_model(model: onnx.ModelProto, lifted: Mapping[int, Lazy]) -> Graph:
    importer = _Importer(model)
    graph, scope = importer.graph, _Scope(definitions.standard_opset(model.opset_import))
    importer.require_supported(
        [*model.graph.node, *(n for f in model.functions for n in f.node)], scope
    )
    if (count := importer.count_nodes(model.graph.node)) > MAX_NODES:
        raise ModelError(f"expected at most {MAX_NODES} nodes, got {count} with functions expanded")
    graph.metadata.update((entry.key, entry.value) for entry in model.metadata_props)
    weights = {initializer.name for initializer in model.graph.initializer}
    for info in model.graph.input:
        if info.name not in weights:
            importer.define(info.name, _add_input(graph, info), scope)
    importer.add_graph(model.graph, scope, lifted)
    for name in dict.fromkeys(info.name for info in model.graph.output):
        with concerning(f"output {name!r}"):
            tensor = importer.as_tensor(scope.value(name))
        graph.output(name, tensor)
    return graph


def _require_text(*names: object) -> None:
    """Protobuf gives bytes for a string that it cannot decode."""
    for name in names:
        if not isinstance(name, str):
            raise ModelError(f"the name {name!r} is not UTF-8")


def _add_input(graph: Graph, info: onnx.ValueInfoProto) -> Tensor:
    declared = info.type.tensor_type
    with concerning(f"input {info.name!r}"):
        if not declared.HasField("shape"):
            raise UnsupportedError("expected a tensor of known rank")
        dtype = element_type(declared.elem_type)
    # Some exporters write a dynamic size as -1, or name every one "?".
    shape = [
        dim.dim_value
        if dim.HasField("dim_value") and dim.dim_value >= 0
        else (dim.dim_param if dim.dim_param not in ("", "?") else None)
        for dim in declared.shape.dim
    ]
    return graph.input(info.name, shape, dtype)


@dataclass
class _Scope:
    """What the nodes of one graph, branch or call of a function see."""

    opset: int
    # A string stands for an optional output that the converter of that operator lacks.
    values: ChainMap[str, Operand | str] = field(default_factory=ChainMap)
    attributes: Attributes = field(default_factory=dict)
    prefix: str = ""  # Of the names that its nodes and tensors get.
    depth: int = 0

    def value(self, name: str) -> Operand:
        if name not in self.values:
            raise ModelError(f"nothing earlier makes {name!r}: it is missing, or there is a cycle")
        value = self.values[name]
        if isinstance(value, str):
            raise UnsupportedError(f"{name!r} is an unsupported output of {value}")
        return value

    def inner(self, values: ChainMap[str, Operand | str]) -> _Scope:
        if self.depth == _DEEPEST:
            raise ModelError(_TOO_DEEP)
        return replace(self, values=values, depth=self.depth + 1)


class _Importer:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.graph = Graph()
        self._functions = {(f.domain, f.name, f.overload): f for f in model.functions}
        self._node_counts: dict[tuple[str, str, str], int] = {}
        self._names: dict[Operand, str] = {}
        self._tensors: dict[Known, Tensor] = {}
        self._extents: set[Dim] = set()

    def require_supported(self, nodes: Sequence[onnx.NodeProto], scope: _Scope) -> None:
        for node in nodes:
            _require_text(node.op_type, node.domain, node.name, *node.output)
        missing = Counter(
            node.op_type if node.domain in STANDARD_DOMAINS else f"{node.domain}.{node.op_type}"
            for node in nodes
            if not self._is_supported(node, scope.opset)
        )
        if missing:
            listed = ", ".join(f"{op} ({count})" for op, count in sorted(missing.items()))
            raise UnsupportedError(f"the model uses unsupported ONNX operators: {listed}")

    def count_nodes(self, nodes: Iterable[onnx.NodeProto], depth: int = 0) -> int:
        """With local functions expanded, and both branches of each If."""
        if depth > _DEEPEST:
            raise ModelError(_TOO_DEEP)
        count = 0
        for node in nodes:
            if (key := (node.domain, node.op_type, node.overload)) in self._functions:
                if key not in self._node_counts:
                    self._node_counts[key] = self.count_nodes(self._functions[key].node, depth + 1)
                count += self._node_counts[key]
            count += 1 + sum(
                self.count_nodes(a.g.node, depth + 1) for a in node.attribute if a.type == a.GRAPH
            )
        return count

    def add_graph(self, source: onnx.GraphProto, scope: _Scope, lifted: Mapping[int, Lazy]) -> None:
        if source.sparse_initializer:
            raise UnsupportedError("sparse initializers are not supported")
        for position, tensor in enumerate(source.initializer):
            data = read_initializer(tensor, lifted.get(position))
            self.define(
                tensor.name, Stored(data) if isinstance(data, Lazy) else Known.of(data), scope
            )
        self._add_nodes(source.node, scope)

    def define(self, name: str, value: Operand, scope: _Scope) -> None:
        _require_text(name)
        if name in scope.values.maps[0]:
            raise ModelError(f"the tensor {name!r} is made twice")
        scope.values[name] = value
        if self.graph._group is None:
            self._names.setdefault(value, scope.prefix + name)
            if isinstance(value, Tensor):
                self.graph._rename(value, self._names[value])

    def as_tensor(self, value: Operand) -> Tensor:
        if isinstance(value, Tensor):
            return value
        if value not in self._tensors:
            tensor = self._tensors[value] = value.add_to(self.graph)
            self._names[tensor] = self._names.get(value, tensor.name)
            self.graph._rename(tensor, self._names[tensor])
        return self._tensors[value]

    def _is_supported(self, node: onnx.NodeProto, opset: int) -> bool:
        if (node.domain, node.op_type, node.overload) in self._functions:
            return True
        op = node.op_type
        return node.domain in STANDARD_DOMAINS and (
            op in CONVERTERS or op in FOLDERS or op == "If" or definitions.is_function(op, opset)
        )

    def _add_nodes(self, nodes: Sequence[onnx.NodeProto], scope: _Scope) -> None:
        self.require_supported(nodes, scope)
        for node in nodes:
            stem = scope.prefix + (node.name or next(iter(node.output), "") or node.op_type)
            name = self.graph._free_name(stem, self.graph.nodes)
            whole = f"ONNX node {name!r} ({node.op_type})"
            with concerning(f"its inner {node.op_type}" if self.graph._group else whole):
                results = self._add_node(definitions.bound(node, scope.attributes), name, scope)
                for output, value in zip(node.output, results, strict=False):
                    if output and value is not None:
                        self.define(output, value, scope)
                scope.values.update(dict.fromkeys(node.output[len(results) :], node.op_type))

    def _add_node(self, node: onnx.NodeProto, name: str, scope: _Scope) -> list[Operand | None]:
        inputs = [scope.value(source) if source else None for source in node.input]
        results: Sequence[Operand | None] | None = None
        named = len(self._names)
        if function := self._functions.get((node.domain, node.op_type, node.overload)):
            attributes = definitions.with_defaults(node, function.attribute_proto)
            inner = replace(scope, attributes=attributes, prefix=f"{name}/")
            results = self._expand(function, node, inputs, inner)
        elif node.op_type == "If":
            results = self._branch(node, inputs, scope)
        for inner_value in list(islice(reversed(self._names), len(self._names) - named)):
            if any(inner_value is result for result in results or ()):
                del self._names[inner_value]  # It takes the name of the node's output.
        with self.graph._as_one(name, {"name": name}):
            if results is None:
                before = len(self.graph.nodes)
                results = self._convert(node, inputs, scope)
                for added in islice(
                    reversed(self.graph._nodes.values()), len(self.graph.nodes) - before
                ):
                    self._extents.update(condition.slack for condition in added._conditions)
            return [None if value is None else self._unnamed(value) for value in results]

    def _unnamed(self, value: Operand) -> Operand:
        """A result that is another node's too needs a tensor for its own name."""
        if isinstance(value, Tensor) and value in self._names:
            return self.graph.reshape(value, value.shape)
        return value

    def _call(
        self,
        node: onnx.NodeProto,
        version: int,
        inputs: list[Operand | None],
        attributes: Attributes,
    ) -> Call:
        values = {key: definitions.attribute_value(a) for key, a in attributes.items()}
        return Call(self.graph, version, inputs, node.output, values, self.as_tensor, self._extents)

    def _convert(
        self, node: onnx.NodeProto, inputs: list[Operand | None], scope: _Scope
    ) -> Sequence[Operand | None]:
        schema = definitions.checked_schema(node, scope.opset)
        defaults = (spec.default_value for spec in schema.attributes.values())
        attributes = definitions.with_defaults(node, defaults)
        call = self._call(node, schema.since_version, inputs, attributes)
        for table in (FOLDERS, CONVERTERS):
            try:
                results = table[node.op_type](call) if node.op_type in table else None
            except (ValueError, IndexError, KeyError, TypeError, ArithmeticError) as error:
                raise ModelError(f"its inputs or attributes are faulty: {error}") from error
            if results is not None:
                return [results] if isinstance(results, (Tensor, Known)) else results
        if not definitions.is_function(node.op_type, scope.opset):
            raise UnsupportedError("it is not supported with these inputs and attributes")
        body = definitions.function_body(schema, node, scope.opset, inputs)
        return self._expand(body, node, inputs, replace(scope, attributes=attributes))

    def _expand(
        self,
        function: onnx.FunctionProto,
        node: onnx.NodeProto,
        inputs: list[Operand | None],
        caller: _Scope,
    ) -> list[Operand | None]:
        given: dict[str, Operand | str] = {
            n: x for n, x in zip(function.input, inputs, strict=False) if x is not None
        }
        scope = caller.inner(ChainMap(given))
        scope.opset = definitions.standard_opset(function.opset_import, caller.opset)
        self._add_nodes(
            definitions.without(function.node, set(function.input) - given.keys()), scope
        )
        pairs = zip(node.output, function.output, strict=False)
        return [scope.value(inner) if outer else None for outer, inner in pairs]

    def _branch(
        self, node: onnx.NodeProto, inputs: list[Operand | None], outer: _Scope
    ) -> list[Operand]:
        call = self._call(node, outer.opset, inputs, definitions.with_defaults(node, ()))
        condition = call.constant(0, "the condition")
        branch = call.attributes.get("then_branch" if condition.all() else "else_branch")
        if condition.size != 1 or not isinstance(branch, onnx.GraphProto):
            raise ModelError("expected one condition and two branches")
        scope = outer.inner(outer.values.new_child())
        self.add_graph(branch, scope, {})
        return [scope.value(info.name) for info in branch.output]
