"""Whole networks, exported to ONNX by PyTorch."""

import warnings

import numpy as np


def resnet50():
    from transformers import ResNetForImageClassification

    return ResNetForImageClassification.from_pretrained("microsoft/resnet-50").eval()


def random_resnet50():
    import torch
    from transformers import ResNetConfig, ResNetForImageClassification

    torch.manual_seed(0)
    network = ResNetForImageClassification(ResNetConfig(num_labels=1000))
    # As in a trained one, a branch adds little to its shortcut. Otherwise errors grow with depth.
    for name, scale in network.named_parameters():
        if name.endswith("layer.2.normalization.weight"):
            scale.data *= 0.25
    return _calibrated(network)


def mobilenet_v2():
    import torch
    from transformers import MobileNetV2Config, MobileNetV2ForImageClassification

    torch.manual_seed(0)
    return _calibrated(MobileNetV2ForImageClassification(MobileNetV2Config(num_labels=1000)))


def _calibrated(network):
    """With random weights, and batch norms calibrated so that the signal stays near 1."""
    import torch

    for module in network.modules():
        if isinstance(module, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(module.weight)
        elif isinstance(module, torch.nn.BatchNorm2d):
            torch.nn.init.normal_(module.bias, 0.5, 0.2)
            module.momentum = 1.0
    with torch.no_grad():
        network.train()(torch.randn(2, 3, 224, 224))
    return network.eval()


def export(network, path, *, dynamo=False):
    """The input is "image", with a dynamic batch, and the output is "logits"."""
    import torch

    class Logits(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.network = network

        def forward(self, image):
            return self.network(image).logits

    dynamic = (
        {"dynamic_shapes": {"image": {0: "batch"}}}
        if dynamo
        else {"dynamic_axes": {"image": {0: "batch"}}}
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            Logits().eval(),
            (torch.zeros(2, 3, 224, 224),),
            path,
            input_names=["image"],
            output_names=["logits"],
            dynamo=dynamo,
            verbose=False,
            **dynamic,
        )
    return path


def onnxruntime_session(model, threads=2):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    source = model.SerializeToString() if hasattr(model, "graph") else model
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def relative_error(got, expected):
    got, expected = np.asarray(got, np.float64), np.asarray(expected, np.float64)
    assert got.shape == expected.shape
    return np.linalg.norm(got - expected) / np.linalg.norm(expected)
