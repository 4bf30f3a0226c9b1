"""ResNet-50, written with the graph builder over the published `microsoft/resnet-50` weights."""

from __future__ import annotations

import json
from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors import safe_open

import tilework as tw

REPOSITORY = "microsoft/resnet-50"
BLOCKS_IN_STAGE = (3, 4, 6, 3)


def labels() -> list[str]:
    config = json.loads(Path(hf_hub_download(REPOSITORY, "config.json")).read_bytes())
    return [config["id2label"][str(i)] for i in range(len(config["id2label"]))]


def resnet50() -> tw.Graph:
    """Takes "image", normalised RGB (batch, 3, 224, 224), and gives "logits" (batch, 1000)."""
    checkpoint = safe_open(hf_hub_download(REPOSITORY, "model.safetensors"), "numpy")
    g = tw.Graph()

    def weights(key: str) -> tw.Lazy:
        shape = checkpoint.get_slice(key).get_shape()
        return tw.Lazy(shape, "float32", lambda: checkpoint.get_tensor(key))

    def conv_norm(x: tw.Tensor, key: str, name: str, stride: int = 1) -> tw.Tensor:
        filters = weights(f"{key}.convolution.weight")
        y = g.conv2d(x, filters, stride=stride, padding=filters.shape[2] // 2, name=name)
        return g.batch_norm(
            y,
            mean=weights(f"{key}.normalization.running_mean"),
            var=weights(f"{key}.normalization.running_var"),
            scale=weights(f"{key}.normalization.weight"),
            bias=weights(f"{key}.normalization.bias"),
        )

    def bottleneck(x: tw.Tensor, stage: int, block: int) -> tw.Tensor:
        key, name = f"resnet.encoder.stages.{stage}.layers.{block}", f"layer{stage + 1}.{block}"
        stride = 2 if stage > 0 and block == 0 else 1
        shortcut = x if block else conv_norm(x, f"{key}.shortcut", f"{name}.shortcut", stride)
        y = g.relu(conv_norm(x, f"{key}.layer.0", f"{name}.conv1"))
        y = g.relu(conv_norm(y, f"{key}.layer.1", f"{name}.conv2", stride))
        return g.relu(conv_norm(y, f"{key}.layer.2", f"{name}.conv3") + shortcut)

    x = g.input("image", ("batch", 3, 224, 224))
    x = g.relu(conv_norm(x, "resnet.embedder.embedder", "stem", stride=2))
    x = g.max_pool2d(x, 3, stride=2, padding=1)
    for stage, blocks in enumerate(BLOCKS_IN_STAGE):
        for block in range(blocks):
            x = bottleneck(x, stage, block)
    x = g.flatten(g.global_avg_pool(x), name="pooled")
    classifier = weights("classifier.1.weight"), weights("classifier.1.bias")
    g.output("logits", g.fully_connected(x, *classifier, name="classifier"))
    return g
