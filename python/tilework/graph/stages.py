"""Cuts a graph where a size depends on a value. What follows is planned once that is known."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from tilework.graph.checks import Condition
from tilework.graph.core import Core
from tilework.graph.dims import Shape, names_in
from tilework.graph.node import NodeDef
from tilework.graph.nodes import ReadSizes
from tilework.graph.tensor import Tensor, data_of


@dataclass
class Stage:
    nodes: list[NodeDef]
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]
    given: tuple[str, ...]  # The named sizes that it is told. The first stage has its inputs'.
    reads: dict[str, Shape]  # The sizes that some of its outputs hold.
    assumptions: list[Condition]  # The graph's, about the sizes that it is the first to know.


class _Earliest:
    """The number of the first stage that can run each node, and that has each tensor and size."""

    def __init__(self, nodes: Iterable[NodeDef], inputs: Iterable[Tensor]) -> None:
        self.node: dict[NodeDef, int] = {}
        self.result: dict[Tensor, int] = {}  # Inputs and weights are there from the start.
        self.size = dict.fromkeys(_sizes_of(inputs), 0)
        for node in nodes:
            stage = max((self.result.get(x, 0) for x in node.inputs), default=0)
            if isinstance(node.op, ReadSizes):
                self.size.update(dict.fromkeys(node.op.size_names(), stage + 1))
            else:
                stage = max(stage, self.knowing(_sizes_in(node)))
                self.result.update(dict.fromkeys(node.outputs, stage))
            self.node[node] = stage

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


def stages_for(core: Core, outputs: Mapping[str, Tensor], prune_inputs: bool) -> list[Stage]:
    """Each node runs as early as it can. One that depends on no input runs wherever it is used."""
    assumed = {name for condition in core.assumptions for name in names_in(condition.left)}
    nodes = _needed(core, outputs.values(), assumed)
    inputs = dict(core.inputs)
    if prune_inputs:
        inputs = _used_inputs(inputs, nodes, outputs.values(), assumed)
    earliest, ports = _Earliest(nodes, inputs.values()), _Ports(inputs, outputs)
    constant = {node for node in nodes if all(map(core.is_constant, node.outputs))}

    stages: list[Stage] = []
    passed_on: dict[str, Tensor] = {}  # What later stages take from earlier ones.
    for now in reversed(range(earliest.knowing(earliest.size) + 1)):
        due = {node for node in nodes if earliest.node[node] == now}
        results = {name: x for name, x in outputs.items() if earliest.result.get(x, 0) == now}
        results |= {name: x for name, x in passed_on.items() if earliest.result.get(x) == now}
        reads = {}
        for node in nodes:
            if node in due and isinstance(node.op, ReadSizes):
                name = ports.new(node.name)
                results[name], reads[name] = node.inputs[0], node.op.sizes

        own, taken = _making(results.values(), [n for n in nodes if n in due or n in constant])
        fed = {ports.of(x): x for x in taken} if now else inputs
        passed_on |= fed
        given = tuple(name for name, at in earliest.size.items() if at <= now) if now else ()
        checked = [c for c in core.assumptions if earliest.knowing(names_in(c.left)) == now]
        stages.append(Stage(own, fed, results, given, reads, checked))
    return stages[::-1]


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


def _needed(core: Core, results: Iterable[Tensor], assumed: Iterable[str]) -> list[NodeDef]:
    """The nodes that make the results, and those that read the sizes of any of it."""
    tensors, sizes, kept = set(results), set(assumed), []
    for node in reversed(core.nodes.values()):
        gives_size = isinstance(node.op, ReadSizes) and not sizes.isdisjoint(node.op.size_names())
        if gives_size or not tensors.isdisjoint(node.outputs):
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
