"""Cuts a graph where a size depends on a value. What follows is planned once that is known."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from tilework.graph.checks import Condition
from tilework.graph.dims import Shape, names_in
from tilework.graph.hints import Hints
from tilework.graph.node import Body, NodeDef
from tilework.graph.nodes import ReadSizes
from tilework.graph.tensor import Tensor, data_of


@dataclass
class Stage:
    nodes: list[NodeDef]
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]
    given: tuple[str, ...]  # The named sizes that it is told. A model's first has its inputs'.
    bodies: Mapping[NodeDef, list[list[Stage]]]  # The stages of each of a node's bodies.
    reads: dict[str, Shape] = field(default_factory=dict)  # The sizes that some outputs hold.
    # The graph's, about the sizes that it is the first to know.
    assumptions: list[Condition] = field(default_factory=list)
    is_driven: bool = False  # It is one branch or loop, whose bodies are planned as it goes.


class _Earliest:
    """The number of the first stage that can run each node, and that has each tensor and size.
    A driven node runs after the stage of its number, and before the next."""

    def __init__(
        self, nodes: Iterable[NodeDef], sizes: Iterable[str], driven: Container[NodeDef]
    ) -> None:
        self.node: dict[NodeDef, int] = {}
        self.result: dict[Tensor, int] = {}  # Inputs and weights are there from the start.
        self.size = dict.fromkeys(sizes, 0)
        for node in nodes:
            stage = max((self.result.get(x, 0) for x in node.inputs), default=0)
            stage = self.node[node] = max(stage, self.knowing(_sizes_in(node)))
            self.size.update(dict.fromkeys(map(str, node.op.new_sizes), stage + 1))
            self.result.update(dict.fromkeys(node.outputs, stage + (node in driven)))
        self.last = max([0, *self.size.values(), *self.result.values()])

    def knowing(self, sizes: Iterable[str]) -> int:
        return max((self.size.get(name, 0) for name in sizes), default=0)


class _Ports:
    """Names what passes between stages, clear of the names of the model's inputs and outputs."""

    def __init__(self, inputs: Mapping[str, Tensor], outputs: Iterable[str]) -> None:
        self._names = {tensor: name for name, tensor in inputs.items()}
        self._taken = {*inputs, *outputs}

    def of(self, tensor: Tensor) -> str:
        if tensor not in self._names:
            self._names[tensor] = self.new(tensor.name)
        return self._names[tensor]

    def new(self, name: str) -> str:
        while name in self._taken:
            name += "'"
        self._taken.add(name)
        return name


def stages_for(graph: Body, hints: Hints, prune_inputs: bool = False) -> list[Stage]:
    """Each node runs as early as it can. One that depends on no input runs wherever it is used."""
    assumed = {name for condition in graph.assumptions for name in names_in(condition.left)}
    nodes, inputs = _needed(graph, assumed), graph.inputs
    if prune_inputs:
        inputs = _used_inputs(inputs, nodes, graph.outputs.values(), assumed)
    bodies = {n: [stages_for(b, n.hints.over(hints)) for b in n.bodies] for n in nodes if n.bodies}
    driven = [node for node in bodies if _is_driven(node, bodies[node], hints)]
    earliest = _Earliest(nodes, graph.given or sorted(_sizes_of(inputs.values())), driven)
    ports = _Ports(inputs, graph.outputs)
    planned = [node for node in nodes if node not in driven]
    constant = {node for node in planned if graph.from_constants.issuperset(node.outputs)}
    maker = {y: earliest.node[node] for node in planned for y in node.outputs}
    apart = {y for node in driven for y in node.outputs}

    stages: list[Stage] = []
    passed_on: dict[str, Tensor] = {}  # What later stages take from earlier ones.
    for now in reversed(range(earliest.last + 1)):
        given = tuple(name for name, at in earliest.size.items() if at <= now)
        for node in (node for node in driven if earliest.node[node] == now):
            fed = {ports.of(x): x for x in node.inputs}
            made = {name: y for name, y in graph.outputs.items() if y in set(node.outputs)}
            made = {ports.of(y): y for y in node.outputs} | made
            stages.append(Stage([node], fed, made, given, bodies, is_driven=True))
            passed_on |= fed
            maker.update({x: 0 for x in node.inputs if data_of(x) is not None})

        due = {node for node in planned if earliest.node[node] == now}
        results = {
            n: y for n, y in graph.outputs.items() if maker.get(y, 0) == now and y not in apart
        }
        results |= {name: x for name, x in passed_on.items() if maker.get(x) == now}
        reads = {}
        for node in planned:
            if node in due and isinstance(node.op, ReadSizes):
                name = ports.new(node.name)
                results[name], reads[name] = node.inputs[0], node.op.sizes

        own, taken = _making(results.values(), [n for n in planned if n in due or n in constant])
        fed = {ports.of(x): x for x in taken} if now else inputs
        passed_on |= fed
        checked = [c for c in graph.assumptions if earliest.knowing(names_in(c.left)) == now]
        if results or checked or not now:
            told = given if now or graph.given else ()
            stages.append(Stage(own, fed, results, told, bodies, reads, checked))
    return stages[::-1]


def _is_driven(node: NodeDef, bodies: Iterable[list[Stage]], hints: Hints) -> bool:
    """Otherwise its bodies' plans lie within the plan around it. Two plans cannot share a device's
    arena in that way."""
    on_device = node.hints.over(hints).target != "cpu"
    return bool(node.op.new_sizes) or on_device or any(len(stages) > 1 for stages in bodies)


def _making(
    results: Iterable[Tensor], nodes: Sequence[NodeDef]
) -> tuple[list[NodeDef], list[Tensor]]:
    """Those of the nodes that the results need, and the tensors that must come from elsewhere."""
    wanted, used = dict.fromkeys(results), []
    for node in reversed(nodes):
        if any(x in wanted for x in node.outputs):
            used.append(node)
            wanted.update(dict.fromkeys(node.inputs))
    made = {x for node in used for x in node.outputs}
    return used[::-1], [x for x in wanted if x not in made and data_of(x) is None]


def _needed(graph: Body, assumed: Iterable[str]) -> list[NodeDef]:
    """The nodes that make the outputs, and those that find the sizes of any of it."""
    tensors, sizes, kept = set(graph.outputs.values()), set(assumed), []
    for node in reversed(graph.nodes):
        if not sizes.isdisjoint(map(str, node.op.new_sizes)) or not tensors.isdisjoint(
            node.outputs
        ):
            kept.append(node)
            tensors.update(node.inputs)
            sizes |= _sizes_in(node)
    return kept[::-1]


def _used_inputs(
    inputs: Mapping[str, Tensor],
    nodes: Collection[NodeDef],
    outputs: Iterable[Tensor],
    sizes: set[str],
) -> dict[str, Tensor]:
    """An input stays if it is read, or if it alone tells a dynamic size that is needed."""
    read = {*outputs, *(x for node in nodes for x in node.inputs)}
    missing = sizes | {name for node in nodes for name in _sizes_in(node)}
    missing -= _sizes_of(x for x in inputs.values() if x in read)
    return {name: x for name, x in inputs.items() if x in read or _sizes_of([x]) & missing}


def _sizes_of(tensors: Iterable[Tensor]) -> set[str]:
    return {name for tensor in tensors for size in tensor.shape for name in names_in(size)}


def _sizes_in(node: NodeDef) -> set[str]:
    return _sizes_of(node.outputs) | node.op.size_names()
