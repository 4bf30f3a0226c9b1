"""The order in which nodes run, and which of them matter. Files need not list them so."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import onnx

_WITH_GRAPHS = frozenset(["If", "Loop", "Scan", "SequenceMap"])


def subgraphs(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    """Reading every node's attributes would be a tenth of an import."""
    for attribute in node.attribute if node.op_type in _WITH_GRAPHS or node.domain else ():
        if attribute.type == onnx.AttributeProto.GRAPH:
            yield attribute.g


def free_names(graph: onnx.GraphProto) -> list[str]:
    """What it takes from outside."""
    own = {*(x.name for x in graph.input), *(x.name for x in graph.initializer)}
    own.update(name for node in graph.node for name in node.output)
    used = [*(name for node in graph.node for name in reads(node)), *(y.name for y in graph.output)]
    return [name for name in used if name not in own]


def reads(node: onnx.NodeProto) -> list[str]:
    """Its inputs, and what its subgraphs take from outside."""
    inner = (name for graph in subgraphs(node) for name in free_names(graph))
    return [*filter(None, node.input), *inner]


def live_and_dead(
    nodes: Sequence[onnx.NodeProto], outputs: Iterable[str]
) -> tuple[list[onnx.NodeProto], list[onnx.NodeProto]]:
    """The nodes that the outputs need, and the others. Each comes after those that it reads, and
    otherwise keeps its place. A cycle is left for the reader to find."""
    makers: dict[str, list[int]] = {}
    for position, node in enumerate(nodes):
        for name in node.output:
            makers.setdefault(name, []).append(position)
    sources = [[i for name in reads(node) for i in makers.get(name, ())] for node in nodes]

    def postorder(roots: Iterable[int]) -> dict[int, None]:
        ordered: dict[int, None] = {}
        entered = set()
        waiting = [(root, False) for root in roots][::-1]
        while waiting:
            position, is_ready = waiting.pop()
            if is_ready:
                ordered[position] = None
            elif position not in entered:
                entered.add(position)
                waiting += (position, True), *((i, False) for i in sources[position][::-1])
        return ordered

    live = postorder(i for name in outputs for i in makers.get(name, ()))
    ordered = postorder(range(len(nodes)))
    return [nodes[i] for i in ordered if i in live], [nodes[i] for i in ordered if i not in live]
