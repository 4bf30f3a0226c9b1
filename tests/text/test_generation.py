"""`tw.text` and `tilework chat`, on tiny models."""

import io
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import gguf
import numpy as np
import pytest

import tilework as tw
from tests.support.language_models import reciting, tiny_llama, trained_tokenizer, write_gguf
from tilework import cli
from tilework.text import decoder

HELLO = [{"role": "user", "content": "Hi"}]
GREEDY = dict(max_tokens=6, temperature=0)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write_gguf(tmp_path_factory.mktemp("text") / "m.gguf", *tiny_llama())


@pytest.fixture(scope="module")
def llm(path):
    return tw.text.load(path, threads=1)


@pytest.fixture(scope="module")
def reciter(tmp_path_factory):
    """After a line feed it says "x𝄞", an escape and "#QZ", and ends its turn."""
    ids = trained_tokenizer().encode("\nx𝄞\x1b#QZ<|im_end|>").ids
    assert len(ids) == len(set(ids)) == 11
    return write_gguf(tmp_path_factory.mktemp("text") / "m.gguf", *reciting(ids))


def finished(stream):
    list(stream)
    return stream.progress


def greedy_tokens(llm, prompt, count=6):
    """Without any cache that is kept."""
    ids = list(prompt)
    for _ in range(count):
        ids.append(int(llm.logits(ids)[-1].argmax()))
    return ids[len(prompt) :]


def test_the_cache_is_appended_to_in_place(llm):
    assert [row.op for row in llm.model.explain() if "attention" in row.op] == ["cached_attention"]
    assert list(llm.model.outputs) == [decoder.LOGITS]


def test_chunks_change_nothing(llm, monkeypatch):
    ids = list(range(10, 21))
    whole, expected = llm.logits(ids), greedy_tokens(llm, ids, 2)
    assert (whole.shape, whole.dtype, llm.logits([]).shape) == ((11, 512), np.float32, (0, 512))
    monkeypatch.setattr(decoder, "CHUNK", 4)
    np.testing.assert_allclose(llm.logits(np.array(ids, np.int32)), whole, atol=5e-3)
    assert finished(llm.stream(ids, max_tokens=2, temperature=0)).tokens == expected


def test_a_shared_prefix_is_not_read_again(llm):
    prompt = [30, 31, 32, 33, 34]
    first = finished(llm.stream(prompt, **GREEDY))
    assert (first.cached_tokens, first.tokens) == (0, greedy_tokens(llm, prompt))
    for again, cached in ((prompt + first.tokens + [7], 10), (prompt, 4), ([30, 31, 9, 33], 2)):
        progress = finished(llm.stream(again, **GREEDY))
        assert (progress.cached_tokens, progress.tokens) == (cached, greedy_tokens(llm, again))


def test_interleaved_abandoned_and_threaded_streams(llm):
    prompts = [[40, 41, 42 + i % 3, 50 + i] for i in range(6)]
    expected = [greedy_tokens(llm, prompt) for prompt in prompts]
    streams = [llm.stream(prompt, **GREEDY) for prompt in prompts]
    for _ in range(3):
        for stream in streams:
            next(stream, None)
            next(llm.stream(prompts[0], **GREEDY), None)
    assert [finished(stream).tokens for stream in streams] == expected
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda prompt: finished(llm.stream(prompt, **GREEDY)).tokens, prompts * 4)
        assert list(found) == expected * 4


def test_an_interrupt_just_after_a_run_spoils_no_cache(llm, monkeypatch):
    run = tw.Context.run

    def interrupted(context, feed):
        run(context, feed)
        raise KeyboardInterrupt

    llm.generate([60, 61, 62], **GREEDY)
    with monkeypatch.context() as patch:
        patch.setattr(tw.Context, "run", interrupted)
        with pytest.raises(KeyboardInterrupt):
            llm.generate([60, 61, 63, 64], **GREEDY)
    prompt = [60, 61, 62]
    assert finished(llm.stream(prompt, **GREEDY)).tokens == greedy_tokens(llm, prompt)


def test_a_seed_repeats_a_text(llm):
    texts = [
        llm.generate("It", max_tokens=12, temperature=3, seed=seed)
        for seed in (1, 1, 2**70, None, None)
    ]
    assert texts[0] == texts[1]
    assert len(set(texts)) == 4


def test_the_context_ends_a_text_and_bounds_a_prompt(llm):
    for length, tokens in ((61, 3), (64, 0)):
        progress = finished(llm.stream([5] * length, temperature=0))
        assert (len(progress.tokens), progress.ending) == (tokens, "context")
    for call in (llm.stream, llm.logits):
        with pytest.raises(tw.InputError, match="65 tokens, and the model's context 64"):
            call([5] * 65)
    with pytest.raises(tw.InputError, match="longer than the model's context of 64"):
        llm.stream("word " * 10**6)


def test_endings(reciter):
    llm = tw.text.load(reciter)
    for options, pieces, ending in [
        ({}, ["x", "𝄞", "\x1b", "#", "Q", "Z"], "end"),
        ({"stop": "#Q"}, ["x", "𝄞", "\x1b"], "stop"),
        ({"stop": ["#QA", "Z!"]}, ["x", "𝄞", "\x1b", "#Q", "Z"], "end"),
        ({"max_tokens": 3}, ["x"], "max_tokens"),
        ({"max_tokens": 0}, [], "max_tokens"),
    ]:
        stream = llm.stream(HELLO, **options)
        assert (list(stream), stream.progress.ending) == (pieces, ending)
        assert llm.generate("\n", **options) == "".join(pieces)


