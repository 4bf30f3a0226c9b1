"""Models as packages ship them and as ONNX Runtime's tools write them, against its best setting."""

from functools import partial

import numpy as np
import pytest

import tilework as tw
from benchmarks.contest import THREADS
from benchmarks.engines import flops_of, onnxruntime, photo, tilework
from tests.support import networks, optimised, packages, speech, transformers_zoo, vision

TABLE, PEER = "Deployed models", "ONNX Runtime"
FEW_ROUNDS = 5  # For calls that take most of a second.


@pytest.fixture
def race(contest):
    def run(case, path, feed, *, exact=None, tolerance=1e-4, rounds=12, **options):
        """`exact` is the file that a quantised one was made from."""
        settings = {
            "fixed sizes": partial(onnxruntime, path, feed),
            "dynamic sizes": partial(onnxruntime, path, feed, fixed=False),
        }
        contest(
            TABLE,
            case,
            partial(tilework, path, feed),
            {PEER: settings},
            flops=flops_of(exact or path, feed),
            expected=onnxruntime(exact or path, feed, fixed=False)(),
            tolerance=tolerance,
            rounds=rounds,
            **options,
        )

    return run


def our_stream(path, audio):
    model = tw.compile(path, threads=THREADS)
    return partial(packages.speech_probabilities, lambda feed: model.run(feed).values(), audio)


def their_stream(path, audio, threads):
    session = networks.onnxruntime_session(path, threads)
    return partial(packages.speech_probabilities, partial(session.run, None), audio)


def test_silero_vad(contest):
    path, audio = packages.silero_vad(), packages.voice(3)
    expected = their_stream(path, audio, 1)()
    contest(
        TABLE,
        f"silero-vad, {len(expected)} chunks",
        partial(our_stream, path, audio),
        {PEER: {f"threads={n}": partial(their_stream, path, audio, n) for n in (1, THREADS)}},
        flops=0,  # A profile does not count those of a branch.
        expected=expected,
        tolerance=1e-4,
        microkernel=None,
    )


@pytest.mark.parametrize("role", packages.OCR)
def test_rapidocr(race, role):
    _, shape = packages.OCR[role]
    race(
        f"rapidocr's {role}, {shape}", packages.rapidocr(role), {"x": packages.text_images(*shape)}
    )


def test_piper(race):
    race("piper, 50 phonemes", speech.piper(), speech.piper_feed(50))


def test_kokoro(race):
    """Its phases magnify any rounding, so that even two settings of ONNX Runtime give unrelated
    samples. What is compared is the loudness of each 25 ms, on a log scale."""
    race(
        "Kokoro, 12 tokens",
        speech.kokoro(),
        speech.kokoro_feed(12),
        rounds=FEW_ROUNDS,
        compared=lambda waveform: np.log(waveform.reshape(-1, 600).std(1)),
        tolerance=0.2,
    )


def test_video_cnn(race, tmp_path):
    feed = {"clip": np.random.default_rng(0).standard_normal((1, 3, 8, 112, 112), np.float32)}
    path = tmp_path / "video.onnx"
    networks.export_any(vision.video_cnn(), path, feed, {0: "batch"}, ["logits"], dynamo=False)
    race("R3D-18, 8 frames", path, feed, rounds=FEW_ROUNDS)


def test_deberta(race):
    path, feed = transformers_zoo.deberta(), transformers_zoo.deberta_feed(1, 128)
    race("DeBERTa, 128 tokens", path, feed, rounds=FEW_ROUNDS)


def test_optimised_minilm(race):
    race("MiniLM, optimised, 128 tokens", optimised.optimised_minilm(), networks.tokens(1, 128))


def test_qoperator_resnet50(race, resnet50_onnx):
    race(
        "ResNet-50, QOperator",
        optimised.qoperator_resnet50(),
        photo(),
        exact=resnet50_onnx,
        tolerance=0.06,
        peer_tolerance=0.5,  # Without VNNI its sums saturate.
        microkernel="int8",
    )
