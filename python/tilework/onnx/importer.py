"""Walks an ONNX graph, with its functions and branches, and hands each node to its converter."""

from __future__ import annotations

import re
from collections import ChainMap, Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

import onnx

from tilework.errors import ModelError, UnsupportedError, concerning
from tilework.graph.arguments import MAX_NODES
from tilework.graph.builder import Graph, core_of
from tilework.graph.core import Core, Origin
from tilework.graph.dims import Dim, symbol
from tilework.graph.dtypes import Array, converted
from tilework.graph.facts import Facts
from tilework.graph.tensor import Tensor
from tilework.onnx import definitions
from tilework.onnx.assumptions import Assumptions, declared_shape
from tilework.onnx.call import Call, NotConstantError, Operand
from tilework.onnx.converters import CONVERTERS
from tilework.onnx.definitions import STANDARD_DOMAINS, Attributes
from tilework.onnx.folders import FOLDERS
from tilework.onnx.known import Known, Stored
from tilework.onnx.order import live_and_dead, subgraphs
from tilework.onnx.reader import Parts
from tilework.onnx.tensors import element_type, read_sparse, read_tensor

_DEEPEST = 48
_TOO_DEEP = f"functions and branches nest more than {_DEEPEST} deep"
_FIRST_IR_WITH_DEFAULTS = 4  # Before it, every initializer had to be listed as an input.
# Tried in turn, since a graph may suit only some values of the sizes that shape it.
_STAND_INS = ((2, 224), (1, 224), (1, 1), (2, 2), (3, 3), (4, 4))


@dataclass(frozen=True)
class Source:
    """A model, which can be imported for the facts of any call."""

    parts: Parts

    def core(self, facts: Facts) -> Core:
        return core_of(self.graph(facts))

    def graph(self, facts: Facts) -> Graph:
        """What must be constant shows only on the way, so an import may have to begin again."""
        fixed: set[str] = set()  # Sizes, and fed inputs, from which something constant is made.
        held: set[str] = set()
        failures: list[_Missing] = []
        while True:
            assume = Assumptions(facts, _STAND_INS[len(failures)], fixed)
            importer = _Importer(self.parts, assume)
            try:
                return importer.add_model(self, facts, held)
            except NotConstantError as error:
                importer.core.release()
                if error.inputs and facts.values.keys() - held >= set(error.inputs):
                    held.update(error.inputs)
                elif not error.inputs and not fixed.issuperset(error.sizes):
                    fixed.update(error.sizes)
                else:
                    raise
            except (ModelError, UnsupportedError) as error:
                importer.core.release()
                if not assume.has_guessed and not failures:
                    raise
                failures.append(_Missing.of(error))
                if len(failures) == len(_STAND_INS):
                    raise failures[0].error() from None


class _Missing(NamedTuple):
    """A value that could not be made, which matters only if something reads it."""

    error_type: type[Exception]
    message: str

    @classmethod
    def of(cls, error: Exception) -> _Missing:
        return cls(type(error), str(error))

    def error(self) -> Exception:
        return self.error_type(self.message)


def _shown(op: str) -> str:
    return op if re.fullmatch(r"[\w.]+", op, re.ASCII) else repr(op)


def _require_text(*names: object) -> None:
    """Protobuf gives bytes for a string that it cannot decode."""
    for name in names:
        if not isinstance(name, str):
            raise ModelError(f"the name {name!r} is not UTF-8")


@dataclass
class _Scope:
    """What the nodes of one graph, branch or call of a function see."""

    opset: int
    values: ChainMap[str, Operand | _Missing] = field(default_factory=ChainMap)
    attributes: Attributes = field(default_factory=dict)
    prefix: str = ""  # Of the names that its nodes and tensors get.
    depth: int = 0

    def value(self, name: str) -> Operand:
        if name not in self.values:
            raise ModelError(f"{name!r} is missing, or is made in a cycle")
        value = self.values[name]
        if isinstance(value, _Missing):
            raise value.error()
        return value

    def inner(self, values: ChainMap[str, Operand | _Missing]) -> _Scope:
        if self.depth == _DEEPEST:
            raise ModelError(_TOO_DEEP)
        return replace(self, values=values, depth=self.depth + 1)


