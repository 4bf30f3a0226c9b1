"""Builds the body of a branch or a loop: a graph of its own, which sees the values around it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import onnx

from tilework.errors import ModelError
from tilework.graph import nodes
from tilework.graph.arguments import MAX_RANK
from tilework.graph.builder import Graph, core_of
from tilework.graph.checks import Condition
from tilework.graph.core import Core
from tilework.graph.dims import Dim, Shape, names_in, product, symbol
from tilework.graph.dtypes import DType
from tilework.graph.node import Body
from tilework.graph.tensor import Tensor, data_of
from tilework.onnx.assumptions import Assumptions
from tilework.onnx.known import OnnxValue
from tilework.onnx.order import free_names
from tilework.onnx.scope import Failure, Scope, Trips
from tilework.onnx.sequences import AnyValue, Listed, Stacked


class BodyBuilder:
    def __init__(
        self,
        outer: Core,
        scope: Scope,
        graph: Graph,
        as_tensor: Callable[[AnyValue], Tensor],
        inline: Callable[[Scope, onnx.GraphProto], list[AnyValue]],
        assume: Assumptions,
    ) -> None:
        """`scope` is the outer one. The next three are those of the new graph's importer."""
        self.graph, self.core, self.as_tensor = graph, core_of(graph), as_tensor
        self.captured: dict[Tensor, Tensor] = {}  # Outer tensors, and the inputs that they are.
        self.as_sizes: Mapping[Tensor, OnnxValue] = {}  # Those that it sees as outer sizes instead.
        self._outer, self._scope, self._inline, self._assume = outer, scope, inline, assume
        self._outer_sizes, self._steady = self.core.share_sizes(outer), scope.steady_sizes
        self._copies: dict[Tensor, Tensor] = {}

    def is_outer(self, size: Dim) -> bool:
        """Whether it is known before the body runs."""
        return names_in(size) <= self._outer_sizes.keys()

    def input(self, shape: Shape, dtype: DType) -> Tensor:
        return self.core.add_port(f"input {len(self.core.inputs)}", shape, dtype)

    def capture(self, tensor: Tensor) -> Tensor:
        """An outer tensor, as the body sees it. Weights stay weights, and so are packed once."""
        core, copies = self.core, self._copies
        if tensor in copies:
            return copies[tensor]
        if not self._outer.is_constant(tensor):
            copies[tensor] = self.captured[tensor] = self.input(tensor.shape, tensor.dtype)
        elif data := data_of(tensor):
            copies[tensor] = core.register(core.operand(data), tensor.name)
        else:
            for node in self._outer.ancestors(tensor):
                if node.outputs[0] not in copies:
                    inputs = list(map(self.capture, node.inputs))
                    copies.update(core.append_copy(node, node.op, inputs))
        return copies[tensor]

    def add(
        self, subgraph: object, inputs: Sequence[AnyValue] = (), trips: Trips | None = None
    ) -> list[AnyValue]:
        """Adds the nodes of an attribute, and gives its outputs. A loop tells its `trips`."""
        if not isinstance(subgraph, onnx.GraphProto):
            raise ModelError("expected a graph for each body")
        if len(subgraph.input) != len(inputs):
            raise ModelError(f"expected a body of {len(inputs)} inputs, got {len(subgraph.input)}")
        outer = self._scope.values
        seen = {name: self._seen(outer[name]) for name in free_names(subgraph) if name in outer}
        seen.update(zip((info.name for info in subgraph.input), inputs, strict=True))
        if self._steady is None and trips is not None:
            self._steady = frozenset(self._outer_sizes)
        scope = replace(self._scope.apart(seen), trips=trips, steady_sizes=self._steady)
        with self._assume.noting_in(self.core.assumptions):
            return self._inline(scope, subgraph)

    def sources_of_sizes(self) -> list[Tensor]:
        """The few outer integers from which alone it reads some sizes, and so cuts its plan."""
        core, found = self.core, list[Tensor]()
        outer = {inner: x for x, inner in self.captured.items() if _is_few_integers(x)}
        for node in (node for node in core.nodes.values() if isinstance(node.op, nodes.ReadSizes)):
            read = {x for each in (*core.ancestors(node.inputs[0]), node) for x in each.inputs}
            inputs = [x for x in core.inputs.values() if x in read]
            if all(x in outer for x in inputs):
                found += (outer[x] for x in inputs)
        return list(dict.fromkeys(found))

    def finish(self, inputs: Iterable[Tensor], outputs: Sequence[Tensor]) -> Body:
        """`inputs` are all of them, in their final order."""
        core = self.core
        core.inputs = {x.name: x for x in inputs}
        core.assumptions = dict.fromkeys(map(self._explained, core.assumptions))
        body = core.body({nodes.Control.output_name(i): y for i, y in enumerate(outputs)})
        conditions = [*body.assumptions, *(c for node in body.nodes for c in node.conditions)]
        used = {name for x in core.tensors.values() for n in x.shape for name in names_in(n)}
        used.update(*(node.op.size_names() for node in body.nodes))
        used.update(*(names_in(c.left) | names_in(c.right) for c in conditions))
        found = {str(size) for node in body.nodes for size in node.op.new_sizes}
        core.release()
        return replace(body, given=tuple(sorted(used - found)))

    def bindings(self, body: Body) -> dict[str, Dim]:
        """The outer sizes that the finished body takes."""
        signed = self._outer_sizes
        return {name: symbol(name, signed[name]) for name in body.given if name in signed}

    def _explained(self, assumption: Condition) -> Condition:
        """No variant serves one that the trips of a run break in turn, so the user sees it."""
        if self._steady is None or names_in(assumption.left) <= self._steady:
            return assumption
        why = "the graph of a loop's body depends on a size, a rank or a branch that changes"
        return replace(assumption, message=f"{why} from trip to trip: {assumption.message}")

    def _seen(self, value: AnyValue | Failure) -> AnyValue | Failure:
        if isinstance(value, Listed):
            return replace(value, items=tuple(map(self.capture, value.items)))
        if isinstance(value, Stacked):
            shapes = None if value.shapes is None else self.capture(value.shapes)
            return replace(value, rows=self.capture(value.rows), shapes=shapes)
        if isinstance(value, Tensor):
            return self.as_sizes[value] if value in self.as_sizes else self.capture(value)
        return value


def _is_few_integers(x: Tensor) -> bool:
    count = product(x.shape)
    return x.dtype.kind == "i" and isinstance(count, int) and count <= 2 * MAX_RANK
