"""How to make an imported graph again, for a call that it does not serve as it stands.

A graph is built on assumptions that nearly always hold: that sizes of one name are equal, that no
input with a default is fed, and whatever an operator had to know of a dynamic size. They keep it
simple enough to fuse. A call that breaks one gets a variant, which is imported for its facts.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, Protocol

from tilework.errors import ModelError, concerning
from tilework.graph.dims import Shape, names_in
from tilework.graph.dtypes import Array
from tilework.graph.hints import Hints
from tilework.graph.nodes import Op, ReadSizes
from tilework.graph.tensor import Tensor, TensorInfo
from tilework.graph.weights import Lazy

if TYPE_CHECKING:
    from tilework.graph.builder import Graph
    from tilework.graph.graph import GraphBase


@dataclass(frozen=True)
class Facts:
    """What is known of a call."""

    shapes: Mapping[str, Shape] = field(default_factory=dict)  # By input, optional ones included.
    values: Mapping[str, Array] = field(default_factory=dict)  # Of those optional inputs.
    sizes: Mapping[str, int] = field(default_factory=dict)  # Those that depend on values.
    bound: frozenset[str] = frozenset()  # Names that stand for one size, whatever the shapes.


class Source(Protocol):
    def graph(self, facts: Facts) -> Graph: ...


class Origin(NamedTuple):
    """Where the first nodes and tensors of a graph came from."""

    source: Source
    nodes: int
    tensors: int
    optional: frozenset[str]  # The inputs that have a default.
    held: Mapping[str, Array]  # Those of them that were fed, and had to become constants.


class _Layer(NamedTuple):
    name: str
    op: Op
    inputs: list[str]
    outputs: list[str]
    explicit: Hints
    inherited: Hints


class Recipe:
    """A graph's source, and all that its user has changed since the import."""

    def __init__(self, graph: GraphBase, origin: Origin) -> None:
        nodes = list(graph._nodes.values())
        imported, added = nodes[: origin.nodes], nodes[origin.nodes :]
        own = {x.name: x for x in islice(graph._tensors.values(), origin.tensors, None)}
        self._source = origin.source
        self._hints = {n.name: n._explicit for n in imported if n._explicit != Hints()}
        self._inputs = [x._info(name) for name, x in graph._inputs.items() if name in own]
        self._constants: dict[str, Lazy] = {n: x._data for n, x in own.items() if x._data}
        self._marks = {n: x.quantization for n, x in own.items() if x.quantization}
        self._layers = [
            _Layer(n.name, n._op, _names(n.inputs), _names(n.outputs), n._explicit, n._inherited)
            for n in added
        ]
        self._outputs = {name: x.name for name, x in graph._outputs.items()}
        self._read = {x.name: x._info(x.name) for n in added for x in n.inputs if x.name not in own}
        # The builder's names bind.
        self._bound = frozenset().union(
            *(layer.op.size_names() for layer in self._layers),
            *(names_in(size) for info in self._inputs for size in info.shape),
        )

    def graph(self, facts: Facts) -> Graph:
        graph = self._source.graph(replace(facts, bound=self._bound))
        for name in self._hints.keys() & graph._nodes.keys():
            graph._nodes[name]._explicit = self._hints[name]
        tensors = dict(graph._tensors)
        for name, expected in self._read.items():
            _require_alike(tensors.get(name), expected)
        for info in self._inputs:
            tensors[info.name] = graph.input(info.name, info.shape, info.dtype)
        for name, data in self._constants.items():
            tensors[name] = graph._register(graph._operand(data), name)
        for name, op, inputs, outputs, explicit, inherited in self._layers:
            with concerning(f"{op.kind} {name!r}"):
                if isinstance(op, ReadSizes):
                    for size in op.size_names():
                        graph._require_new(size, graph._size_names)
                        graph._size_names.add(size)
                label, operands = graph._free_name(name, graph._nodes), [tensors[x] for x in inputs]
                node = graph._append(label, op, operands, explicit, inherited, outputs)
            tensors.update(zip(outputs, node.outputs, strict=True))
        for name, quantization in self._marks.items():
            graph._mark(tensors[name], quantization)
        for name, tensor in self._outputs.items():
            if name not in graph._outputs:
                graph.output(name, tensors[tensor])
        return graph


def _names(tensors: tuple[Tensor, ...]) -> list[str]:
    return [tensor.name for tensor in tensors]


def _require_alike(tensor: Tensor | None, expected: TensorInfo) -> None:
    """A layer that the user added was told its axes and sizes by the shape that it met."""
    shape = () if tensor is None else tensor.shape
    pairs = zip(expected.shape, shape, strict=False)
    if (
        tensor is None
        or len(shape) != len(expected.shape)
        or any(isinstance(old, int) and isinstance(new, int) and old != new for old, new in pairs)
    ):
        raise ModelError(
            f"layers were added to {expected.name!r} for the shape {expected.shape}, "
            f"but it is now {shape}"
        )
