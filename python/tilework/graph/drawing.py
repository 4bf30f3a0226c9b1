"""Draws a graph in Graphviz's language."""

from __future__ import annotations

from tilework.errors import printable
from tilework.graph.core import Core
from tilework.graph.tensor import Tensor


def to_dot(core: Core) -> str:
    """Vertices have numbers for names, so a model's own appear only in labels. It omits weights."""
    lines = ["digraph {", "  node [shape=box, style=rounded];"]
    makers: dict[Tensor, int] = {}

    def vertex(
        texts: list[str], reads: list[Tensor], makes: list[Tensor], shape: str = "box"
    ) -> None:
        number = len(lines)
        lines.append(f"  {number} [label={_label(texts)}, shape={shape}];")
        for x in reads:
            if x in makers:
                lines.append(
                    f"  {makers[x]} -> {number} [label={_label([f'{x.dtype} {x.shape}'])}];"
                )
        makers.update(dict.fromkeys(makes, number))

    for name, tensor in core.inputs.items():
        vertex([name], [], [tensor], "ellipse")
    for node in core.nodes.values():
        vertex([node.op.kind, node.name], list(node.inputs), list(node.outputs))
    for name, tensor in core.outputs.items():
        vertex([name], [tensor], [], "ellipse")
    return "\n".join([*lines, "}", ""])


def _label(texts: list[str]) -> str:
    """Graphviz gives a meaning to backslashes and to HTML's entities, even between quotes."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(printable(text).translate(escapes) for text in texts) + '"'
