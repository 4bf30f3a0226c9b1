"""`install()` changes its process for good, so each test has one of its own."""

import subprocess
import sys
import textwrap
from pathlib import Path

import onnx
import pytest

from tests.support.networks import model_from

ROOT = Path(__file__).parents[2]
ABSENT = "import sys; sys.modules['onnxruntime'] = None"
USES = """
    import importlib.metadata, importlib.util, numpy as np, tilework as tw, tilework.ort
    tilework.ort.install()
    tilework.ort.install()
    import onnxruntime.capi.onnxruntime_inference_collection as inner
    from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
    import onnxruntime as rt
    from onnxruntime import *
    assert not isinstance(NotImplemented, type)
    assert rt.InferenceSession is inner.InferenceSession is tilework.ort.InferenceSession
    assert importlib.util.find_spec("onnxruntime") and importlib.util.find_spec("onnxruntime.capi")
    assert importlib.metadata.version("onnxruntime") and rt.__version__
    options = rt.SessionOptions()
    options.graph_optimization_level = rt.GraphOptimizationLevel.ORT_ENABLE_BASIC
    session = rt.InferenceSession(PATH, options, rt.get_available_providers())
    assert session.run(None, {"x": np.float32([1, -2])})[0].tolist() == [-1, 2]
    for call, kind in [
        (lambda: session.run(["z"], {"x": [1, 2]}), InvalidArgument),
        (lambda: options.add_initializer("w", None), rt.capi._pybind_state.NotImplemented),
    ]:
        try:
            call()
        except kind as error:
            assert isinstance(error, tw.TileworkError)
        else:
            raise AssertionError(kind)
"""
EARLY = """
    from onnxruntime import InferenceSession, OrtValue, RunOptions, SessionOptions
    old = InferenceSession(PATH)
    class Early(InferenceSession): ...
"""
AFTER_EARLY = """
    assert InferenceSession is tilework.ort.InferenceSession
    assert old.run(None, {"x": np.float32([1, -2])}, RunOptions())[0].tolist() == [-1, 2]
    w = OrtValue.ortvalue_from_numpy(np.float32([3, 4]))
    assert Early(PATH, SessionOptions()).run(None, {"x": w.numpy()})[0].tolist() == [-3, -4]
    assert session.run(None, {"x": w}, RunOptions())[0].tolist() == [-3, -4]
    import pickle
    assert pickle.loads(pickle.dumps(session)).run(None, {"x": [1, 2]})[0].tolist() == [-1, -2]
"""


def run(*parts):
    code = "\n".join(map(textwrap.dedent, parts))
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture
def path(tmp_path):
    onnx.save(model_from("g (float[2] x) => (float[2] y) { y = Neg(x) }"), tmp_path / "net.onnx")
    return f"PATH = {str(tmp_path / 'net.onnx')!r}"


def test_without_onnxruntime(path):
    assert not run(path, ABSENT, USES).stderr


def test_after_onnxruntime_was_used(path):
    assert "Early already derives" in run(path, EARLY, USES, AFTER_EARLY).stderr


@pytest.mark.networks
def test_rapidocr_and_silero_vad_give_their_usual_answers():
    run("""
        import numpy as np, torch, tilework.ort
        from PIL import Image
        from rapidocr import RapidOCR
        from silero_vad import get_speech_timestamps, load_silero_vad
        from tests.support.packages import PAGE_OF_TEXT, voice

        def answers():
            engine = RapidOCR(params={"Det.limit_side_len": 96})
            detector = load_silero_vad(onnx=True)
            page = engine(Image.open(PAGE_OF_TEXT).crop((0, 0, 384, 66)))
            speech = get_speech_timestamps(torch.from_numpy(voice(3)), detector)
            parts = engine.text_det, engine.text_cls, engine.text_rec
            sessions = [detector.session, *(part.session.session for part in parts)]
            return set(map(type, sessions)), page.scores, (page.txts, page.boxes.tolist(), speech)

        theirs, expected_scores, expected = answers()
        tilework.ort.install()
        ours, scores, got = answers()
        assert theirs != ours == {tilework.ort.InferenceSession}
        assert got == expected and "segmentation" in got[0][0] and got[2], (got, expected)
        np.testing.assert_allclose(scores, expected_scores, atol=1e-4)
    """)
