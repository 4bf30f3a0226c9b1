"""The graph of a Llama or a Qwen, from a GGUF file's settings and tensors."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tilework.errors import ModelError, UnsupportedError, expected_one_of
from tilework.graph.builder import Graph
from tilework.graph.dtypes import Array
from tilework.graph.tensor import Tensor
from tilework.graph.weights import read
from tilework.text.decoder import LOGITS, TOKENS, WANTED
from tilework.text.gguf.weights import Weights
from tilework.text.settings import Settings


class Architecture(NamedTuple):
    interleaved: bool = False  # Rotary embedding turns neighbours, and not the halves of a head.
    qkv_biases: bool = False  # Any product may have a bias. These must.
    qk_norms: bool = False


ARCHITECTURES = {
    "llama": Architecture(interleaved=True),
    "qwen2": Architecture(qkv_biases=True),
    "qwen3": Architecture(qk_norms=True),
}
_FIXED = {"expert_count": 0, "attention.causal": True, "rope.scaling.attn_factor": 1.0}
_DEEPEST = 1 << 16


def read_architecture(metadata: Settings) -> tuple[Architecture, Settings]:
    """With its own settings."""
    name = metadata.get("general.architecture", str)
    if name not in ARCHITECTURES:
        raise UnsupportedError(expected_one_of("architecture", name, ARCHITECTURES))
    settings = metadata.under(f"{name}.")
    for key, only in _FIXED.items():
        if (value := settings.get(key, type(only), only)) != only:
            raise UnsupportedError(f"expected {only} for '{name}.{key}', got {value}")
    return ARCHITECTURES[name], settings


def decoder_graph(kind: Architecture, settings: Settings, weights: Weights, tokens: int) -> Graph:
    width, hidden = settings.size("embedding_length"), settings.size("feed_forward_length")
    heads = settings.size("attention.head_count")
    kv_heads = settings.size("attention.head_count_kv", heads)
    depth = settings.size("attention.key_length", width // heads)
    eps = settings.positive("attention.layer_norm_rms_epsilon")
    frequencies = _frequencies(settings, weights, depth)

    g = Graph()
    ids = g.input(TOKENS, (1, "tokens"), "int64")
    positions = g.input("position_ids", ids.shape, "int64")

    def norm(x: Tensor, name: str) -> Tensor:
        return g.rms_norm(x, weights.take(f"{name}.weight", x.shape[-1]), eps=eps, name=name)

    def linear(x: Tensor, name: str, size: int, biased: bool = False) -> Tensor:
        matrix = weights.take(f"{name}.weight", size, x.shape[-1])
        bias = weights.take(f"{name}.bias", size) if biased or f"{name}.bias" in weights else None
        return g.fully_connected(x, matrix, bias, name=name)

    def in_heads(x: Tensor, name: str, count: int, rotates: bool) -> Tensor:
        x = g.reshape(linear(x, name, count * depth, kind.qkv_biases), (*ids.shape, count, depth))
        x = g.transpose(norm(x, f"{name}_norm") if rotates and kind.qk_norms else x, (0, 2, 1, 3))
        return g.rotary(x, positions, frequencies, interleaved=kind.interleaved) if rotates else x

    def with_past(x: Tensor, name: str) -> Tensor:
        past = g.input(f"past_key_values.{name}", (1, kv_heads, "past", depth), "float16")
        present = g.output(f"present.{name}", g.concat([past, g.cast(x, "float16")], 2))
        return g.cast(present, "float32")

    embedding = g.constant(weights.take("token_embd.weight", tokens, width), "token_embd")
    x = g.gather(embedding, ids)
    for layer in range(settings.size("block_count")):
        block = f"blk.{layer}"
        h = norm(x, f"{block}.attn_norm")
        q = in_heads(h, f"{block}.attn_q", heads, rotates=True)
        k = with_past(in_heads(h, f"{block}.attn_k", kv_heads, rotates=True), f"{layer}.key")
        v = with_past(in_heads(h, f"{block}.attn_v", kv_heads, rotates=False), f"{layer}.value")
        h = g.attention(q, k, v, causal="bottom_right", name=f"{block}.attention")
        h = g.reshape(g.transpose(h, (0, 2, 1, 3)), (*ids.shape, heads * depth))
        x = x + linear(h, f"{block}.attn_output", width)
        h = norm(x, f"{block}.ffn_norm")
        gate = g.activation(linear(h, f"{block}.ffn_gate", hidden), "silu")
        x = x + linear(gate * linear(h, f"{block}.ffn_up", hidden), f"{block}.ffn_down", width)

    x = norm(g.gather(x, g.input(WANTED, ("wanted",), "int64"), axis=1), "output_norm")
    tied = "output.weight" not in weights
    g.output(LOGITS, g.fully_connected(x, embedding) if tied else linear(x, "output", tokens))
    weights.check_all_taken()
    return g


def _frequencies(settings: Settings, weights: Weights, depth: int) -> Array:
    """Of each rotary pair, in radians a position."""
    rotated = settings.size("rope.dimension_count", depth)
    if rotated % 2 or rotated > min(depth, _DEEPEST):
        raise ModelError(f"cannot rotate {rotated} features of a head of {depth} in pairs")
    scaling = settings.get("rope.scaling.type", str, "linear")
    if scaling not in ("none", "linear"):
        raise UnsupportedError(expected_one_of("rope scaling", scaling, ("none", "linear")))
    frequencies = settings.positive("rope.freq_base", 1e4) ** (np.arange(0, rotated, 2) / -rotated)
    key = "rope.scaling.factor" if "rope.scaling.factor" in settings else "rope.scale_linear"
    if scaling == "linear" and settings.get(key, float, 0.0):  # 0 stands for none.
        frequencies /= settings.positive(key)
    if "rope_freqs.weight" in weights:
        factors = read(weights.take("rope_freqs.weight", rotated // 2))
        if not np.all(factors > 0):
            raise ModelError("expected positive numbers in the tensor 'rope_freqs.weight'")
        frequencies /= factors
    return frequencies
