"""The deployed models, against ONNX Runtime at its best setting."""

from functools import partial

import pytest

import tilework as tw
from benchmarks.contest import THREADS
from benchmarks.deployed import DEPLOYED, STREAMING
from benchmarks.engines import flops_of, onnxruntime, tilework
from tests.support import networks, packages

TABLE, PEER = "Deployed models", "ONNX Runtime"


@pytest.mark.parametrize("name", [name for name in DEPLOYED if name != STREAMING])
def test_a_call(contest, name):
    case = DEPLOYED[name]()
    settings = {
        "fixed sizes": partial(onnxruntime, case.path, case.feed),
        "dynamic sizes": partial(onnxruntime, case.path, case.feed, fixed=False),
    }
    contest(
        TABLE,
        name,
        partial(tilework, case.path, case.feed),
        {PEER: settings},
        flops=flops_of(case.exact or case.path, case.feed),
        expected=case.expected(),
        tolerance=case.tolerance,
        peer_tolerance=case.peer_tolerance,
        compared=case.compared,
        microkernel="int8" if case.exact else "fp32",
        rounds=12,
    )


def our_stream(path, audio):
    model = tw.compile(path, threads=THREADS)
    return partial(packages.speech_probabilities, lambda feed: model.run(feed).values(), audio)


def their_stream(path, audio, threads):
    session = networks.onnxruntime_session(path, threads)
    return partial(packages.speech_probabilities, partial(session.run, None), audio)


def test_a_stream(contest):
    path, audio = packages.silero_vad(), packages.voice(3)
    expected = their_stream(path, audio, 1)()
    contest(
        TABLE,
        f"{STREAMING}, {len(expected)} chunks",
        partial(our_stream, path, audio),
        {PEER: {f"threads={n}": partial(their_stream, path, audio, n) for n in (1, THREADS)}},
        flops=0,  # A profile does not count those of a branch.
        expected=expected,
        tolerance=1e-4,
        microkernel=None,
    )
