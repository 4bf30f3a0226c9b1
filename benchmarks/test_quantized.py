"""INT8 networks at batch 1, against ONNX Runtime on the same file and against our own FP32."""

from functools import partial

import pytest

import tilework as tw
from benchmarks.engines import flops_of, onnxruntime, photo, tilework
from tests.support import networks


@pytest.mark.parametrize("activations", ["int8", "uint8"])
def test_resnet50(contest, resnet50_onnx, tmp_path, activations):
    path = networks.quantized(resnet50_onnx, tmp_path / "qdq.onnx", activations == "int8")
    race(contest, f"ResNet-50, QDQ with {activations}", path, resnet50_onnx, photo(), 0.06)


def test_minilm(contest):
    path = networks.minilm("model_quantized")
    race(contest, "MiniLM, dynamic", path, networks.minilm(), networks.tokens(1, 128), 0.25)


def race(contest, case, path, exact, feed, tolerance):
    contest(
        "INT8",
        case,
        partial(tilework, path, feed),
        {
            "ONNX Runtime": {"ONNX Runtime INT8": partial(onnxruntime, path, feed)},
            "our FP32": {"our FP32": partial(tilework, exact, feed)},
        },
        flops=flops_of(exact, feed),
        expected=tw.compile(exact)(**feed),
        tolerance=tolerance,
        microkernel="int8",
    )
