"""The networks that the engines race on. Each file is made once, in the folder given."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.engines import photo
from tests.support import networks


def _pixels(side):
    return {"image": np.random.default_rng(0).standard_normal((1, 3, side, side), np.float32)}


def _built(name):
    import torch

    from benchmarks import architectures

    torch.manual_seed(0)
    return getattr(architectures, name)()


def bert():
    from transformers import BertModel

    return BertModel.from_pretrained("google-bert/bert-base-uncased")


def _whisper_encoder():
    from transformers import WhisperModel

    return WhisperModel.from_pretrained("openai/whisper-tiny").encoder


def _spectrogram():
    return {"features": np.random.default_rng(0).uniform(-1, 1, (1, 80, 3000)).astype("f")}


# What makes each network, its inputs, and the name of its result.
CONVOLUTIONAL = {
    "ResNet-50": (networks.resnet50, photo, "logits"),
    "MobileNetV2": (networks.mobilenet_v2, photo, "logits"),
    "MobileNetV3": (lambda: _built("mobilenet_v3"), photo, "logits"),
    "EfficientNet-B0": (lambda: _built("efficientnet_b0"), photo, "logits"),
    "RegNetY-800MF": (lambda: _built("regnet_y"), photo, "logits"),
    "ConvNeXt-T": (lambda: _built("convnext_t"), photo, "logits"),
    "YOLOv8n, 640x640": (lambda: _built("detector"), lambda: _pixels(640), "found"),
    "U-Net, 256x256": (lambda: _built("unet"), lambda: _pixels(256), "classes"),
    "Super-resolution, 128x128": (
        lambda: _built("super_resolution"),
        lambda: _pixels(128),
        "large",
    ),
}
ZOO = CONVOLUTIONAL | {
    "Swin-T": (lambda: _built("swin_t"), photo, "logits"),
    "ViT-B/16": (networks.vit, photo, "logits"),
    "MiniLM, 128 tokens": (None, lambda: networks.tokens(1, 128), None),
    "BERT-base, 512 tokens": (bert, lambda: networks.tokens(1, 512), "last_hidden_state"),
    "Whisper-tiny's encoder": (_whisper_encoder, _spectrogram, "last_hidden_state"),
}


class Zoo:
    def __init__(self, folder):
        self._folder = folder

    def onnx(self, name):
        """The file and its inputs."""
        make, inputs, result = ZOO[name]
        path, feed = self._folder / f"{''.join(filter(str.isalnum, name))}.onnx", inputs()
        if not path.exists():
            draft = path.with_suffix(".draft")
            if make:
                options = {"dynamo": False, "keywords": len(feed) > 1}
                networks.export_any(make(), draft, feed, {}, [result], **options)
            else:
                shutil.copy(networks.minilm(), draft)
            draft.rename(path)
        return path, feed

    def convert_for_ncnn(self, name):
        """Its two files lie beside the ONNX one."""
        import pnnx

        path, _ = self.onnx(name)
        graph, weights = path.with_suffix(".param"), path.with_suffix(".bin")
        if not graph.exists():
            with tempfile.TemporaryDirectory() as scratch:
                command = [Path(pnnx.__file__).with_name("pnnx"), shutil.copy(path, scratch)]
                command += ["fp16=0", f"ncnnparam={graph}", f"ncnnbin={weights}"]
                subprocess.run(command, cwd=scratch, check=True, capture_output=True)
