"""INT8 networks at batch 1, against the peers on the same file and against our own FP32."""

from functools import partial

import pytest

from benchmarks.engines import HAS_BF16, flops_of, onnxruntime, openvino, tilework
from tests.support import networks


@pytest.mark.parametrize("activations", ["int8", "uint8"])
@pytest.mark.parametrize(("name", "tolerance"), [("ResNet-50", 0.06), ("MobileNetV2", 0.25)])
def test_classifiers(contest, zoo, tmp_path, name, tolerance, activations):
    exact, feed = zoo.onnx(name)
    path = networks.quantized(exact, tmp_path / "qdq.onnx", activations == "int8")
    race(contest, f"{name}, QDQ with {activations}", path, exact, feed, tolerance)


def test_minilm(contest):
    path = networks.minilm("model_quantized")
    race(contest, "MiniLM, dynamic", path, networks.minilm(), networks.tokens(1, 128), 0.25)


def race(contest, case, path, exact, feed, tolerance):
    ort, vino = partial(onnxruntime, path, feed), partial(openvino, path, feed)
    peers = {
        "ONNX Runtime": {
            "ONNX Runtime": ort,
            "ONNX Runtime, int8 kept": partial(ort, {"session.qdqisint8allowed": "1"}),
        },
        # The precision is that of the layers that stay in floats.
        "OpenVINO": {
            f"OpenVINO, {rest}": partial(vino, rest) for rest in ("f32", "bf16")[: 1 + HAS_BF16]
        },
        "our FP32": {"our FP32": partial(tilework, exact, feed)},
    }
    contest(
        "INT8",
        case,
        partial(tilework, path, feed),
        peers,
        flops=flops_of(exact, feed),
        expected=onnxruntime(exact, feed)(),
        tolerance=tolerance,
        peer_tolerance=0.5,  # Without VNNI their sums saturate. The table gives their errors.
        microkernel="int8",
        rounds=15,
    )
