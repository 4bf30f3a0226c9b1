"""Transcribes a recording with Whisper-tiny, whose decoder keeps its cache as state."""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from tokenizers import Tokenizer

import tilework as tw

Array: TypeAlias = NDArray[Any]

REPOSITORY = "Xenova/whisper-tiny"
ENCODER, DECODER = "onnx/encoder_model.onnx", "onnx/decoder_model_merged.onnx"
RATE, WINDOW, HOP, BANDS = 16_000, 400, 160, 80
SEGMENT = 30 * RATE  # The samples that the encoder hears at once.


def fetch(name: str) -> str:
    return hf_hub_download(REPOSITORY, name)


def mel_filters() -> Array:
    """Triangles of equal area on Slaney's scale, which is linear up to 1 kHz, or 15 mels."""
    per_mel = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / per_mel, BANDS + 2)
    hertz = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * per_mel))
    bins = np.fft.rfftfreq(WINDOW, 1 / RATE)
    corners = sliding_window_view(hertz, 3)
    return np.array([np.interp(bins, at, [0, 2 / (at[2] - at[0]), 0]) for at in corners])


def log_mel(samples: Array) -> Array:
    """The encoder's input for one segment, or for less."""
    padded = np.pad(np.pad(samples, (0, SEGMENT - len(samples))), WINDOW // 2, "reflect")
    frames = sliding_window_view(padded, WINDOW)[:SEGMENT:HOP] * np.hanning(WINDOW + 1)[:-1]
    bels = np.log10(np.maximum(mel_filters() @ np.abs(np.fft.rfft(frames)).T ** 2, 1e-10))
    scaled: Array = np.maximum(bels, bels.max() - 8) / 4 + 1
    return scaled[None].astype(np.float32)


def greedy_tokens(step: Callable[[int], Array], settings: dict[str, Any]) -> list[int]:
    """`step` takes a token, and gives the logits of the next. The file's decoder has no causal mask
    once it has a past, so the prompt too goes a token at a time."""
    languages = np.array(list(settings["lang_to_id"].values()))
    step(int(languages[step(settings["decoder_start_token_id"])[languages].argmax()]))
    step(settings["task_to_id"]["transcribe"])
    tokens, suppressed = [settings["no_timestamps_token_id"]], np.array(settings["suppress_tokens"])
    while 3 + len(tokens) < settings["max_length"]:
        logits = step(tokens[-1])
        logits[suppressed] = logits[settings["no_timestamps_token_id"] :] = -np.inf
        if (token := int(logits.argmax())) == settings["eos_token_id"]:
            break
        tokens.append(token)
    return tokens[1:]


class Whisper:
    def __init__(self, threads: int | None = None) -> None:
        self.settings = json.loads(Path(fetch("generation_config.json")).read_bytes())
        self.tokenizer = Tokenizer.from_file(fetch("tokenizer.json"))
        self._encoder = tw.compile(fetch(ENCODER), outputs=["last_hidden_state"], threads=threads)
        self._decoder = tw.compile(
            fetch(DECODER), outputs=["logits"], state="auto", threads=threads
        )

    def tokens(self, features: Array) -> list[int]:
        context = self._decoder.context()
        heard = {"encoder_hidden_states": self._encoder(features)}

        def step(token: int) -> Array:
            return context.run({"input_ids": [[token]], **heard})["logits"].ravel()

        return greedy_tokens(step, self.settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", help="a WAV, FLAC, Ogg or MP3 file")
    channels, rate = soundfile.read(parser.parse_args().recording, dtype="float32", always_2d=True)
    samples, whisper = soxr.resample(channels.mean(1), rate, RATE), Whisper()
    for start in range(0, len(samples), SEGMENT):
        tokens = whisper.tokens(log_mel(samples[start : start + SEGMENT]))
        print(whisper.tokenizer.decode(tokens).strip())


if __name__ == "__main__":
    main()
