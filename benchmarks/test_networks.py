"""Whole networks at batch 1, from the same ONNX file as the peer."""

from functools import partial

import pytest

import tilework as tw
from benchmarks.contest import THREADS
from classify import CAT, load_photo
from tests.support.networks import onnxruntime_session

MODES = {
    "FP32": ({}, 1e-4),
    "fast math": ({"fast_math": True}, 2e-2),
    "FP16": ({"precision": "float16"}, 1e-2),
}


def tilework(path, options):
    return partial(tw.compile(path, threads=THREADS, **options), load_photo(CAT))


def onnxruntime(path):
    """With the batch fixed, which lets it optimise the most."""
    import onnx
    from onnxruntime.tools.onnx_model_utils import make_dim_param_fixed

    model = onnx.load(path)
    make_dim_param_fixed(model.graph, "batch", 1)
    session, feed = onnxruntime_session(model, THREADS), {"image": load_photo(CAT)}
    return lambda: session.run(None, feed)[0]


def compare(contest, name, path, mode):
    options, tolerance = MODES[mode]
    profile = tw.compile(path).profile({"image": load_photo(CAT)}, runs=1)
    contest(
        "Networks",
        f"{name}, {mode}",
        partial(tilework, path, options),
        {"ONNX Runtime": {"ONNX Runtime FP32": partial(onnxruntime, path)}},
        flops=sum(row.gflops * row.seconds for row in profile) * 1e9,
        expected=onnxruntime(path)(),
        tolerance=tolerance,
        microkernel="bf16" if options.get("fast_math") else "fp32",
    )


@pytest.mark.parametrize("mode", MODES)
def test_resnet50(contest, resnet50_onnx, mode):
    compare(contest, "ResNet-50", resnet50_onnx, mode)


def test_mobilenet_v2(contest, mobilenet_onnx):
    compare(contest, "MobileNetV2", mobilenet_onnx, "FP32")