class _Importer:
    def __init__(self, parts: Parts, assume: Assumptions) -> None:
        model = parts.structure
        self.graph, self._parts, self._assume = Graph(), parts, assume
        self.core = core_of(self.graph)
        self._functions = {(f.domain, f.name, f.overload): f for f in model.functions}
        self._node_counts: dict[tuple[str, str, str], int] = {}
        self._names: dict[Operand, str] = {}
        self._tensors: dict[Known, Tensor] = {}
        self._extents: set[Dim] = set()

    def add_model(self, source: Source, facts: Facts, held: Collection[str]) -> Graph:
        graph, (model, weights, defaults) = self.graph, self._parts
        scope = _Scope(definitions.standard_opset(model.opset_import))
        outputs = dict.fromkeys(info.name for info in model.graph.output)
        live, dead = live_and_dead(model.graph.node, outputs)
        self.require_supported(self._with_called(live), scope)
        if (count := self.count_nodes(model.graph.node)) > MAX_NODES:
            raise ModelError(
                f"expected at most {MAX_NODES} nodes, got {count} with functions expanded"
            )
        graph.metadata.update((entry.key, entry.value) for entry in model.metadata_props)

        optional = defaults if model.ir_version >= _FIRST_IR_WITH_DEFAULTS else frozenset()
        fed = optional.intersection(facts.shapes)
        constants: dict[str, Array] = {}
        for info in model.graph.input:
            if info.name in held:
                dtype = element_type(info.type.tensor_type.elem_type)
                constants[info.name] = converted(facts.values[info.name], dtype, ModelError)
                self.define(info.name, Known.of(constants[info.name]), scope)
            elif info.name in fed or info.name not in defaults:
                self._add_input(info, facts, scope)
        for name, stored in weights.items():
            if name not in fed:
                self.define(name, Stored(*stored), scope)
        self._add_initializers(model.graph, scope, fed)
        self._add_nodes(live, scope)
        for name in outputs:
            with concerning(f"output {name!r}"):
                tensor = self.as_tensor(scope.value(name))
            graph.output(name, tensor)
        self._add_dead_nodes(dead, scope)

        self.core.assumptions.update(self._assume.conditions)
        names = [
            size for x in graph.inputs.values() for size in x.shape if not isinstance(size, int)
        ]
        if optional or self._assume.has_assumed or len(set(names)) < len(names):
            counts = len(graph.nodes), len(graph.tensors)
            self.core.origin = Origin(source.core, *counts, optional, constants)
        return graph

    def _add_input(self, info: onnx.ValueInfoProto, facts: Facts, scope: _Scope) -> None:
        with concerning(f"input {info.name!r}"):
            declared = declared_shape(info, facts.shapes)
            dtype = element_type(info.type.tensor_type.elem_type)
        tensor = self.graph.input(info.name, self._assume.name_sizes(info.name, declared), dtype)
        self.define(info.name, tensor, scope)
        shown = (symbol(size) if isinstance(size, str) else size for size in declared)
        self.core.declared_shapes[info.name] = tuple(shown)

    def _with_called(self, nodes: Sequence[onnx.NodeProto]) -> list[onnx.NodeProto]:
        """And those that matter in each function that they call."""
        found, uncalled = list(nodes), dict(self._functions)
        for node in found:
            if function := uncalled.pop((node.domain, node.op_type, node.overload), None):
                found += live_and_dead(function.node, function.output)[0]
        return found

    def require_supported(self, nodes: Sequence[onnx.NodeProto], scope: _Scope) -> None:
        for node in nodes:
            _require_text(node.op_type, node.domain, node.name, *node.output)
        missing = Counter(
            node.op_type if node.domain in STANDARD_DOMAINS else f"{node.domain}.{node.op_type}"
            for node in nodes
            if not self._is_supported(node, scope.opset)
        )
        if missing:
            listed = ", ".join(f"{_shown(op)} ({count})" for op, count in sorted(missing.items()))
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
            count += 1 + sum(self.count_nodes(inner.node, depth + 1) for inner in subgraphs(node))
        return count

    def _add_initializers(
        self, graph: onnx.GraphProto, scope: _Scope, fed: Collection[str]
    ) -> None:
        """Of several with one name the last counts, as in ONNX Runtime."""
        tensors: dict[str, onnx.TensorProto | onnx.SparseTensorProto] = {
            **{tensor.name: tensor for tensor in graph.initializer},
            **{tensor.values.name: tensor for tensor in graph.sparse_initializer},
        }
        for name in (name for name in tensors if name not in fed):
            try:
                tensor = tensors[name]
                value = (
                    Known.of(read_tensor(tensor))
                    if isinstance(tensor, onnx.TensorProto)
                    else Stored(read_sparse(tensor))
                )
            except (ModelError, UnsupportedError) as error:
                scope.values[name] = _Missing.of(error)
            else:
                self.define(name, value, scope)

    def _add_dead_nodes(self, nodes: Sequence[onnx.NodeProto], scope: _Scope) -> None:
        """`compile(outputs=)` may yet ask for their tensors. Those that fail are left out."""
        self._assume.is_closed = True
        for node in nodes:
            names, tensors = len(self._names), len(self._tensors)
            try:
                with self.core.all_or_nothing():
                    self._add_nodes([node], scope)
            except (ModelError, UnsupportedError):
                while len(self._names) > names:
                    self._names.popitem()
                while len(self._tensors) > tensors:
                    self._tensors.popitem()

    def define(self, name: str, value: Operand, scope: _Scope) -> None:
        _require_text(name)
        if name in scope.values.maps[0]:
            raise ModelError(f"the tensor {name!r} is made twice")
        scope.values[name] = value
        if not self.core.in_group:
            self._names.setdefault(value, scope.prefix + name)
            if isinstance(value, Tensor):
                self.core.rename(value, self._names[value])

    def as_tensor(self, value: Operand) -> Tensor:
        if isinstance(value, Tensor):
            return value
        if value not in self._tensors:
            tensor = self._tensors[value] = value.add_to(self.graph)
            self._names[tensor] = self._names.get(value, tensor.name)
            self.core.rename(tensor, self._names[tensor])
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
            name = self.core.free_name(stem, self.core.nodes)
            whole = f"ONNX node {name!r} ({_shown(node.op_type)})"
            with concerning(f"its inner {node.op_type}" if self.core.in_group else whole):
                results = self._add_node(definitions.bound(node, scope.attributes), name, scope)
                for output, value in zip(node.output, results, strict=False):
                    if output and value is not None:
                        self.define(output, value, scope)
                for output in node.output[len(results) :]:
                    lack = f"{output!r} is an unsupported output of {_shown(node.op_type)}"
                    scope.values[output] = _Missing(UnsupportedError, lack)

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
        with self.core.group(name, {"name": name}):
            if results is None:
                before = len(self.core.nodes)
                results = self._convert(node, inputs, scope)
                for added in islice(
                    reversed(self.core.nodes.values()), len(self.core.nodes) - before
                ):
                    self._extents.update(condition.slack for condition in added.conditions)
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
        return Call(
            self.graph,
            version,
            inputs,
            node.output,
            values,
            self.as_tensor,
            self._extents,
            self._assume,
        )

    def _convert(
        self, node: onnx.NodeProto, inputs: list[Operand | None], scope: _Scope
    ) -> Sequence[Operand | None]:
        schema = definitions.checked_schema(node, scope.opset)
        defaults = (spec.default_value for spec in schema.attributes.values())
        attributes = definitions.without_empty(definitions.with_defaults(node, defaults), schema)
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
        given: dict[str, Operand | _Missing] = {
            n: x for n, x in zip(function.input, inputs, strict=False) if x is not None
        }
        scope = caller.inner(ChainMap(given))
        scope.opset = definitions.standard_opset(function.opset_import, caller.opset)
        pairs = list(zip(node.output, function.output, strict=False))
        nodes = definitions.without(function.node, set(function.input) - given.keys())
        self._add_nodes(live_and_dead(nodes, (inner for outer, inner in pairs if outer))[0], scope)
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
        outputs = [info.name for info in branch.output]
        self._add_initializers(branch, scope, ())
        self._add_nodes(live_and_dead(branch.node, outputs)[0], scope)
        return [scope.value(name) for name in outputs]
