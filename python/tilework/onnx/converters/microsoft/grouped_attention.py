"""GroupQueryAttention: attention on a cache that each sequence fills to its own length."""

from __future__ import annotations

from tilework.errors import ModelError, UnsupportedError
from tilework.graph import arguments, nodes
from tilework.graph.checks import Checks
from tilework.graph.dims import Dim, greatest
from tilework.graph.layers.matrix import masked_attention
from tilework.graph.layers.operands import arange, as_indices
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call
from tilework.onnx.converters.matrix import join_heads, split_heads
from tilework.onnx.converters.microsoft.rotary import angles_at, rotated
from tilework.onnx.converters.microsoft.signature import ByName, Only, Required, signature
from tilework.onnx.shape_rules import shaped

_PAST_KEYS, _PAST_VALUES, _LAST_POSITIONS, _TOTAL, _COSINES = range(3, 8)


@signature(
    "query key? value? past_key? past_value? seqlens_k total_sequence_length cos_cache? sin_cache?"
    " position_ids! attention_bias! head_sink! k_scale! v_scale! q_norm_weight! k_norm_weight!"
    " query_seqlens!",
    num_heads=Required(int),
    kv_num_heads=Required(int),
    scale=0.0,
    do_rotary=0,
    rotary_interleaved=0,
    local_window_size=-1,
    smooth_softmax=-1,
    qk_norm_epsilon=float,
    causal=Only(1),
    softcap=Only(0.0),
    qk_output=Only(0),
    sliding_window_cache=Only(0),
    k_quant_type=Only("NONE"),
    v_quant_type=Only("NONE"),
)
def _group_query_attention(call: Call) -> list[Tensor]:
    """Causal, with rotary embedding and a local window. No inputs after `sin_cache`."""
    graph, given = call.graph, call.attributes
    if given["smooth_softmax"] == 1:
        raise UnsupportedError("smooth_softmax is not supported")
    q, k, v = _queries_keys_values(call)
    (batch, heads, length, features), groups = q.shape, k.shape[1]

    # A first prompt may be padded at its end, and is then longer than its sequence.
    last = graph.reshape(as_indices(call.core, call.tensor(_LAST_POSITIONS)), (batch, 1))
    starts = graph.maximum(last + 1 - arange(call.core, 1, length), 0)
    positions = starts + arange(call.core, length)
    if given["do_rotary"]:
        angles = angles_at(call, positions, _COSINES)
        q, k = (rotated(call, x, angles, bool(given["rotary_interleaved"])) for x in (q, k))

    [total] = call.sizes("total_sequence_length", _TOTAL)
    k, v = (
        _present(call, x, port, starts, total) for x, port in ((k, _PAST_KEYS), (v, _PAST_VALUES))
    )
    slots, own = arange(call.core, k.shape[2]), graph.reshape(positions, (batch, 1, 1, length, 1))
    visible = slots <= own
    if given["local_window_size"] >= 0:
        visible &= slots > own - given["local_window_size"]

    # Queries that share a head of keys get an axis of their own, along which the keys broadcast.
    grouped = graph.reshape(q, (batch, groups, heads // groups, length, features))
    keys, values = (graph.reshape(x, (batch, groups, 1, *x.shape[2:])) for x in (k, v))
    y = masked_attention(call.core, grouped, keys, values, visible, None, given["scale"] or None)
    return [join_heads(graph, graph.reshape(y, q.shape)), k, v]


def _queries_keys_values(call: Call) -> list[Tensor]:
    """Each as (batch, heads, sequence, features)."""
    graph, x = call.graph, call.tensor()
    heads, groups = (
        arguments.integer(call.attributes[name], name, 1) for name in ("num_heads", "kv_num_heads")
    )
    if heads % groups:
        raise ModelError(f"expected num_heads to be a multiple of {groups}, got {heads}")
    Checks().rank(x.shape, 3, "a query (batch, sequence, features)")
    if not (call.has(1) or call.has(2)):
        return list(
            graph.split(split_heads(graph, x, heads + 2 * groups), [heads, groups, groups], 1)
        )
    shape = *x.shape[:2], x.shape[2] // heads * groups
    k, v = (
        shaped(call, call.tensor(port), what, *shape) for port, what in ((1, "key"), (2, "value"))
    )
    return [
        split_heads(graph, x, heads),
        split_heads(graph, k, groups),
        split_heads(graph, v, groups),
    ]


def _present(call: Call, new: Tensor, port: int, starts: Tensor, total: Dim) -> Tensor:
    batch, groups, _, features = new.shape
    if call.has(port):
        past = shaped(call, call.tensor(port), "the past", batch, groups, None, features)
    else:
        past = call.graph.slice(new, [0], [0], [2])
    return call.core.add_op(nodes.Append(greatest(total, past.shape[2])), [past, new, starts])


CONVERTERS: ByName = {"GroupQueryAttention": _group_query_attention}
