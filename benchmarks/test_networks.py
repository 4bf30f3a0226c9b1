"""Whole networks at batch 1, from the same ONNX file as the peers.

The tolerances are those of docs/precision.md.
"""

from functools import partial

import pytest

from benchmarks.engines import HAS_BF16, flops_of, ncnn, onnxruntime, openvino, tilework
from benchmarks.zoo import CONVOLUTIONAL, ZOO


@pytest.fixture
def compare(contest, zoo):
    def run(table, name, options, peers, **tolerances):
        path, feed = zoo.onnx(name)
        contest(
            table,
            name,
            partial(tilework, path, feed, **options),
            {
                title: {peer: partial(engine, path, feed) for peer, engine in group.items()}
                for title, group in peers.items()
            },
            flops=flops_of(path, feed),
            expected=onnxruntime(path, feed)(),
            microkernel="bf16" if options.get("fast_math") else "fp32",
            rounds=15,
            **tolerances,
        )

    return run


@pytest.mark.parametrize("name", ZOO)
def test_fp32(compare, zoo, name):
    peers = {"ONNX Runtime": onnxruntime, "OpenVINO": openvino}
    if name in CONVOLUTIONAL:
        zoo.convert_for_ncnn(name)
        peers |= {"ncnn": ncnn, "ncnn without Winograd": partial(ncnn, winograd=False)}
    compare("Networks in FP32", name, {}, {"the faster peer": peers}, tolerance=1e-4)


@pytest.mark.skipif(not HAS_BF16, reason="this CPU has no BF16 arithmetic")
@pytest.mark.parametrize("name", ZOO)
def test_fast_math(compare, name):
    peers = {
        "OpenVINO in BF16": {"OpenVINO BF16": partial(openvino, precision="bf16")},
        "ONNX Runtime in FP32": {"ONNX Runtime": onnxruntime},
    }
    options = {"fast_math": True}
    compare("Networks with fast math", name, options, peers, tolerance=2e-2, peer_tolerance=5e-2)


def test_fp16(compare):
    peers = {"ONNX Runtime in FP32": {"ONNX Runtime": onnxruntime}}
    compare("Networks in FP16", "ResNet-50", {"precision": "float16"}, peers, tolerance=3e-3)
