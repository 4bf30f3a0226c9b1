"""Walks an ONNX graph, with its functions and branches, and hands each node to its converter."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TypeAlias, cast

import onnx

from tilework.errors import ModelError, UnsupportedError, concerning
from tilework.graph.builder import Graph, core_of
from tilework.graph.core import Core, Origin
from tilework.graph.dims import Dim, symbol
from tilework.graph.dtypes import FLOAT32, INT64
from tilework.graph.facts import Facts
from tilework.graph.hints import NodeOptions
from tilework.graph.layers.operands import read_sizes
from tilework.graph.tensor import Tensor
from tilework.notices import now_at
from tilework.onnx import definitions, hints, support
from tilework.onnx.assumptions import Assumptions, Undecided, declared_shape, has_rank
from tilework.onnx.bodies import BodyBuilder
from tilework.onnx.call import Call, Converter
from tilework.onnx.converters import CONVERTERS, FOLDING, IN_LOOPS, INLINING
from tilework.onnx.known import Known, Stored
from tilework.onnx.names import Names
from tilework.onnx.order import live_and_dead
from tilework.onnx.reader import Parts
from tilework.onnx.scope import Attributes, Failure, Scope
from tilework.onnx.sequences import AnyValue, Listed, Stacked
from tilework.onnx.tensors import element_type, read_sparse, read_tensor

_Values: TypeAlias = Sequence[AnyValue | None]  # None for one that is left out.

_FIRST_IR_WITH_DEFAULTS = 4  # Before it, every initializer had to be listed as an input.
_MOST_BODIES = 4096  # A loop may build its body several times, and with it all that are nested.


class Importer:
    def __init__(self, parts: Parts, assume: Assumptions, bodies_built: Iterator[int]) -> None:
        model = parts.structure
        self.graph, self._parts, self._assume = Graph(), parts, assume
        self.core = core_of(self.graph)
        self._functions = {(f.domain, f.name, f.overload): f for f in model.functions}
        self._names = Names(self.graph)
        self._nonnegative: set[Dim] = set()
        self._bodies_built = bodies_built

    def add_model(self, import_for: Callable[[Facts], Core], facts: Facts) -> Graph:
        graph, (model, weights, defaults, _) = self.graph, self._parts
        scope = Scope(definitions.opsets_of(model.opset_import, {}))
        outputs = {info.name: info for info in model.graph.output}
        live, dead = live_and_dead(model.graph.node, outputs)
        called = support.with_called(live, self._functions)
        support.require_supported(called, self._functions, scope.opsets[""])
        support.require_few_nodes(model.graph.node, self._functions)
        graph.metadata.update((entry.key, entry.value) for entry in model.metadata_props)

        optional = defaults if model.ir_version >= _FIRST_IR_WITH_DEFAULTS else frozenset()
        fed = optional.intersection(facts.shapes)
        inputs = [x for x in model.graph.input if x.name in fed or x.name not in defaults]
        for info in inputs:
            self._add_input(info, facts, scope)
        unranked = frozenset(info.name for info in inputs if not has_rank(info))
        for name, stored in weights.items():
            if name not in fed:
                self._define(name, Stored(*stored), scope)
        self._add_initializers(model.graph, scope, fed)
        awaits = None
        try:
            for name in sorted(unranked - facts.shapes.keys()):
                raise Undecided(f"the rank of {name!r}")
            self._add_nodes(live, scope)
        except Undecided as undecided:
            awaits = str(undecided)
            self._add_stand_ins(outputs.values())
        else:
            for name in outputs:
                with concerning(f"output {name!r}"):
                    tensor = self._names.as_tensor(scope.value(name))
                graph.output(name, tensor)
            self._add_dead_nodes(dead, scope)

        self.core.assumptions.update(self._assume.conditions)
        names = [
            size for x in graph.inputs.values() for size in x.shape if not isinstance(size, int)
        ]
        if optional or unranked or self._assume.has_assumed or len(set(names)) < len(names):
            counts = len(graph.nodes), len(graph.tensors)
            self.core.origin = Origin(import_for, *counts, optional, unranked, awaits)
        return graph

    def _add_input(self, info: onnx.ValueInfoProto, facts: Facts, scope: Scope) -> None:
        with concerning(f"input {info.name!r}"):
            declared = declared_shape(info, facts.shapes)
            dtype = element_type(info.type.tensor_type.elem_type)
        tensor = self.graph.input(info.name, self._assume.name_sizes(info.name, declared), dtype)
        self._define(info.name, tensor, scope)
        shown = (symbol(size) if isinstance(size, str) else size for size in declared)
        self.core.declared_shapes[info.name] = tuple(shown)

    def _add_stand_ins(self, outputs: Iterable[onnx.ValueInfoProto]) -> None:
        """Of the types and shapes that the file declares. No run gets as far as these."""
        zero = self.graph.constant(0, dtype=INT64)
        for info in outputs:
            with concerning(f"output {info.name!r}"):
                code = info.type.tensor_type.elem_type
                shape = [
                    size if isinstance(size, int) else read_sizes(self.core, zero, size)[0]
                    for size in declared_shape(info, {})
                ]
                filler = self.graph.constant(0, dtype=element_type(code) if code else FLOAT32)
                self.graph.output(info.name, self.graph.expand(filler, shape))

    def _add_initializers(self, graph: onnx.GraphProto, scope: Scope, fed: Collection[str]) -> None:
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
                scope.values[name] = Failure.of(error)
            else:
                self._define(name, value, scope)

    def _add_dead_nodes(self, nodes: Sequence[onnx.NodeProto], scope: Scope) -> None:
        """`compile(outputs=)` may yet ask for their tensors. Those that fail are left out."""
        self._assume.is_closed = True
        for node in nodes:
            with suppress(ModelError, UnsupportedError), self._names.all_or_nothing():
                self._add_nodes([node], scope)

    def _define(self, name: str, value: AnyValue, scope: Scope) -> None:
        scope.define(name, value)
        self._names.give(value, scope.prefix + name)

    def _add_nodes(self, nodes: Sequence[onnx.NodeProto], scope: Scope) -> None:
        support.require_supported(nodes, self._functions, scope.opsets[""])
        for node in nodes:
            now_at(node.name or node.op_type)
            stem = scope.prefix + (node.name or next(iter(node.output), "") or node.op_type)
            name, op = self.core.free_name(stem, self.core.nodes), support.shown(node.op_type)
            whole = f"ONNX node {name!r} ({op})"
            with concerning(f"its inner {node.op_type}" if self.core.in_group else whole):
                results = self._add_node(definitions.bound(node, scope.attributes), name, scope)
                for output, value in zip(node.output, results, strict=False):
                    if output and value is not None:
                        self._define(output, value, scope)
                for output in node.output[len(results) :]:
                    lack = f"{output!r} is an unsupported output of {op}"
                    scope.values[output] = Failure(UnsupportedError, lack)

    def _add_node(self, node: onnx.NodeProto, name: str, scope: Scope) -> _Values:
        """An operator becomes one layer. What a function or subgraph holds keeps its own names."""
        inputs = [scope.value(source) if source else None for source in node.input]
        results = None
        if function := self._functions.get(support.callee(node)):
            attributes = definitions.with_defaults(node, function.attribute_proto)
            inner = replace(scope, attributes=attributes, prefix=f"{name}/")
            results = self._names.returned_by(partial(self._expand, function, node, inputs, inner))
        elif convert := INLINING.get(definitions.operator_of(node)):
            attributes = definitions.with_defaults(node, ())
            call = self._call(node, name, scope.opsets[""], inputs, attributes, scope)
            results = self._names.returned_by(lambda: _results(convert, call) or ()) or None
        own, inherited = hints.read(node)
        scoped = self.graph.hints(**inherited) if inherited else nullcontext()
        with scoped, self.core.group(name, cast(NodeOptions, {"name": name, **own})):
            if results is None:
                before = len(self.core.nodes)
                results = self._convert(node, name, inputs, scope)
                added = islice(reversed(self.core.nodes.values()), len(self.core.nodes) - before)
                self._nonnegative.update(c.slack for new in added for c in new.conditions)
            return [None if value is None else self._names.unnamed(value) for value in results]

    def _convert(self, node: onnx.NodeProto, name: str, inputs: _Values, scope: Scope) -> _Values:
        """By folding, or else by its converter, or else by the function that ONNX defines it by."""
        operator, opset = definitions.operator_of(node), scope.opsets[""]
        version, attributes = definitions.version_and_attributes(node, scope.opsets)
        call = self._call(node, name, version, inputs, attributes, scope)
        for table in (FOLDING, IN_LOOPS, CONVERTERS):
            if operator in table and (results := _results(table[operator], call)) is not None:
                return results
        if not definitions.is_function(operator, opset):
            raise UnsupportedError("it is not supported with these inputs and attributes")
        body = definitions.function_body(node, opset, inputs)
        return self._expand(body, node, inputs, replace(scope, attributes=attributes))

    def _call(
        self,
        node: onnx.NodeProto,
        name: str,
        version: int,
        inputs: _Values,
        attributes: Attributes,
        scope: Scope,
    ) -> Call:
        return Call(
            self.graph,
            name,
            version,
            [x if isinstance(x, (Tensor, Known)) else None for x in inputs],
            {port: x for port, x in enumerate(inputs) if isinstance(x, (Listed, Stacked))},
            node.output,
            {key: definitions.attribute_value(a) for key, a in attributes.items()},
            self._names.as_tensor,
            partial(self._inline, scope),
            partial(self._new_body, scope),
            scope,
            self._nonnegative,
            self._assume,
        )

    def _new_body(self, scope: Scope) -> BodyBuilder:
        inner = Importer(self._parts, self._assume, self._bodies_built)
        inner._nonnegative.update(self._nonnegative)
        if next(self._bodies_built) > _MOST_BODIES:
            raise UnsupportedError(f"its branches and loops need over {_MOST_BODIES} graphs")
        as_tensor = inner._names.as_tensor
        return BodyBuilder(self.core, scope, inner.graph, as_tensor, inner._inline, self._assume)

    def _expand(
        self, function: onnx.FunctionProto, node: onnx.NodeProto, inputs: _Values, caller: Scope
    ) -> _Values:
        given: dict[str, AnyValue | Failure] = {
            n: x for n, x in zip(function.input, inputs, strict=False) if x is not None
        }
        scope = caller.inner(ChainMap(given))
        scope = replace(scope, opsets=definitions.opsets_of(function.opset_import, caller.opsets))
        pairs = list(zip(node.output, function.output, strict=False))
        nodes = definitions.without(function.node, set(function.input) - given.keys())
        self._add_nodes(live_and_dead(nodes, (inner for outer, inner in pairs if outer))[0], scope)
        return [scope.value(inner) if outer else None for outer, inner in pairs]

    def _inline(self, outer: Scope, subgraph: onnx.GraphProto) -> list[AnyValue]:
        scope = outer.inner(outer.values.new_child())
        outputs = [info.name for info in subgraph.output]
        self._add_initializers(subgraph, scope, ())
        self._add_nodes(live_and_dead(subgraph.node, outputs)[0], scope)
        return [scope.value(name) for name in outputs]


def _results(convert: Converter, call: Call) -> _Values | None:
    try:
        results = convert(call)
    except (ValueError, IndexError, KeyError, TypeError, ArithmeticError) as error:
        raise ModelError(f"its inputs or attributes are faulty: {error}") from error
    return [results] if isinstance(results, (Tensor, Known, Listed, Stacked)) else results
