"""Runs a piece with PyTorch's fused encoder layer written out, since its exporter lacks that."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_PADDING_MASK = 1


class Unfused(torch.fx.Interpreter):
    def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
        is_fused = target is torch._transformer_encoder_layer_fwd
        return super().call_function(_encoder_layer if is_fused else target, args, kwargs)


def _encoder_layer(x: Tensor, width: int, heads: int, *rest: Any) -> Tensor:
    *weights, has_gelu, is_norm_first, eps = rest[:7]
    *more_weights, mask, mask_type = rest[7:]
    tensors = iter([*weights, *more_weights])
    qkv, projection, first_norm, second_norm, up, down = zip(tensors, tensors, strict=True)
    if mask is not None:
        mask = (mask[:, None, None] if mask_type == _PADDING_MASK else mask) == 0

    def attend(x: Tensor) -> Tensor:
        parts = functional.linear(x, *qkv).chunk(3, -1)
        q, k, v = (torch.unflatten(part, -1, (heads, -1)).transpose(1, 2) for part in parts)
        y = functional.scaled_dot_product_attention(q, k, v, mask)
        return functional.linear(y.transpose(1, 2).flatten(2), *projection)

    def feed_forward(x: Tensor) -> Tensor:
        y = functional.linear(x, *up)
        return functional.linear(functional.gelu(y) if has_gelu else y.relu(), *down)

    for block, (scale, bias) in ((attend, first_norm), (feed_forward, second_norm)):
        if is_norm_first:
            x = x + block(functional.layer_norm(x, [width], scale, bias, eps))
        else:
            x = functional.layer_norm(x + block(x), [width], scale, bias, eps)
    return x
