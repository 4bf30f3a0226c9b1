"""Language models, against llama.cpp on GGUF files and ONNX Runtime on ONNX files."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pydoc_data.topics import topics

import numpy as np
import pytest

from benchmarks import language_engines as engines
from benchmarks.contest import NOTES, THREADS

KINDS = ["Q4_0", "Q8_0", "Q4_K_M"]
PROMPT, STEPS = 512, 16
# Of the logits, after random tokens. Each engine rounds its activations in its own way.
ROUNDED = 0.2


def read_bandwidth():
    """In bytes a second: the best of several passes over 1 GiB."""
    parts = [np.ones((1 << 30) // THREADS // 4, np.float32) for _ in range(THREADS)]
    best = np.inf
    with ThreadPoolExecutor(THREADS) as pool:
        for _ in range(10):
            start = time.perf_counter()
            list(pool.map(np.max, parts))
            best = min(best, time.perf_counter() - start)
    return (1 << 30) / best


@pytest.fixture
def race(contest):
    def run(peer, name, task, ours, settings, tolerance, rounds):
        """`task` is None for a prompt, or else the context that decoding starts from."""
        if task is None:
            table, timed = f"A prompt of {PROMPT} tokens", partial(engines.prompt, length=PROMPT)
        else:
            table, name = f"Decoding {STEPS} tokens", f"{name}, after {task}"
            timed = partial(engines.decoding, context=task, steps=STEPS)
        peers = {peer: {title: partial(timed, engine) for title, engine in settings.items()}}
        contest(
            table,
            name,
            partial(timed, ours),
            peers,
            flops=0,
            expected=None,
            tolerance=tolerance,
            microkernel=None,
            rounds=rounds,
        )

    return run


def llama_cpp_settings(path):
    return {
        f"flash attention {'on' if on else 'off'}": partial(engines.LlamaCpp, path, flash_attn=on)
        for on in (True, False)
    }


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("model", "task", "rounds"),
    [("135M", None, 5), ("135M", 16, 8), ("135M", 2000, 5), ("1B", None, 1), ("1B", 16, 4)],
)
def test_gguf(race, files, model, kind, task, rounds):
    path = files.gguf(model, kind)
    ours = partial(engines.OurGguf, path)
    race("llama.cpp", f"{model}, {kind}", task, ours, llama_cpp_settings(path), ROUNDED, rounds)


@pytest.mark.parametrize("kind", ["FP32", "4 bits", "builder"])
@pytest.mark.parametrize("task", [None, 128])
def test_onnx(race, files, kind, task):
    path = files.onnx(kind)
    settings = {"arrays": partial(engines.OnnxRuntime, path)}
    if kind == "builder":
        settings["in place"] = partial(engines.OnnxRuntime, path, in_place=True)
    tolerance = 1e-4 if kind == "FP32" else ROUNDED
    race("ONNX Runtime", kind, task, partial(engines.OurOnnx, path), settings, tolerance, 5)


def test_bandwidth(once):
    NOTES.append(f"{THREADS} threads read memory at {once(read_bandwidth) / 1e9:.1f} GB/s")


def perplexity(logits_of, ids):
    """As llama.cpp's own tool counts it: over the second half of each stretch."""
    losses = []
    for stretch in np.reshape(ids, (-1, PROMPT)):
        rows = logits_of(stretch.tolist())[PROMPT // 2 : -1].astype(np.float64)
        right = np.take_along_axis(rows, stretch[PROMPT // 2 + 1 :, None], 1)
        losses.append(np.log(np.exp(rows - right).sum(1)))
    return np.exp(np.mean(losses))


@pytest.mark.parametrize("kind", KINDS)
def test_perplexity(once, files, kind):
    """On a part of Python's reference manual."""
    import tilework as tw
    from tests.support.language_models import TEXTS

    path = files.gguf("135M", kind)
    ours = tw.text.load(path, threads=THREADS)
    theirs = engines.LlamaCpp(path, PROMPT, logits_all=True)
    manual = topics["specialnames"]
    for text in (*TEXTS, manual):
        assert ours.tokenize(text) == theirs.llm.tokenize(text.encode(), special=True)

    def their_logits(ids):
        theirs.truncate(0)
        theirs.run(ids)
        return theirs.llm.scores

    ids = ours.tokenize(manual)[: 4 * PROMPT]
    found, expected = once(lambda: perplexity(ours.logits, ids)), perplexity(their_logits, ids)
    NOTES.append(f"Perplexity in {kind}: {found:.3f}, and llama.cpp's {expected:.3f}")
    assert found == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(("model", "kind"), [*(("135M", kind) for kind in KINDS), ("1B", "Q4_K_M")])
def test_peak_memory(once, files, model, kind):
    """Of a process that loads the file, reads a prompt and decodes."""
    path = files.gguf(model, kind)

    def peak(engine):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(engines.peak_memory, engine, PROMPT, STEPS).result()

    python, ours = once(lambda: peak(partial(engines.OurGguf, path)))
    settings = [partial(e, use_mmap=m) for e in llama_cpp_settings(path).values() for m in (0, 1)]
    theirs = min(peak(engine)[1] for engine in settings)
    NOTES.append(
        f"Peak memory of {model} in {kind}, over the {python:.0f} MiB of Python with NumPy: "
        f"{ours - python:.0f} MiB, and llama.cpp's {theirs - python:.0f}"
    )
