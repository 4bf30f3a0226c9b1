"""A merged decoder is one branch, on whether there is a past. A context knows that beforehand."""

from __future__ import annotations

from tilework.graph import nodes
from tilework.graph.hints import Hints
from tilework.graph.node import Body


def phases_of(graph: Body, flag: str) -> list[Body]:
    """The graphs for a context's first run and for its later ones, if the input `flag` picks
    between two that make all the outputs. Otherwise the graph itself."""
    makers = {y: node for node in graph.nodes for y in node.outputs}
    branch, *others = {makers.get(y) for y in graph.outputs.values()}
    if others or branch is None or not isinstance(branch.op, nodes.If) or branch.hints != Hints():
        return [graph]
    condition, *captured = branch.inputs
    while condition in makers and isinstance(makers[condition].op, (nodes.Reshape, nodes.Cast)):
        [condition] = makers[condition].inputs
    if condition is not graph.inputs[flag] or not makers.keys().isdisjoint(captured):
        return [graph]

    def alone(body: Body) -> Body:
        ports = dict(zip(captured, body.inputs.values(), strict=True))
        results = dict(zip(branch.outputs, body.outputs.values(), strict=True))
        return Body(
            {name: ports.get(x, x) for name, x in graph.inputs.items()},
            {name: results[y] for name, y in graph.outputs.items()},
            body.nodes,
            [*graph.assumptions, *body.assumptions],
            body.from_constants,
        )

    with_past, without = branch.bodies
    return [alone(without), alone(with_past)]
