"""Whole exported networks against ONNX Runtime, and the demo."""

import re
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import camera
import classify
import resnet
import similarity
import tilework as tw
import transcribe
from tests.support import networks, speech
from tests.support.networks import onnxruntime_session, relative_error

pytestmark = pytest.mark.networks


@pytest.fixture(scope="module")
def images():
    cat = classify.load_photo(classify.CAT)
    return np.concatenate([cat, cat[..., ::-1], cat[:, ::-1]])


@pytest.fixture(params=[False, True], ids=["torchscript", "dynamo"])
def dynamo(request):
    return request.param


def test_resnet50(dynamo, images):
    path = networks.exported(networks.resnet50, dynamo)
    [expected] = onnxruntime_session(path).run(None, {"image": images})
    graph = tw.from_onnx(path)
    for options, tolerance in (
        ({}, 1e-4),
        ({"fast_math": True}, 2e-2),
        ({"precision": "float16"}, 3e-3),
    ):
        logits = tw.compile(graph, **options)(images)
        assert relative_error(logits, expected) < tolerance
        assert logits[0].argmax() == expected[0].argmax()
    assert relative_error(tw.compile(resnet.resnet50())(images), expected) < 1e-4


def test_mobilenet_v2(dynamo, images):
    path = networks.exported(networks.mobilenet_v2, dynamo)
    [expected] = onnxruntime_session(path).run(None, {"image": images})
    assert relative_error(expected[0], expected[2]) > 1e-2, "the input must reach the output"
    model = tw.compile(path)
    assert relative_error(model(images), expected) < 1e-4
    assert not any(row.op == "pad" for row in model.explain())


@pytest.mark.opencl
def test_mobilenet_v2_on_opencl(images):
    path = networks.exported(networks.mobilenet_v2)
    [expected] = onnxruntime_session(path).run(None, {"image": images})
    assert relative_error(tw.compile(path, target="opencl")(images), expected) < 1e-4


@pytest.mark.gles
def test_mobilenet_v2_on_gles(images):
    graph = tw.from_onnx(networks.exported(networks.mobilenet_v2))
    expected = tw.compile(graph)(images)
    for options, tolerance in (({}, 1e-4), ({"precision": "float16"}, 3e-3)):
        model = tw.compile(graph, target="gles", **options)
        assert [row.target for row in model.explain() if "conv2d" in row.op] == ["gles"] * 52
        assert [row.op for row in model.explain() if row.kernel == "transfer"] == [
            "upload",
            "download",
        ]
        assert relative_error(model(images), expected) < tolerance


def test_fp16_resnet50_holds_half_the_weights():
    graph = resnet.resnet50()
    exact = tw.compile(graph, conv_method="gemm").explain().weight_bytes
    assert tw.compile(graph, precision="float16").explain().weight_bytes < 0.505 * exact


def test_the_demo_sees_a_cat():
    result = subprocess.run(
        [sys.executable, classify.__file__], check=True, capture_output=True, text=True
    )
    assert result.stdout.count("Egyptian cat") == 2


def test_the_camera_example_sees_a_cat():
    path = networks.exported(networks.resnet50)
    printed = subprocess.check_output([sys.executable, camera.__file__, path], text=True)
    assert re.match(r"chelsea.png: class 28[125] at", printed)


def test_the_similarity_example_ranks_by_meaning():
    printed = subprocess.check_output([sys.executable, similarity.__file__], text=True)
    assert "Quantisation" in printed.splitlines()[1]


def test_the_transcribing_example_writes_what_is_said(tmp_path):
    [sentence, *_], recording = speech.SENTENCES, tmp_path / "speech.flac"
    soundfile.write(recording, speech.spoken([sentence]), speech.PIPER_RATE)
    printed = subprocess.check_output([sys.executable, transcribe.__file__, recording], text=True)
    assert printed.strip().lower() == sentence.lower()
