"""The networks of the race, with random weights that keep the signal near 1."""

import numpy as np
import torch
import transformers as hf
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from benchmarks.architectures import convnext_t, efficientnet_b0
from tests.support import networks

TOKENS = 128


def vit_b16():
    # Under a CUDA graph or a compiler, some versions give its attention a mask that hides nothing,
    # and PyTorch then takes a far slower kernel. An attention of another name gets none.
    hf.AttentionInterface.register("unmasked", sdpa_attention_forward)
    config = hf.ViTConfig(num_labels=1000, attn_implementation="unmasked")
    return hf.ViTForImageClassification(config)


BUILDERS = {
    "ResNet-50": networks.random_resnet50,
    "EfficientNet-B0": efficientnet_b0,
    "ConvNeXt-T": convnext_t,
    "BERT-base": lambda: hf.BertModel(hf.BertConfig()),
    "ViT-B/16": vit_b16,
}


def build(name):
    """Every process gets the same weights."""
    torch.manual_seed(0)
    return BUILDERS[name]().eval().requires_grad_(False)


def inputs(name, batch):
    if name == "BERT-base":
        return networks.tokens(batch, TOKENS)
    return {"pixel_values": np.random.default_rng(0).standard_normal((batch, 3, 224, 224), "f4")}


def output(name):
    return "pooler_output" if name == "BERT-base" else "logits"


def export(name, path):
    """With a dynamic batch."""
    return networks.export_any(
        build(name),
        path,
        inputs(name, 2),
        {0: "batch"},
        [output(name)],
        dynamo=False,
        keywords=True,
    )
