"""The reader of GGUF files, against the `gguf` package and against damage."""

import os
import random
import struct
import tracemalloc

import gguf
import numpy as np
import pytest

import tilework as tw
from tests.support.language_models import tiny_llama, write_gguf
from tilework.graph.tensor import data_of
from tilework.graph.weights import read, row_reader
from tilework.text.gguf import opened
from tilework.text.gguf import read as read_source
from tilework.text.gguf.encodings import encoding_numbered
from tilework.text.gguf.file import GgufFile, Strings
from tilework.text.gguf.weights import Weights

Type = gguf.GGMLQuantizationType
QUANTIZED = ["Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q4_K", "Q5_K", "Q6_K"]
TYPES = ["F32", "F16", "BF16", *QUANTIZED]


@pytest.mark.parametrize("name", TYPES)
def test_any_bytes_mean_what_the_package_says(name, tmp_path):
    weights, size = gguf.GGML_QUANT_SIZES[Type[name]]
    data = np.random.default_rng(0).integers(0, 256, (70, 768 // weights * size), np.uint8)
    tensors = {"before": np.ones(3, "f"), "w": (data, Type[name]), "row": (data[5], Type[name])}
    with np.errstate(all="ignore"), write_gguf(tmp_path / "m", {}, tensors).open("rb") as handle:
        expected = gguf.dequantize(data, Type[name])
        found = Weights(GgufFile(handle.fileno()))
        matrix = found.take("w", 70, 768)
        np.testing.assert_array_equal(read(matrix), expected)
        np.testing.assert_array_equal(row_reader(matrix)(3, 9).astype("f"), expected[3:9])
        np.testing.assert_array_equal(read(found.take("row", 768)), expected[5])


@pytest.mark.parametrize("kind", [x for x in Type if x.name not in TYPES], ids=lambda x: x.name)
def test_other_types_are_refused_by_name(kind):
    with pytest.raises(tw.UnsupportedError, match=f"type {kind.name} is not"):
        encoding_numbered(kind.value)


def test_metadata_of_every_type(tmp_path):
    writer = gguf.GGUFWriter(tmp_path / "m", "llama")
    values = dict(uint8=200, int8=-3, uint16=60000, int16=-300, uint32=2**31, int32=-(2**31))
    values |= dict(uint64=2**63, int64=-(2**40), float32=0.5, float64=0.1, bool=True, string="é")
    for name, value in values.items():
        getattr(writer, f"add_{name}")(name, value)
    words = [f"wörd {i}" * (i % 900) for i in range(1, 400)]  # More than is read at once.
    writer.add_array("words", words)
    writer.add_array("numbers", [1.5, -2.0])
    writer.add_custom_alignment(256)
    writer.add_tensor("w", np.arange(6, dtype="f"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    with (tmp_path / "m").open("rb") as handle:
        file = GgufFile(handle.fileno())
        assert {name: file.metadata.values[name] for name in values} == values
        assert list(file.metadata.get("words", Strings)) == words
        assert file.metadata.get("numbers", np.ndarray).tolist() == [1.5, -2.0]
        assert read(Weights(file).take("w", 6)).tolist() == [0, 1, 2, 3, 4, 5]


def read_whole(path):
    read_source(path).tokenizer.encode("Hello, wörld")
    with opened(path) as graph:
        for tensor in graph.tensors.values():
            if data := data_of(tensor):
                read(data)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"general.architecture": "gemma3"}, tw.UnsupportedError, "architecture 'gemma3'"),
        ({"llama.expert_count": 8}, tw.UnsupportedError, "llama.expert_count"),
        ({"llama.rope.scaling.type": "yarn"}, tw.UnsupportedError, "rope scaling 'yarn'"),
        ({"split.count": 3}, tw.UnsupportedError, "one of 3 split files"),
        ({"tokenizer.ggml.model": "bert"}, tw.UnsupportedError, "tokenizer 'bert'"),
        ({"tokenizer.ggml.pre": "viking"}, tw.UnsupportedError, "pre-tokenizer 'viking'"),
        ({"tokenizer.ggml.pre": None}, tw.UnsupportedError, "pre-tokenizer 'default'"),
        ({"tokenizer.ggml.merges": ["a §§"]}, tw.ModelError, "merge 'a §§'"),
        ({"tokenizer.ggml.token_type": [1]}, tw.ModelError, "512 values for .*token_type"),
        ({"tokenizer.ggml.eos_token_id": 512}, tw.ModelError, "eos_token_id', got 512"),
        ({"llama.context_length": None}, tw.ModelError, "'llama.context_length' is missing"),
        ({"llama.attention.head_count": 0}, tw.ModelError, "positive .*head_count"),
        ({"llama.block_count": "1"}, tw.ModelError, "expected int for 'llama.block_count'"),
        ({"llama.block_count": 2**30}, tw.ModelError, "'blk.1.attn_norm.weight' is missing"),
        ({"llama.rope.dimension_count": 18}, tw.ModelError, "cannot rotate 18"),
        ({"blk.0.ffn_up.weight": None}, tw.ModelError, "'blk.0.ffn_up.weight' is missing"),
        ({"blk.0.attn_q_norm.weight": np.ones(16, "f")}, tw.ModelError, "q_norm.* has no place"),
        ({"output_norm.weight": np.ones(1, "f")}, tw.ModelError, r"shape \(32,\) for .*output_n"),
        ({"rope_freqs.weight": np.zeros(8, "f")}, tw.ModelError, "positive .*rope_freqs"),
    ],
)
def test_refusals(change, error, message, tmp_path):
    metadata, tensors = tiny_llama()
    (tensors if next(iter(change)).endswith(".weight") else metadata).update(change)
    with pytest.raises(error, match=f"m.gguf'.*{message}"):
        tw.text.load(write_gguf(tmp_path / "m.gguf", metadata, tensors))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not a GGUF file"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"GGUF" + struct.pack("<IQQ", 1, 0, 0), "version 2 or 3"),
        (b"GGUF" + struct.pack(">IQQ", 3, 0, 0), "big-endian"),
        (b"GGUF" + struct.pack("<IQQ", 3, 2**60, 0), "at most 65536 tensors"),
        (b"GGUF" + struct.pack("<IQQQ", 3, 0, 1, 2**62), "truncated"),
        (b"GGUF" + struct.pack("<IQQQIIQ", 3, 0, 1, 0, 9, 6, 2**40), "truncated"),
        (b"GGUF" + struct.pack("<IQQQIIQQQ", 3, 0, 1, 0, 9, 8, 2, 2**64 - 1, 0), "truncated"),
        (b"GGUF" + struct.pack("<IQQ" + 2 * "QIB", 3, 0, 2, *[0] * 6), "appears twice"),
    ],
)
def test_faulty_headers(data, message, tmp_path):
    (tmp_path / "m").write_bytes(data)
    with pytest.raises(tw.TileworkError, match=message):
        tw.text.load(tmp_path / "m")


