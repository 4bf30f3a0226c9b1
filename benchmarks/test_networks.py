"""Whole networks at batch 1, from the same ONNX file as the peer."""

from functools import partial

import pytest

from benchmarks.engines import flops_of, onnxruntime, photo, tilework

MODES = {
    "FP32": ({}, 1e-4),
    "fast math": ({"fast_math": True}, 2e-2),
    "FP16": ({"precision": "float16"}, 1e-2),
}


def compare(contest, name, path, mode):
    options, tolerance = MODES[mode]
    feed = photo()
    contest(
        "Networks",
        f"{name}, {mode}",
        partial(tilework, path, feed, **options),
        {"ONNX Runtime": {"ONNX Runtime FP32": partial(onnxruntime, path, feed)}},
        flops=flops_of(path, feed),
        expected=onnxruntime(path, feed)(),
        tolerance=tolerance,
        microkernel="bf16" if options.get("fast_math") else "fp32",
    )


@pytest.mark.parametrize("mode", MODES)
def test_resnet50(contest, resnet50_onnx, mode):
    compare(contest, "ResNet-50", resnet50_onnx, mode)


def test_mobilenet_v2(contest, mobilenet_onnx):
    compare(contest, "MobileNetV2", mobilenet_onnx, "FP32")
