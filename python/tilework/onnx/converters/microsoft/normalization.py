"""Norms, with the residual sum or the embeddings that come before them."""

from __future__ import annotations

from collections.abc import Callable

from tilework.errors import ModelError
from tilework.graph.dtypes import INT32
from tilework.graph.layers.normalization import affine, normalized
from tilework.graph.layers.operands import arange, as_type
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call
from tilework.onnx.converters.microsoft.quantized import dequantized
from tilework.onnx.converters.microsoft.signature import (
    ByName,
    Only,
    signature,
    wants,
    with_bias,
)
from tilework.onnx.converters.normalization import statistics
from tilework.onnx.shape_rules import shaped

_EPSILON = 1e-12
_SEGMENTS, _MASK = 1, 7


def _norm(call: Call, x: Tensor, gamma: Tensor, beta: Tensor | None, centre: bool) -> Tensor:
    y = normalized(call.core, x, -1, call.attributes["epsilon"], centre)
    beta = None if beta is None else shaped(call, beta, "beta", x.shape[-1])
    return affine(y, shaped(call, gamma, "gamma", x.shape[-1]), beta)


def _skip_norm(
    call: Call, beta: Tensor | None, bias_port: int, centre: bool
) -> list[Tensor | None]:
    total = with_bias(call, call.tensor(), bias_port) + call.tensor(1)
    y = _norm(call, total, call.tensor(2), beta, centre)
    if not (wants(call, 1) or wants(call, 2)):
        return [y, None, None, total]
    return [y, *statistics(call, total, total.ndim - 1, centre), total]


@signature("input skip gamma beta? bias?", epsilon=_EPSILON)
def _skip_layer_norm(call: Call) -> list[Tensor | None]:
    return _skip_norm(call, call.optional(3), 4, centre=True)


@signature("input skip gamma bias?", epsilon=_EPSILON)
def _skip_rms_norm(call: Call) -> list[Tensor | None]:
    return _skip_norm(call, None, 3, centre=False)


@signature("X scale", axis=-1, epsilon=1e-5, stash_type=Only(1))
def simplified_layer_norm(call: Call) -> list[Tensor]:
    """ONNX Runtime's RMS norm."""
    x, scale = call.tensor(0), call.tensor(1)
    y = normalized(call.core, x, call.axis(), call.attributes["epsilon"], centre=False)
    y = as_type(call.core, y, scale.dtype) * scale
    return [y, statistics(call, x, call.axis(), centre=False)[1]] if wants(call, 1) else [y]


def _embedded(
    call: Call, positions: Tensor | None, real: Callable[[Tensor, int], Tensor]
) -> list[Tensor]:
    """`real` gives the floats for what has been taken from a port."""
    graph, ids = call.graph, shaped(call, call.tensor(), "input_ids", None, None)
    batch, length = ids.shape
    if call.has(_SEGMENTS) != call.has(4):
        raise ModelError("expected segment_ids and segment_embedding together")

    def rows(port: int, indices: Tensor) -> Tensor:
        table = shaped(call, call.tensor(port), "an embedding", None, call.operand(5).shape[0])
        return real(graph.gather(table, indices), port)

    if positions is None:
        positions = arange(call.core, length)
    else:
        positions = shaped(call, positions, "position_ids", None, length)
    total = rows(2, ids) + rows(3, positions)
    if call.has(_SEGMENTS):
        total += rows(4, shaped(call, call.tensor(_SEGMENTS), "segment_ids", batch, length))
    y = _norm(call, total, real(call.tensor(5), 5), real(call.tensor(6), 6), centre=True)

    if call.has(_MASK):
        kept = graph.apply("equal", shaped(call, call.tensor(_MASK), "the mask", batch, length), 1)
        lengths = graph.reduce(graph.cast(kept, INT32), "sum", 1)
    else:
        lengths = graph.expand(graph.constant(0, dtype=INT32), (batch,))
    return [y, lengths, total]


_EMBEDDINGS = "input_ids segment_ids? word_embedding position_embedding segment_embedding?"


@signature(f"{_EMBEDDINGS} gamma beta mask? position_ids?", epsilon=_EPSILON, mask_index_type=int)
def _embed_layer_norm(call: Call) -> list[Tensor]:
    return _embedded(call, call.optional(8), lambda x, port: x)


@signature(
    f"{_EMBEDDINGS} gamma beta mask?"
    " word_scale position_scale segment_scale? gamma_scale beta_scale"
    " word_zero_point position_zero_point segment_zero_point? gamma_zero_point beta_zero_point",
    epsilon=_EPSILON,
    mask_index_type=int,
)
def _quantized_embed_layer_norm(call: Call) -> list[Tensor]:
    return _embedded(call, None, lambda x, port: dequantized(call, x, port + 6, port + 11))[:2]


CONVERTERS: ByName = {
    "EmbedLayerNormalization": _embed_layer_norm,
    "QEmbedLayerNormalization": _quantized_embed_layer_norm,
    "SkipLayerNormalization": _skip_layer_norm,
    "SkipSimplifiedLayerNormalization": _skip_rms_norm,
}
