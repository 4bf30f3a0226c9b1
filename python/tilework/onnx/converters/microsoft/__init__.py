"""Converters of ONNX Runtime's own operators, which its optimiser and its quantisers write."""

from __future__ import annotations

from tilework.onnx.call import Table
from tilework.onnx.converters.microsoft import (
    attention,
    block_weights,
    fused,
    grouped_attention,
    normalization,
    quantized,
    rotary,
)

_MODULES = attention, block_weights, fused, grouped_attention, normalization, quantized, rotary

CONVERTERS: Table = {
    **{
        ("com.microsoft", name): converter
        for module in _MODULES
        for name, converter in module.CONVERTERS.items()
    },
    "SimplifiedLayerNormalization": normalization.simplified_layer_norm,  # Filed under ONNX's own.
}
