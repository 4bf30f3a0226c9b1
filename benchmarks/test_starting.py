"""From a new process to its first result, with the files in the page cache."""

import compileall
import io
import pickle
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import tilework as tw
from benchmarks.contest import FLUSHING, NOTES, RESULTS, THREADS, Stopwatch
from benchmarks.deployed import DEPLOYED, Case
from benchmarks.engines import photo
from tests.support.networks import relative_error

# VmHWM, unlike getrusage, does not inherit the parent's peak.
PROCESS = f"""
import pickle, sys
threads, (path, feed, folder) = {THREADS}, pickle.load(sys.stdin.buffer)
{{}}
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], flush=True)
pickle.dump(y, sys.stdout.buffer)
"""
OURS = """import tilework
y, *_ = tilework.compile(path, threads=threads, cache={}).run(feed).values()"""
THEIRS = f"""import onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads, options.log_severity_level = threads, 3
options.add_session_config_entry{next(iter(FLUSHING.items()))}
y, *_ = onnxruntime.InferenceSession(path, options).run(None, feed)"""
OUR_TOKEN = """import tilework
llm = tilework.text.load(path, threads=threads, cache={})
y = llm.generate(feed, max_tokens=1, temperature=0)"""
THEIR_TOKEN = """import llama_cpp
llm = llama_cpp.Llama(path, n_threads=threads, n_threads_batch=threads, verbose=False)
y = llm.create_chat_completion(feed, max_tokens=1, temperature=0)
y = y["choices"][0]["message"]["content"]"""


def started(code, arguments):
    """The seconds to its result and to its exit, its peak in MiB, and the result."""
    start, command = time.perf_counter(), [sys.executable, "-c", PROCESS.format(code)]
    with arguments.open("rb") as given:
        process = subprocess.Popen(command, stdin=given, stdout=subprocess.PIPE)
    with process:
        peak, to_result = int(process.stdout.readline()) / 1024, time.perf_counter() - start
        result = io.BytesIO(process.stdout.read())
    return (to_result, time.perf_counter() - start, peak), pickle.load(result)


@pytest.fixture
def race(benchmark, tmp_path):
    compileall.compile_dir(Path(tw.__file__).parent, quiet=1)  # As pip does when it installs.

    def run(name, path, feed, ours, peer, theirs, rounds):
        """Gives the results: ours with no cache, ours with a warm one, and the peer's."""
        arguments = tmp_path / "arguments"
        arguments.write_bytes(pickle.dumps((str(path), feed, str(tmp_path))))
        codes = {"no cache": ours.format(False), "a warm cache": ours.format("folder")}
        codes[peer] = theirs
        results = [started(code, arguments)[1] for code in codes.values()]
        measured = {title: [] for title in codes}

        def one_round():
            for i, (title, code) in enumerate(codes.items()):
                figures, results[i] = started(code, arguments)
                measured[title].append(figures)
            Stopwatch.now += measured["no cache"][-1][0]

        benchmark.pedantic(one_round, rounds=rounds)
        medians = {title: np.median(figures, axis=0) for title, figures in measured.items()}
        peaks = ", ".join(f"{figures[2]:.0f} with {title}" for title, figures in medians.items())
        NOTES.append(f"Peak MiB of starting {name}: {peaks}")
        their_times = medians.pop(peer)
        for title, figures in medians.items():
            for i, end in enumerate(["first result", "exit"]):
                row = {"case": name, "ours": figures[i], "peer": peer, "theirs": their_times[i]}
                RESULTS[f"From a new process to its {end}, with {title}"].append(row)
        return results

    return run


def race_onnx(race, name, case, rounds):
    *ours, _ = race(name, case.path, case.feed, OURS, "ONNX Runtime", THEIRS, rounds)
    np.testing.assert_array_equal(*ours)
    assert relative_error(case.compared(ours[0]), case.compared(case.expected())) < case.tolerance


def test_resnet50(race, resnet50_onnx):
    race_onnx(race, "ResNet-50", Case(resnet50_onnx, photo()), rounds=15)


@pytest.mark.parametrize("name", DEPLOYED)
def test_deployed(race, name):
    race_onnx(race, name, DEPLOYED[name](), rounds=3)


def test_first_token(race, files):
    messages = [{"role": "user", "content": "What is the capital of France?"}]
    path = files.gguf("135M", "Q8_0")
    tokens = race("SmolLM2-135M", path, messages, OUR_TOKEN, "llama.cpp", THEIR_TOKEN, rounds=5)
    assert tokens == ["The"] * 3
