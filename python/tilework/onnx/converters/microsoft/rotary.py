"""Rotary position embedding."""

from __future__ import annotations

from tilework.errors import ModelError
from tilework.graph import arguments
from tilework.graph.checks import Checks
from tilework.graph.layers import rotary
from tilework.graph.layers.operands import arange, as_indices
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call
from tilework.onnx.converters.matrix import join_heads, split_heads
from tilework.onnx.converters.microsoft.signature import ByName, Only, signature
from tilework.onnx.shape_rules import shaped


def angles_at(call: Call, positions: Tensor, port: int) -> list[Tensor]:
    """The cosines and the sines, from the tables at that port and the next. They broadcast against
    (batch, heads, sequence, pairs)."""
    graph, cosines = call.graph, shaped(call, call.tensor(port), "cos_cache", None, None)
    sines = shaped(call, call.tensor(port + 1), "sin_cache", *cosines.shape)
    batch, length = positions.shape
    return [graph.gather(x, graph.reshape(positions, (batch, 1, length))) for x in (cosines, sines)]


def rotated(call: Call, x: Tensor, angles: list[Tensor], interleaved: bool) -> Tensor:
    """x is (batch, heads, sequence, features). Those beyond the angles' pairs stay as they are."""
    cos, sin = angles
    return rotary.rotated(call.core, x, cos, sin, interleaved)


@signature(
    "input position_ids cos_cache sin_cache",
    interleaved=0,
    num_heads=0,
    rotary_embedding_dim=0,
    is_packed_batching=Only(0),
    scale=Only(1.0),
)
def _rotary_embedding(call: Call) -> Tensor:
    """Without packed batching."""
    graph, given, x = call.graph, call.attributes, call.tensor()
    turning = 2 * shaped(call, call.tensor(2), "cos_cache", None, None).shape[1]
    if x.ndim == 3:
        heads = given["num_heads"] if given["rotary_embedding_dim"] else x.shape[2] // turning
        x = split_heads(graph, x, arguments.integer(heads, "num_heads", 1))
    Checks().rank(x.shape, 4, "an input (batch, heads, sequence, features)")
    if (wanted := given["rotary_embedding_dim"] or x.shape[3]) != turning:
        raise ModelError(f"expected tables that turn {wanted} features, got {turning}")

    positions, length = as_indices(call.core, call.tensor(1)), x.shape[2]
    if positions.ndim < 2:  # That of the first token.
        positions = graph.reshape(positions, (1, 1)) + arange(call.core, length)
    positions = shaped(call, positions, "position_ids", None, length)
    y = rotated(call, x, angles_at(call, positions, 2), bool(given["interleaved"]))
    return y if len(call.operand().shape) == 4 else join_heads(graph, y)


CONVERTERS: ByName = {"RotaryEmbedding": _rotary_embedding}
