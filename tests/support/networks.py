"""Whole networks, exported to ONNX by PyTorch."""

import functools
import tempfile
import warnings
from pathlib import Path

import numpy as np


def resnet50():
    from transformers import ResNetForImageClassification

    return ResNetForImageClassification.from_pretrained("microsoft/resnet-50").eval()


def vit():
    from transformers import ViTForImageClassification

    return ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")


def random_resnet50():
    import torch
    from transformers import ResNetConfig, ResNetForImageClassification

    torch.manual_seed(0)
    network = ResNetForImageClassification(ResNetConfig(num_labels=1000))
    # As in a trained one, a branch adds little to its shortcut. Otherwise errors grow with depth.
    for name, scale in network.named_parameters():
        if name.endswith("layer.2.normalization.weight"):
            scale.data *= 0.25
    return calibrated(network)


def mobilenet_v2():
    import torch
    from transformers import MobileNetV2Config, MobileNetV2ForImageClassification

    torch.manual_seed(0)
    return calibrated(MobileNetV2ForImageClassification(MobileNetV2Config(num_labels=1000)))


def calibrated(network):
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


def exported(make_network, dynamo=False):
    """The file of a classifier, which is written once and lasts as long as the process."""
    path = scratch(f"{make_network.__name__}{'_dynamo' * dynamo}.onnx")
    return path if path.exists() else export(make_network(), path, dynamo=dynamo)


def scratch(name):
    """A path that lasts as long as the process."""
    return Path(_folder().name, name)


@functools.cache
def _folder():
    return tempfile.TemporaryDirectory()


def export(network, path, *, dynamo=False):
    """A classifier. The input is "image", with a dynamic batch, and the output is "logits"."""
    image = np.zeros((2, 3, 224, 224), np.float32)
    return export_any(network, path, {"image": image}, {0: "batch"}, ["logits"], dynamo=dynamo)


def export_any(network, path, inputs, dynamic, outputs, *, dynamo, opset=None, keywords=False):
    """Every input has the `dynamic` axes. With `keywords`, the network takes them by name."""
    import torch

    class Wrapper(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.network = network

        def forward(self, *tensors):
            named = dict(zip(inputs, tensors, strict=True))
            result = self.network(**named) if keywords else self.network(*tensors)
            return tuple(result[name] for name in outputs) if isinstance(result, dict) else result

    axes = (
        {"dynamic_shapes": {"tensors": tuple(dynamic for _ in inputs)}}
        if dynamo
        else {"dynamic_axes": dict.fromkeys(inputs, dynamic)}
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            Wrapper().eval(),
            tuple(map(torch.from_numpy, inputs.values())),
            path,
            input_names=list(inputs),
            output_names=outputs,
            opset_version=opset,
            dynamo=dynamo,
            verbose=False,
            **axes,
        )
    return path


def model_from(text, opset=17, **weights):
    import onnx

    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["" : {opset}, "acme" : 1]> {text}'
    )
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, k) for k, v in weights.items())
    return model


def onnxruntime_session(model, threads=2, settings=()):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    for key, value in dict(settings).items():
        options.add_session_config_entry(key, value)
    source = model.SerializeToString() if hasattr(model, "graph") else model
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def relative_error(got, expected):
    got, expected = np.asarray(got, np.float64), np.asarray(expected, np.float64)
    assert got.shape == expected.shape
    return np.linalg.norm(got - expected) / np.linalg.norm(expected)


def minilm(variant="model"):
    from huggingface_hub import hf_hub_download

    return hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{variant}.onnx")


def tokens(batch, length):
    """Inputs of a BERT. Every text but the first is padded."""
    rng = np.random.default_rng([batch, length])
    lengths = np.r_[length, rng.integers(1, length + 1, batch - 1)]
    mask = (np.arange(length) < lengths[:, None]).astype(np.int64)
    return {
        "input_ids": rng.integers(1000, 30000, mask.shape) * mask,
        "attention_mask": mask,
        "token_type_ids": rng.integers(0, 2, mask.shape),
    }


def quantized(source, path, signed=True, form="QDQ"):
    """With a scale for each channel of the weights, calibrated on a few photos."""
    from onnxruntime import quantization

    import classify

    class Photos(quantization.CalibrationDataReader):
        names = iter(["chelsea.png", "astronaut.png", "coffee.png", "rocket.jpg"])

        def get_next(self):
            name = next(self.names, None)
            return name and {"image": classify.load_photo(classify.CAT.with_name(name))}

    activations = quantization.QuantType.QInt8 if signed else quantization.QuantType.QUInt8
    quantization.quant_pre_process(source, path, skip_symbolic_shape=True)
    quantization.quantize_static(
        path,
        path,
        Photos(),
        quantization.QuantFormat[form],
        per_channel=True,
        activation_type=activations,
    )
    return path
