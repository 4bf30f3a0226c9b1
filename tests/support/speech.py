"""Two published speech synthesisers, and feeds that make them deterministic."""

# ruff: noqa: RUF001  Phonetic letters look like others.

import json
from pathlib import Path

import numpy as np

from tests.support.networks import onnxruntime_session

PIPER_RATE = 22_050
# Sentences and their phonemes.
SENTENCES = {
    "The weather will be cold and wet tomorrow morning.": (
        "ðə wˈɛðɚ wɪl biː kˈoʊld ænd wˈɛt təmˈɑːɹoʊ mˈɔːɹnɪŋ."
    ),
    "Please close the window before you leave the house.": (
        "plˈiːz klˈoʊs ðə wˈɪndoʊ bᵻfˌɔːɹ juː lˈiːv ðə hˈaʊs."
    ),
    "My brother reads a new book every week.": "maɪ bɹˈʌðɚ ɹˈiːdz ɐ nˈuː bˈʊk ˈɛvɹi wˈiːk.",
    "The children walked along the river to the old bridge.": (
        "ðə tʃˈɪldɹən wˈɔːkt ɐlˈɔŋ ðə ɹˈɪvɚ tə ðɪ ˈoʊld bɹˈɪdʒ."
    ),
}


def piper(suffix="onnx"):
    from huggingface_hub import hf_hub_download

    return hf_hub_download(
        "rhasspy/piper-voices", f"en/en_US/ljspeech/medium/en_US-ljspeech-medium.{suffix}"
    )


def spoken(sentences):
    """Some of `SENTENCES` in piper's voice, by ONNX Runtime."""
    numbers = json.loads(Path(piper("onnx.json")).read_bytes())["phoneme_id_map"]
    session, parts = onnxruntime_session(piper()), []
    for sentence in sentences:
        ids = [numbers[symbol][0] for symbol in "_".join(f"^{SENTENCES[sentence]}$")]
        feed = piper_feed(len(ids)) | {"input": np.array([ids])}
        parts += session.run(None, feed)[0].ravel(), np.zeros(PIPER_RATE // 3, np.float32)
    return np.concatenate(parts)


def kokoro():
    from huggingface_hub import hf_hub_download

    return hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")


def piper_feed(length):
    """That many phonemes, with both noise scales at zero."""
    return {
        "input": np.random.default_rng(length).integers(14, 60, (1, length)),
        "input_lengths": np.array([length]),
        "scales": np.array([0, 1, 0], np.float32),
    }


def kokoro_feed(length):
    """That many tokens, of which the first and the last are padding, in a made-up voice."""
    ids = np.random.default_rng(length).integers(43, 69, (1, length))
    ids[:, [0, -1]] = 0
    style = 0.1 * np.random.default_rng(0).standard_normal((1, 256), np.float32)
    return {"input_ids": ids, "style": style, "speed": np.ones(1, np.float32)}
