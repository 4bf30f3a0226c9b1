"""The models inside silero-vad and rapidocr, against ONNX Runtime."""

from functools import partial

import numpy as np
import pytest

import tilework as tw
from tests.support import packages
from tests.support.networks import onnxruntime_session, relative_error

pytestmark = pytest.mark.networks


def test_silero_vad_over_a_stream():
    path, audio = packages.silero_vad(), packages.voice(3)
    model, session = tw.compile(path), onnxruntime_session(path)
    got = packages.speech_probabilities(lambda feed: model(**feed), audio)
    assert got.min() < 0.1 < 0.9 < got.max()
    expected = packages.speech_probabilities(partial(session.run, None), audio)
    np.testing.assert_allclose(got, expected, atol=1e-4)


@pytest.mark.parametrize("role", packages.OCR)
def test_rapidocr(role):
    shape = (1, 3, 192, 384) if role == "detector" else (2, 3, 48, 192)
    path, x = packages.rapidocr(role), packages.text_images(*shape)
    [expected] = onnxruntime_session(path).run(None, {"x": x})
    assert relative_error(tw.compile(path)(x), expected) < 1e-4
