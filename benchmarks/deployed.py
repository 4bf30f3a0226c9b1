"""Models as packages ship them and as ONNX Runtime's tools write them, each with one call."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.engines import onnxruntime, photo
from tests.support import networks, optimised, packages, speech, transformers_zoo, vision

STREAMING = "silero-vad"


class Case(NamedTuple):
    path: Path
    feed: dict
    tolerance: float = 1e-4
    peer_tolerance: float = 0
    exact: Path | None = None  # The file that a quantised one was made from.
    compared: Callable = np.asarray

    def expected(self):
        return onnxruntime(self.exact or self.path, self.feed, fixed=False)()


def _silero_vad():
    chunk = packages.voice(1)[None, 8000 : 8000 + packages.CONTEXT + packages.CHUNK]
    feed = {"input": chunk, "state": np.zeros((2, 1, 128), "f"), "sr": np.array(packages.RATE)}
    return Case(packages.silero_vad(), feed)


def _rapidocr(role):
    return Case(packages.rapidocr(role), {"x": packages.text_images(*packages.OCR[role][1])})


def _loudness(waveform):
    """Of each 25 ms. Kokoro's phases magnify any rounding, so that even two settings of
    ONNX Runtime give unrelated samples."""
    return np.log(waveform.reshape(-1, 600).std(1))


def _video_cnn():
    feed = {"clip": np.random.default_rng(0).standard_normal((1, 3, 8, 112, 112), np.float32)}
    path = networks.scratch("video.onnx")
    if not path.exists():
        networks.export_any(vision.video_cnn(), path, feed, {0: "batch"}, ["logits"], dynamo=False)
    return Case(path, feed)


def _qoperator_resnet50():
    """Without VNNI, the peer's sums saturate."""
    exact = networks.exported(networks.resnet50)
    return Case(optimised.qoperator_resnet50(), photo(), 0.06, peer_tolerance=0.5, exact=exact)


DEPLOYED = {
    STREAMING: _silero_vad,
    **{f"rapidocr's {role}": partial(_rapidocr, role) for role in packages.OCR},
    "piper": lambda: Case(speech.piper(), speech.piper_feed(50)),
    "Kokoro": lambda: Case(speech.kokoro(), speech.kokoro_feed(12), 0.2, compared=_loudness),
    "R3D-18": _video_cnn,
    "DeBERTa": lambda: Case(transformers_zoo.deberta(), transformers_zoo.deberta_feed(1, 128)),
    "MiniLM, optimised": lambda: Case(optimised.optimised_minilm(), networks.tokens(1, 128)),
    "ResNet-50, QOperator": _qoperator_resnet50,
}
