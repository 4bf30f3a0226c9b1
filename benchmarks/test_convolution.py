"""Single convolutions with bias, as compiled models: NCHW in and out, for every engine."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest

import tilework as tw
from benchmarks.contest import THREADS
from tests.support import reference
from tests.support.networks import onnxruntime_session
from tilework.backends.cpu import conv_methods


@dataclass(frozen=True)
class Layer:
    channels: int
    outputs: int
    size: int
    kernel: int = 1
    stride: int = 1
    groups: int = 1

    def __str__(self):
        extras = "".join(
            f" {k} {v}" for k, v in (("stride", self.stride), ("groups", self.groups)) if v > 1
        )
        return f"({self.channels}, {self.outputs}, {self.size}) {self.kernel}x{self.kernel}{extras}"

    @property
    def geometry(self):
        return {"stride": self.stride, "padding": self.kernel // 2, "groups": self.groups}

    def operands(self, dtype):
        """Their values are exact in FP16, so that every engine has the same problem."""
        rng, depth = np.random.default_rng(0), self.channels // self.groups
        x = rng.standard_normal((1, self.channels, self.size, self.size))
        w = rng.standard_normal((self.outputs, depth, self.kernel, self.kernel))
        arrays = x, w / w[0].size ** 0.5, rng.standard_normal(self.outputs)
        return [array.astype(np.float16).astype(dtype) for array in arrays]

    def truth(self):
        x, w, bias = self.operands(np.float64)
        padding = ((self.kernel // 2,) * 2,) * 2
        y = reference.conv(x, w, (self.stride,) * 2, padding, groups=self.groups)
        return {"expected": y + bias[:, None, None], "flops": 2 * y.size * w[0].size}


def tilework(layer, dtype="float32", method="auto"):
    x, w, bias = layer.operands(dtype)
    g = tw.Graph()
    g.output(
        "y", g.conv2d(g.input("x", x.shape, dtype), w, bias, conv_method=method, **layer.geometry)
    )
    return partial(tw.compile(g, threads=THREADS), x)


def tilework_unpaired(layer):
    offered = conv_methods.microkernels
    conv_methods.microkernels = lambda *args: [k for k in offered(*args) if "paired" not in str(k)]
    return tilework(layer, "float16")


def pytorch(layer, dtype="float32", channels_last=False):
    import torch

    torch.set_num_threads(THREADS)
    x, w, bias = map(torch.from_numpy, layer.operands(dtype))
    if channels_last:
        x, w = (t.contiguous(memory_format=torch.channels_last) for t in (x, w))
    return lambda: torch.nn.functional.conv2d(x, w, bias, **layer.geometry).numpy()


def onnxruntime(layer):
    import onnx

    x, w, bias = layer.operands("float32")
    model = onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["" : 17]> g (float{list(x.shape)} x) => (float[] y) {{
        y = Conv<strides = {[layer.stride] * 2}, pads = {[layer.kernel // 2] * 4},
                 group = {layer.groups}>(x, w, b) }}"""
    )
    model.graph.initializer.extend(map(onnx.numpy_helper.from_array, (w, bias), "wb"))
    session = onnxruntime_session(model, THREADS)
    return lambda: session.run(None, {"x": x})[0]


def numpy(layer):
    x, w, bias = layer.operands("float32")

    def call():
        y = w[:, :, 0, 0] @ x.reshape(layer.channels, -1)
        y += bias[:, None]
        return y.reshape(1, -1, layer.size, layer.size)

    return call


def fp32_peers(layer):
    return {
        "ONNX Runtime": partial(onnxruntime, layer),
        "PyTorch": partial(pytorch, layer),
        "PyTorch, channels last": partial(pytorch, layer, channels_last=True),
    }


POINTWISE = [Layer(64, 256, 56), Layer(512, 128, 28), Layer(1024, 256, 14), Layer(2048, 512, 7)]


@pytest.mark.parametrize("layer", POINTWISE, ids=str)
def test_fp16_1x1(contest, layer):
    peers = {
        "PyTorch's FP16": {"PyTorch": partial(pytorch, layer, "float16")},
        "the fastest peer's FP32": fp32_peers(layer) | {"NumPy": partial(numpy, layer)},
        "our unpaired loop": {"Tilework, single loads": partial(tilework_unpaired, layer)},
    }
    ours = partial(tilework, layer, "float16")
    contest("FP16 1x1", str(layer), ours, peers, tolerance=1e-3, **layer.truth())


@pytest.mark.parametrize("layer", [Layer(64, 64, 56, 3), Layer(128, 128, 28, 3)], ids=str)
def test_winograd(contest, layer):
    ours, gemm = (partial(tilework, layer, method=method) for method in ("winograd", "gemm"))
    peers = {"our GEMM method": {"Tilework GEMM": gemm}}
    contest("Winograd", str(layer), ours, peers, tolerance=1e-5, **layer.truth())


GROUPED = [
    Layer(144, 144, 56, 3, 1, 144),
    Layer(96, 96, 112, 3, 2, 96),
    Layer(240, 240, 28, 5, 1, 240),
    Layer(144, 144, 56, 5, 2, 144),
    Layer(128, 128, 56, 3, 1, 32),
    Layer(256, 256, 28, 3, 1, 32),
]


@pytest.mark.parametrize("layer", GROUPED, ids=str)
def test_groups(contest, layer):
    peers = {"ONNX Runtime": {"ONNX Runtime": partial(onnxruntime, layer)}}
    contest(
        "Depthwise and groups",
        str(layer),
        partial(tilework, layer),
        peers,
        tolerance=1e-5,
        **layer.truth(),
    )