def test_tensors_may_not_share_their_bytes(tmp_path):
    path = write_gguf(tmp_path / "m", {}, {name: np.ones(16, "f") for name in "ab"})
    path.write_bytes(
        path.read_bytes().replace(struct.pack("<IQ", 0, 64), struct.pack("<IQ", 0, 32))
    )
    with pytest.raises(tw.ModelError, match="'a' and 'b' overlap"):
        tw.text.load(path)


def test_every_truncation_is_an_error(tmp_path):
    path = write_gguf(tmp_path / "m", *tiny_llama())
    size = path.stat().st_size
    for length in [size - 1, size // 2, *range(14_000, 4, -211)]:
        os.truncate(path, length)
        with pytest.raises(tw.ModelError, match="truncated"):
            tw.text.load(path)


def test_a_file_that_shrinks_while_it_is_read(tmp_path):
    with opened(path := write_gguf(tmp_path / "m", *tiny_llama())) as graph:
        os.truncate(path, 20_000)
        with pytest.raises(tw.ModelError, match="cut short"):
            tw.compile(graph)


@pytest.mark.parametrize("mutations", [40, pytest.param(200, marks=pytest.mark.networks)])
def test_mutated_files_load_or_fail_cleanly_in_little_memory(mutations, tmp_path):
    path = write_gguf(tmp_path / "m", *tiny_llama())
    whole, rng, failures = path.read_bytes(), random.Random(mutations), 0
    read_whole(path)
    settings, end = whole.index(b"tokenizer.ggml.bos"), whole.index(b"output_norm.weight") + 50
    extremes = [b"\0", b"\xff", b"\xff\xff\xff\x7f", b"\xff" * 8, b"\0" * 8]
    tracemalloc.start()
    try:
        for _ in range(mutations):
            data = bytearray(whole)
            at = rng.randrange(*rng.choice([(0, 200), (0, end), (settings, end), (settings, end)]))
            damage = rng.choice([*extremes, *(rng.randbytes(1) for _ in range(5))])
            data[at : at + len(damage)] = damage
            path.write_bytes(data)
            try:
                read_whole(path)
            except tw.TileworkError:
                failures += 1
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()
    assert failures > mutations / 2


def test_compile_says_what_takes_a_gguf_file(tmp_path):
    with pytest.raises(tw.ModelError, match=r"a GGUF file, which `tw\.text\.load`"):
        tw.compile(write_gguf(tmp_path / "m.gguf", *tiny_llama()))
