"""Two published speech synthesisers, and feeds that make them deterministic."""

import numpy as np


def piper():
    from huggingface_hub import hf_hub_download

    return hf_hub_download(
        "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    )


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
