"""The attention operators of encoders, and of decoders whose cache grows by concatenation."""

from __future__ import annotations

import numpy as np

from tilework.errors import ModelError, UnsupportedError
from tilework.graph import arguments
from tilework.graph.checks import Checks
from tilework.graph.dims import Dim, greatest
from tilework.graph.dtypes import DType
from tilework.graph.layers.matrix import masked_attention
from tilework.graph.layers.operands import arange, as_indices
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call
from tilework.onnx.converters.matrix import join_heads, split_heads
from tilework.onnx.converters.microsoft.quantized import scaled_product
from tilework.onnx.converters.microsoft.signature import (
    ByName,
    Only,
    Required,
    signature,
    wants,
    with_bias,
)
from tilework.onnx.shape_rules import shaped

_COMMON: dict[str, object] = {
    "num_heads": Required(int),
    "scale": 0.0,  # Stands for one over the root of a head's size.
    "mask_filter_value": -10000.0,
    "unidirectional": 0,
}
_PROJECTING = _COMMON | {"do_rotary": Only(0), "past_present_share_buffer": Only(0)}


@signature(
    "input weights bias? mask_index? past? attention_bias? past_sequence_length!",
    **_PROJECTING,
    qkv_hidden_sizes=list,
    rotary_embedding_dim=int,
)
def _attention(call: Call) -> list[Tensor]:
    """Without rotary embedding, a shared buffer for the past, or a mask of four axes."""
    weights = shaped(call, call.tensor(1), "the weights", None, None)
    projected = with_bias(call, call.tensor() @ weights, 2)
    return _self_attention(call, projected, call.optional(3), call.optional(4), call.optional(5))


@signature(
    "input weight bias input_scale weight_scale mask_index? input_zero_point? weight_zero_point?"
    " past?",
    **_PROJECTING,
)
def _quantized_attention(call: Call) -> list[Tensor]:
    """Without rotary embedding, a shared buffer for the past, or a mask of four axes."""
    scale = call.graph.reshape(call.tensor(3), ()) * call.tensor(4)
    product = scaled_product(call, call.tensor(), call.optional(6), call.optional(7), scale)
    projected = with_bias(call, product, 2)
    return _self_attention(call, projected, call.optional(5), call.optional(8), None)


