"""Decoders behind one interface: `run(tokens)` appends to the cache and gives the logits of what
follows, and `truncate(length)` goes back. Each imports only its own engine."""

import re
from pathlib import Path

import numpy as np

from benchmarks.contest import THREADS

VOCABULARY = 49152


def tokens(count):
    return np.random.default_rng(0).integers(20, 20_000, count).tolist()


def prompt(engine, length):
    """The call to be timed."""
    decoder, ids = engine(length), tokens(length)

    def call():
        decoder.truncate(0)
        return decoder.run(ids)

    return call


def decoding(engine, context, steps):
    """The call to be timed. Every engine gets the same tokens, whatever it predicts."""
    decoder, ids = engine(context + steps), tokens(context + steps)
    decoder.run(ids[:context])

    def call():
        decoder.truncate(context)
        for token in ids[context:]:
            logits = decoder.run([token])
        return logits

    return call


def peak_memory(engine, context, steps):
    """In MiB, before the engine is imported and after it has decoded."""

    def so_far():
        return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024

    before = so_far()
    decoding(engine, context, steps)()
    return before, so_far()


class OurGguf:
    def __init__(self, path, most):
        import tilework as tw
        from tilework.text.decoder import Conversation

        self._llm = tw.text.load(path, threads=THREADS)
        conversation = Conversation(self._llm.model)
        self.run, self.truncate = conversation.next_logits, conversation.truncate


class LlamaCpp:
    def __init__(self, path, most, **options):
        import llama_cpp

        threads = {"n_threads": THREADS, "n_threads_batch": THREADS}
        self.llm = llama_cpp.Llama(str(path), n_ctx=most, verbose=False, **threads, **options)
        self._last = lambda: llama_cpp.llama_get_logits_ith(self.llm.ctx, -1)

    def run(self, ids):
        self.llm.eval(ids)
        return np.ctypeslib.as_array(self._last(), (VOCABULARY,)).copy()

    def truncate(self, length):
        self.llm.n_tokens = length


class OurOnnx:
    """It gives the logits of every position, as the file does."""

    def __init__(self, path, most):
        import tilework as tw

        self._context = tw.compile(path, state="auto", threads=THREADS).context()
        self.truncate = self._context.truncate

    def run(self, ids):
        return self._context.run({"input_ids": np.array([ids])})["logits"][0, -1]


class OnnxRuntime:
    """With `in_place`, past and present are one buffer, which GroupQueryAttention allows."""

    def __init__(self, path, most, in_place=False):
        from tests.support.networks import onnxruntime_session

        self._session, self._in_place = onnxruntime_session(path, THREADS), in_place
        names = [x.name for x in self._session.get_inputs()]
        self._has_positions, self._length = "position_ids" in names, 0
        self._pasts = {x: np.zeros((1, 3, most * in_place, 64), "f") for x in names if "past" in x}
        self._presents = [x.replace("past_key_values", "present") for x in self._pasts]
        self._earlier = {0: self._pasts}  # By length, so that going back copies nothing.
        self._binding = self._session.io_binding()
        for (name, past), present in zip(self._pasts.items(), self._presents, strict=True):
            if in_place:
                self._binding.bind_input(name, "cpu", 0, past.dtype, past.shape, past.ctypes.data)
                self._binding.bind_output(
                    present, "cpu", 0, past.dtype, past.shape, past.ctypes.data
                )

    def run(self, ids):
        first, self._length = self._length, self._length + len(ids)
        feed = {
            "input_ids": np.array([ids]),
            "attention_mask": np.ones((1, self._length), np.int64),
        }
        if self._has_positions:
            feed["position_ids"] = np.arange(first, self._length)[None]
        if self._in_place:
            logits = np.empty((1, len(ids), VOCABULARY), "f")
            for name, array in feed.items():
                self._binding.bind_cpu_input(name, array)
            self._binding.bind_output("logits", "cpu", 0, "f", logits.shape, logits.ctypes.data)
            self._session.run_with_iobinding(self._binding)
        else:
            logits, *presents = self._session.run(["logits", *self._presents], feed | self._pasts)
            self._pasts = dict(zip(self._pasts, presents, strict=True))
        if first == 0:
            self._earlier[self._length] = self._pasts
        return logits[0, -1]

    def truncate(self, length):
        self._length, self._pasts = length, self._earlier[length]
