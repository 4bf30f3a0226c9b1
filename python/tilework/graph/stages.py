"""Cuts a graph where a size depends on a value. What follows is planned once that is known."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from tilework.graph.checks import Condition
from tilework.graph.dims import Shape, names_in
from tilework.graph.graph import GraphBase
from tilework.graph.node import Node
from tilework.graph.nodes import ReadSizes
from tilework.graph.tensor import Tensor


@dataclass
class Stage:
    nodes: list[Node]
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]
    given: tuple[str, ...]  # The named sizes that it is told. The first stage has its inputs'.
    reads: dict[str, Shape]  # The sizes that some of its outputs hold.
    assumptions: list[Condition]  # The graph's, about the sizes that it is the first to know.


def stages_for(graph: GraphBase, outputs: Mapping[str, Tensor], prune_inputs: bool) -> list[Stage]:
    """Each node runs as early as it can. One that depends on no input runs wherever it is used."""
    assumed = {name for condition in graph._assumptions for name in names_in(condition.left)}
    nodes = _needed(graph, {*outputs.values(), *assumed})
    inputs = dict(graph.inputs)
    if prune_inputs:
        inputs = _used_inputs(inputs, nodes, outputs.values(), assumed)
    names = {tensor: name for name, tensor in inputs.items()}

    def key(tensor: Tensor) -> str:
        return names.get(tensor, f"\0{tensor.name}")  # No name of the user's is like it.

    level: dict[Node | Tensor | str, int] = dict.fromkeys(_sizes_of(inputs.values()), 0)
    for node in nodes:
        if isinstance(node._op, ReadSizes):
            level[node] = level.get(node.inputs[0], 0)
            level.update(dict.fromkeys(node._op.size_names(), level[node] + 1))
        else:
            needed: list[Tensor | str] = [*node.inputs, *_sizes_in(node)]
            needs = (level.get(x, 0) for x in needed)
            level.update(dict.fromkeys((node, *node.outputs), max(needs, default=0)))

    stages: list[Stage] = []
    later: dict[Tensor, None] = {}  # What later stages take from earlier ones.
    for now in reversed(range(max(level.values(), default=0) + 1)):
        reads = {n: n._op.sizes for n in nodes if isinstance(n._op, ReadSizes) and level[n] == now}
        results = {name: x for name, x in outputs.items() if level.get(x, 0) == now}
        results |= {key(x): x for x in later if level.get(x) == now}
        results |= {f"\1{node.name}": node.inputs[0] for node in reads}
        wanted, own = dict.fromkeys(results.values()), []
        for node in reversed(nodes):
            movable = level[node] == now or graph._constant.issuperset(node.outputs)
            if movable and any(x in wanted for x in node.outputs):
                own.append(node)
                wanted.update(dict.fromkeys(node.inputs))
        made = {x for node in own for x in node.outputs}
        taken = {key(x): x for x in wanted if x not in made and x._data is None}
        later.update(dict.fromkeys(taken.values()))
        given = tuple(name for name, at in level.items() if isinstance(name, str) and at <= now)
        checked = [c for c in graph._assumptions if max(level[n] for n in names_in(c.left)) == now]
        sizes = {f"\1{node.name}": shape for node, shape in reads.items()}
        stage = Stage(own[::-1], taken, results, given, sizes, checked)
        if now == 0:
            stage.inputs, stage.given = inputs, ()
        stages.insert(0, stage)
    return stages


def _needed(graph: GraphBase, wanted: set[Tensor | str]) -> list[Node]:
    kept: list[Node] = []
    for node in reversed(graph._nodes.values()):
        gives = node._op.size_names() if isinstance(node._op, ReadSizes) else node.outputs
        if not wanted.isdisjoint(gives):
            kept.append(node)
            wanted.update(node.inputs, _sizes_in(node))
    return kept[::-1]


def _used_inputs(
    inputs: Mapping[str, Tensor],
    nodes: Collection[Node],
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


def _sizes_in(node: Node) -> set[str]:
    return _sizes_of(node.outputs) | node._op.size_names()
