"""Converters of the matrix products."""

from __future__ import annotations

import math

from tilework.errors import ModelError
from tilework.graph import nodes
from tilework.graph.builder import Graph
from tilework.graph.dims import Dim, choose, greatest
from tilework.graph.dtypes import BOOL, FLOATS
from tilework.graph.layers.matrix import grouped_attention
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call, Table, plain
from tilework.onnx.converters.einsum import einsum

_MASK, _PAST_KEYS, _PAST_VALUES, _LENGTHS = range(3, 7)


def gemm(call: Call) -> Tensor:
    given = call.attributes
    return call.graph.gemm(
        call.tensor(0),
        call.tensor(1),
        call.optional(2),
        given["alpha"],
        given["beta"],
        trans_a=bool(given["transA"]),
        trans_b=bool(given["transB"]),
    )


def _attention(call: Call) -> list[Tensor] | None:
    """Expanded as a function with `softcap`, windows, `nonpad_kv_seqlen` or a fourth output."""
    graph, given = call.graph, call.attributes
    windowed = max(given.get("left_window_size", -1), given.get("right_window_size", -1)) >= 0
    types = {call.operand(port).dtype for port in range(3)}
    if given["softcap"] or windowed or call.has(_LENGTHS) or any(call.outputs[3:]):
        return None
    if len(types) != 1 or not types.issubset(FLOATS):
        return None
    if "scale" not in given and not isinstance(call.operand().shape[-1], int):
        return None

    q, k, v = map(call.tensor, range(3))
    joined = q.ndim == 3
    if joined:
        q = split_heads(graph, q, given["q_num_heads"])
        k, v = (split_heads(graph, x, given["kv_num_heads"]) for x in (k, v))
    past: Dim = 0
    if call.has(_PAST_KEYS):
        past = call.operand(_PAST_KEYS).shape[2]
        k = graph.concat([call.tensor(_PAST_KEYS), k], 2)
        v = graph.concat([call.tensor(_PAST_VALUES), v], 2)

    mask = _whole_mask(call, k.shape[2]) if call.has(_MASK) else None
    offset = past if given["is_causal"] else None
    y = grouped_attention(call.core, q, k, v, mask, offset, given.get("scale"))
    y = graph.reshape(y, (*q.shape[:3], v.shape[3]))
    if joined:
        y = join_heads(graph, y)
    return [y, k, v][: len(call.outputs)]


def split_heads(graph: Graph, x: Tensor, heads: int) -> Tensor:
    batch, rows, features = x.shape
    if isinstance(features, int) and features % heads:
        raise ModelError(
            f"expected a multiple of {heads} features for that many heads, got {features}"
        )
    return graph.transpose(graph.reshape(x, (batch, rows, heads, features // heads)), (0, 2, 1, 3))


def join_heads(graph: Graph, x: Tensor) -> Tensor:
    batch, heads, rows, features = x.shape
    return graph.reshape(graph.transpose(x, (0, 2, 1, 3)), (batch, rows, heads * features))


def _whole_mask(call: Call, keys: Dim) -> Tensor:
    """Keys beyond a short mask are hidden. Before opset 24, a mask of one column broadcasts."""
    mask = call.tensor(_MASK)
    columns = mask.shape[-1] if mask.shape else keys
    missing = greatest(keys - columns, 0)
    if call.version < 24:
        missing = choose(columns - 2, 0, missing)
    if missing == 0:
        return mask
    op = nodes.Pad((*[(0, 0)] * (mask.ndim - 1), (0, missing)))
    return call.core.add_op(op, [mask, False if mask.dtype == BOOL else -math.inf])


CONVERTERS: Table = {
    "Attention": _attention,
    "Einsum": einsum,
    "Gemm": gemm,
    "MatMul": plain(Graph.matmul),
}