def _self_attention(
    call: Call, projected: Tensor, mask: Tensor | None, past: Tensor | None, bias: Tensor | None
) -> list[Tensor]:
    graph = call.graph
    Checks().rank(projected.shape, 3, "an input (batch, sequence, features)")
    widths = call.attributes.get("qkv_hidden_sizes", [projected.shape[2] // 3] * 3)
    if len(widths) != 3:
        raise ModelError(f"expected 3 qkv_hidden_sizes, got {widths}")
    q, k, v = (split_heads(graph, x, _heads(call)) for x in graph.split(projected, widths, 2))
    if past is not None:
        past = shaped(call, past, "the past", 2, *k.shape[:2], None, k.shape[3])
        keys, values = (graph.reshape(x, past.shape[1:]) for x in graph.split(past, 2))
        k, v = graph.concat([keys, k], 2), graph.concat([values, v], 2)
    y = _attend(call, q, k, v, mask, bias)
    return [y, graph.stack([k, v])] if wants(call, 1) else [y]


@signature(
    "query key? value? bias? key_padding_mask? attention_bias? past_key? past_value?"
    " past_sequence_length! cache_indirection!",
    **_COMMON,
)
def _multi_head_attention(call: Call) -> list[Tensor]:
    """Without a shared buffer for the past, or the scores as an output."""
    graph, (q, k, v) = call.graph, _queries_keys_values(call)
    if call.attributes["unidirectional"]:
        k = shaped(call, k, "the keys of unidirectional attention", *q.shape)
    if call.has(6) or call.has(7):
        k, v = (
            graph.concat(
                [shaped(call, call.tensor(port), "the past", *x.shape[:2], None, x.shape[3]), x], 2
            )
            for port, x in ((6, k), (7, v))
        )
    return [_attend(call, q, k, v, call.optional(4), call.optional(5)), k, v]


def _queries_keys_values(call: Call) -> list[Tensor]:
    """Each as (batch, heads, sequence, features), however they came."""
    graph, heads = call.graph, _heads(call)
    given = [call.tensor(port) for port in range(3) if call.has(port)]
    ranks = [len(call.operand(port).shape) if call.has(port) else None for port in range(3)]
    if ranks in ([5, None, None], [3, 5, None]):
        if call.has(3):
            raise UnsupportedError("a bias is not supported with packed inputs")
        *separate, packed = given
        count = 3 - len(separate)
        packed = shaped(call, packed, "the packed input", None, None, heads, count, None)
        shape = *packed.shape[:2], heads * packed.shape[4]
        given = [*separate, *(graph.reshape(x, shape) for x in graph.split(packed, count, 3))]
    elif ranks not in ([3, 3, 3], [3, 4, 4]):
        shapes = ", ".join(str(x.shape) for x in given)
        raise ModelError(f"expected a query, keys and values, got the shapes {shapes}")
    if call.has(3):  # Keys and values that come in heads have had theirs.
        widths = [x.shape[-1] * (heads if x.ndim == 4 else 1) for x in given]
        biases = graph.split(shaped(call, call.tensor(3), "the bias", sum(widths)), widths)
        given = [x if x.ndim == 4 else x + b for x, b in zip(given, biases, strict=True)]
    q, k, v = (x if x.ndim == 4 else split_heads(graph, x, heads) for x in given)
    k = shaped(call, k, "the keys", *q.shape[:2], None, q.shape[3])
    return [q, k, shaped(call, v, "the values", *k.shape[:3], None)]


def _heads(call: Call) -> int:
    return arguments.integer(call.attributes["num_heads"], "num_heads", 1)


def _attend(
    call: Call, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, bias: Tensor | None
) -> Tensor:
    """The keys end with those of the queries' own positions, if that matters."""
    (batch, _, rows, _), keys = q.shape, k.shape[2]
    if bias is not None:
        bias = shaped(call, bias, "attention_bias", None, None, rows, keys)
    if mask is not None:
        penalties = _penalties(call, _visible(call, mask, batch, rows, keys), q.dtype)
        bias = penalties if bias is None else bias + penalties
    offset = keys - rows if call.attributes["unidirectional"] else None
    y = masked_attention(call.core, q, k, v, bias, offset, call.attributes["scale"] or None)
    return join_heads(call.graph, shaped(call, y, "the result", *q.shape[:3], None))


def _penalties(call: Call, visible: Tensor, dtype: DType) -> Tensor:
    """They are finite, so a query that may look nowhere looks everywhere."""
    lowest = max(call.attributes["mask_filter_value"], float(np.finfo(dtype).min))
    return call.graph.where(visible, *np.array([0, lowest], dtype))


def _visible(call: Call, mask: Tensor, batch: Dim, rows: Dim, keys: Dim) -> Tensor:
    """Where a query may look, as flags that broadcast against the scores."""
    graph = call.graph
    if mask.dtype.kind not in "iu":
        raise ModelError(f"expected integers for the mask, got {mask.dtype}")
    if mask.ndim == 2:
        return graph.reshape(mask > 0, (mask.shape[0], 1, 1, mask.shape[1]))
    if mask.ndim == 3:
        mask = shaped(call, mask, "the mask", batch, rows, keys)
        return graph.reshape(mask > 0, (batch, 1, rows, keys))
    if mask.ndim != 1:
        raise UnsupportedError(f"expected a mask of 1 to 3 axes, got shape {mask.shape}")

    # The end of each sequence, and then perhaps the start of each.
    [size] = mask.shape
    count = 1 if size == batch else call.assume.value(size // greatest(batch, 1), guess=1)
    if count > 2:
        raise UnsupportedError("a mask of cumulative lengths is not supported")
    count = max(count, 1)
    bounds = as_indices(call.core, shaped(call, mask, "the mask", count * batch))
    ends, *starts = graph.split(graph.reshape(bounds, (count * batch, 1, 1, 1)), [batch] * count)
    positions = arange(call.core, keys)
    return (positions < ends) & (positions >= starts[0]) if starts else positions < ends


CONVERTERS: ByName = {
    "Attention": _attention,
    "MultiHeadAttention": _multi_head_attention,
    "QAttention": _quantized_attention,
}