def test_special_tokens_in_plain_text_and_in_messages(tmp_path):
    metadata, tensors = tiny_llama()
    metadata["tokenizer.ggml.add_bos_token"] = True
    llm, text = tw.text.load(write_gguf(tmp_path / "m", metadata, tensors)), "a<|im_end|>é"
    for special, found in ((True, [0, 2]), (False, [0])):
        ids = llm.tokenize(text, special=special)
        assert ([id for id in ids if id < 3], llm.detokenize(ids)) == (found, text)
    assert llm.stream(text).progress.prompt_tokens == len(llm.tokenize(text))
    ids = llm.tokenize([{"role": "user", "content": text}])
    assert [id for id in ids if id < 3] == [1, 2, 1]


@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        ("", {}, "empty"),
        ([], {}, "empty"),
        (None, {}, "a string, a list of messages or token ids, got NoneType"),
        (b"Hi", {}, "got bytes"),
        (HELLO[0], {}, "got dict"),
        (["Hi"], {}, "integer for a token id"),
        (np.ones((1, 2), int), {}, "integer for a token id"),
        ([512], {}, "below 512"),
        ([-1], {}, "at least 0"),
        ("\ud800", {}, "surrogate"),
        ([*HELLO, "Hi"], {}, "'role'"),
        ([{"content": "Hi"}], {}, "'role'"),
        ([{"role": "user"}], {}, "'content', got None"),
        ("Hi", {"variables": {}}, "variables"),
        ("Hi", {"max_tokens": -1}, "max_tokens"),
        ("Hi", {"max_tokens": 1.5}, "max_tokens"),
        ("Hi", {"temperature": -1}, "temperature"),
        ("Hi", {"temperature": float("nan")}, "temperature"),
        ("Hi", {"top_k": "4"}, "top_k"),
        ("Hi", {"top_p": 0}, "top_p"),
        ("Hi", {"seed": -1}, "seed"),
        ("Hi", {"stop": [""]}, "stop"),
        ("Hi", {"stop": 3}, "stop"),
    ],
)
def test_faulty_arguments_fail_before_the_first_piece(prompt, options, message, llm):
    with pytest.raises(tw.InputError, match=message):
        llm.stream(prompt, **options)


def test_faulty_paths(tmp_path):
    for path, message in [(tmp_path / "no", "no such file"), (3, "path"), (tmp_path, "ONNX file")]:
        with pytest.raises(tw.ModelError, match=message):
            tw.text.load(path)


@pytest.mark.parametrize(
    ("kind", "bits", "error"),
    [
        ("F16", 16, 0.01),
        ("BF16", 16, 0.01),
        ("Q8_0", 8.5, 0.3),
    ],
)
def test_weights_stay_narrow_and_a_tied_embedding_is_held_once(kind, bits, error, tmp_path):
    metadata, tensors = tiny_llama(width=128)
    del tensors["output.weight"]
    kind, matrices = (
        gguf.GGMLQuantizationType[kind],
        {n: x for n, x in tensors.items() if x.ndim > 1},
    )
    stored = {name: (gguf.quantize(x, kind), kind) for name, x in matrices.items()}
    floats = {name: gguf.dequantize(*x) for name, x in stored.items()}
    llm = tw.text.load(write_gguf(tmp_path / "a", metadata, tensors | stored))
    wide = tw.text.load(write_gguf(tmp_path / "b", metadata, tensors | floats))
    np.testing.assert_allclose(llm.logits([5, 6, 7]), wide.logits([5, 6, 7]), atol=error)
    assert llm.model.explain().weight_bytes < 1.1 * bits / 8 * sum(x.size for x in floats.values())


def test_pickling_is_refused(llm):
    with pytest.raises(tw.UnsupportedError, match="load it in each process"):
        pickle.dumps(llm)


def test_what_is_imported(path):
    code = f"""import sys, tilework as tw
def loaded(): return [m for m in ("tokenizers", "jinja2", "onnx", "pyopencl") if m in sys.modules]
assert loaded() == []
tw.text.load({str(path)!r}).generate("Hi", max_tokens=1)
assert loaded() == ["tokenizers"], loaded()"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_missing_extra_says_how_to_install_it(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    with pytest.raises(tw.UnsupportedError, match=r"pip install 'tilework\[text\]'"):
        tw.text.load(path)


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_chat_reads_a_pipe_and_escapes_control_characters(reciter, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.StringIO("a\n\nb"))
    assert (
        cli.main(["chat", str(reciter), "--temperature", "0", "--stop", "Z", "--weights", "int8"])
        == 0
    )
    out, err = capsys.readouterr()
    assert out == "x𝄞\\x1b#Q\n" * 2
    assert err.count("tokens/s") == 4


@pytest.mark.parametrize(
    ("stdin", "status", "out"), [(Terminal, 0, "x\nx\n"), (io.StringIO, 130, "x")]
)
def test_ctrl_c_stops_a_reply(stdin, status, out, reciter, monkeypatch, capsys):
    next_logits = decoder.Conversation.next_logits

    def interrupted(conversation, tokens):
        if len(tokens) == 1:
            raise KeyboardInterrupt
        return next_logits(conversation, tokens)

    monkeypatch.setattr(decoder.Conversation, "next_logits", interrupted)
    monkeypatch.setattr(sys, "stdin", stdin("a\nb\n"))
    assert cli.main(["chat", str(reciter)]) == status
    assert capsys.readouterr().out == out
