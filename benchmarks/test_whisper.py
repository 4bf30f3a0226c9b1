"""Whisper-tiny as the example runs it, against ONNX Runtime on the same files."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import soxr
from tokenizers import Tokenizer

import transcribe
from benchmarks.contest import THREADS
from tests.support import speech
from tests.support.networks import onnxruntime_session


def ours(features):
    return partial(transcribe.Whisper(THREADS).tokens, features)


def session_of(name, pruned, spins):
    """The files also give their attention weights. Without those it may fuse more."""
    import onnx

    model = onnx.load(transcribe.fetch(name))
    for y in [y for y in model.graph.output if pruned and "attentions" in y.name]:
        model.graph.output.remove(y)
    return onnxruntime_session(model, THREADS, {"session.force_spinning_stop": str(int(not spins))})


def theirs(features, pruned):
    encoder = session_of(transcribe.ENCODER, pruned, spins=False)  # It would slow the decoder.
    decoder = session_of(transcribe.DECODER, pruned, spins=True)
    settings = json.loads(Path(transcribe.fetch("generation_config.json")).read_bytes())
    pasts = [x.name for x in decoder.get_inputs() if x.name.startswith("past")]

    def tokens():
        [heard] = encoder.run(["last_hidden_state"], {"input_features": features})
        feed = dict.fromkeys(pasts, np.zeros((1, 6, 0, 64), np.float32))
        feed.update(encoder_hidden_states=heard, use_cache_branch=np.array([False]))

        def step(token):
            changed = [x for x in pasts if ".decoder." in x or not feed["use_cache_branch"][0]]
            presents = [x.replace("past_key_values", "present") for x in changed]
            feed["input_ids"] = np.array([[token]])
            logits, *made = decoder.run(["logits", *presents], feed)
            feed.update(zip(changed, made, strict=True), use_cache_branch=np.array([True]))
            return logits.ravel()

        return transcribe.greedy_tokens(step, settings)

    return tokens


def test_whisper(contest):
    samples = soxr.resample(speech.spoken(speech.SENTENCES), speech.PIPER_RATE, transcribe.RATE)
    features = transcribe.log_mel(samples)
    expected = theirs(features, False)()
    text = Tokenizer.from_file(transcribe.fetch("tokenizer.json")).decode(expected)
    assert next(iter(speech.SENTENCES)) in text
    contest(
        "Speech to text",
        f"Whisper-tiny, {len(samples) / transcribe.RATE:.0f} s, {len(expected)} tokens",
        partial(ours, features),
        {
            "ONNX Runtime": {
                "whole files": partial(theirs, features, False),
                "pruned files": partial(theirs, features, True),
            }
        },
        flops=0,
        expected=expected,
        tolerance=1e-9,
        microkernel=None,
        rounds=6,
    )
