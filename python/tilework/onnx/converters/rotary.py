"""Rotary position embedding."""

from __future__ import annotations

from tilework.graph import arguments
from tilework.graph.checks import Checks
from tilework.graph.layers.operands import as_indices
from tilework.graph.layers.rotary import rotated
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call, Table
from tilework.onnx.converters.matrix import join_heads, split_heads

_POSITIONS = 3


def _rotary_embedding(call: Call) -> Tensor | None:
    """Expanded as a function if the number of angles is dynamic."""
    graph, given, x = call.graph, call.attributes, call.tensor()
    if not all(isinstance(n, int) for port in (1, 2) for n in call.operand(port).shape[-1:]):
        return None
    if x.ndim == 3:
        x = split_heads(graph, x, arguments.integer(given.get("num_heads"), "num_heads", 1))
    check = Checks()
    check.rank(x.shape, 4, "an input (batch, heads, sequence, features)")
    turning = given["rotary_embedding_dim"] or x.shape[3]

    def angles(port: int) -> Tensor:
        table = call.tensor(port)
        if call.has(_POSITIONS):
            table = graph.gather(table, as_indices(call.core, call.tensor(_POSITIONS)))
        check.rank(table.shape, 3, "angles (batch, sequence, pairs)")
        batch, length, pairs = table.shape
        check.equal(2 * pairs, turning, "features that the tables turn")
        return graph.reshape(table, (batch, 1, length, pairs))

    y = rotated(call.core, x, angles(1), angles(2), bool(given["interleaved"]))
    return y if call.tensor().ndim == 4 else join_heads(graph, y)


CONVERTERS: Table = {"RotaryEmbedding": _rotary_embedding}
