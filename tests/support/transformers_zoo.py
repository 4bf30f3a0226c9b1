"""Transformers whose attention is more than a scale and a mask, exported with random weights."""

import functools
import tempfile
from pathlib import Path

from tests.support.networks import export_any, scratch, tokens


@functools.cache
def deberta(layers=12, dynamo=False, **changes):
    """The file of DeBERTa-v3-base with a smaller vocabulary. It lasts as long as the process."""
    import torch
    from transformers import DebertaV2Config, DebertaV2Model

    base = {
        "vocab_size": 30000,
        "hidden_size": 768,
        "intermediate_size": 3072,
        "num_attention_heads": 12,
        "num_hidden_layers": layers,
        "relative_attention": True,
        "pos_att_type": ["p2c", "c2p"],
        "position_buckets": 256,
        "position_biased_input": False,
        "norm_rel_ebd": "layer_norm",
        "share_att_key": True,
    }
    torch.manual_seed(0)
    return export_any(
        DebertaV2Model(DebertaV2Config(**base | changes)),
        Path(tempfile.mkdtemp(dir=scratch(".")), "deberta.onnx"),
        deberta_feed(2, 9),
        {0: "batch", 1: "length"},
        ["last_hidden_state"],
        dynamo=dynamo,
        keywords=True,
    )


def deberta_feed(batch, length):
    return {name: x for name, x in tokens(batch, length).items() if name != "token_type_ids"}
