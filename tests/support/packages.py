"""Models that published packages hold in their wheels, and inputs for them."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

RATE, CHUNK, CONTEXT = 16000, 512, 64  # Silero's, in samples.
# Each of rapidocr's models, with the size that the package gives it by default.
OCR = {
    "detector": ("PP-OCRv6_det_small", (1, 3, 736, 736)),
    "classifier": ("ch_ppocr_mobile_v2.0_cls_mobile", (6, 3, 48, 192)),
    "recogniser": ("PP-OCRv6_rec_small", (6, 3, 48, 320)),
}


def file_in(package, path):
    return Path(find_spec(package).origin).parent / path


PAGE_OF_TEXT = file_in("skimage", "data/page.png")


def silero_vad():
    return file_in("silero_vad", "data/silero_vad.onnx")


def rapidocr(role):
    return file_in("rapidocr", f"models/{OCR[role][0]}.onnx")


def text_images(batch, channels, height, width):
    """Strips of a printed page, scaled as rapidocr does."""
    from PIL import Image

    page = Image.open(PAGE_OF_TEXT).resize((width, batch * height))
    strips = np.asarray(page, np.float32).reshape(batch, 1, height, width) / 127.5 - 1
    return strips.repeat(channels, 1)


def voice(seconds):
    """A buzz through moving formants, which is taken for speech, between stretches of hiss."""
    time = np.arange(int(seconds * RATE)) / RATE
    pitch = 130 + 30 * np.sin(2 * np.pi * 1.3 * time)
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    formants = [f + s * np.sin(2 * np.pi * r * time) for f, s, r in [(550, 200, 3), (1500, 500, 2)]]
    buzz = sum(
        np.sin(k * phase) / (1 + ((k * pitch - formant) / 90) ** 2)
        for k in range(1, 25)
        for formant in formants
    )
    loudness = (abs(time / seconds - 0.5) < 0.25) * (0.6 + 0.4 * np.sin(2 * np.pi * 4 * time))
    hiss = np.random.default_rng(0).normal(0, 1e-3, time.shape)
    return (0.2 * loudness * buzz + hiss).astype(np.float32)


def speech_probabilities(run, audio):
    """Of each chunk, with the state fed back. `run` takes a feed and gives both outputs."""
    state, rate, found = np.zeros((2, 1, 128), np.float32), np.array(RATE), []
    for start in range(0, len(audio) - CHUNK - CONTEXT, CHUNK):
        chunk = audio[None, start : start + CONTEXT + CHUNK]
        probability, state = run({"input": chunk, "state": state, "sr": rate})
        found.append(probability)
    return np.concatenate(found)
