"""`cache=`: what an entry serves, and that no fault of one changes a result."""

import json
import logging
import os
import pickle
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import pytest

import tilework as tw
from tests.support.harness import normal
from tests.support.language_models import tiny_llama, write_gguf
from tests.support.networks import model_from
from tests.support.small_network import small_network
from tilework import cli
from tilework.backends.cpu.machine import ISAS
from tilework.cache.folder import Folder
from tilework.runtime import cache_key, compiler
from tilework.runtime.frozen import thaw

RNG = np.random.default_rng(0)
X, W, OTHER = normal(RNG, 3, 256), normal(RNG, 256, 320), normal(RNG, 256, 320)
PRODUCT = "g (float[n, 256] x) => (float[n, 320] y) { y = MatMul(x, w) }"


def saved(path, weights=W, **options):
    onnx.save(model_from(PRODUCT, w=weights), path, **options)
    return path


@pytest.fixture
def path(tmp_path):
    return saved(tmp_path / "m.onnx")


@pytest.fixture
def compiles(monkeypatch):
    """A list that gains an item whenever the compiler runs."""
    calls, compiling = [], compiler.compiling
    monkeypatch.setattr(compiler, "compiling", lambda *a: calls.append(a) or compiling(*a))
    return calls


def check(source, weights=W, **options):
    model = tw.compile(source, **{"cache": True, **options})
    np.testing.assert_allclose(model(X), X.astype(float) @ weights, atol=1e-4)
    return model


def largest(folder):
    file = max(folder.iterdir(), key=lambda file: file.stat().st_size)
    file.chmod(0o600)
    return file


def python(code, *arguments, **options):
    command = [sys.executable, "-c", f"import os, sys, numpy, tilework as tw\n{code}", *arguments]
    return subprocess.Popen(command, text=True, **options)


@pytest.mark.parametrize(
    "options",
    [{}, {"fast_math": True}, {"precision": "float16"}, {"conv_method": "winograd"}],
    ids=str,
)
def test_a_hit_gives_the_bits_of_a_compile(isa, compiles, options):
    graph, image, _ = small_network()
    plain, first = tw.compile(graph, **options), tw.compile(graph, cache=True, **options)
    second = tw.compile(small_network()[0], cache=True, threads=1, **options)
    assert len(compiles) == 2
    assert list(second.explain()) == list(plain.explain())
    for model in (first, second, pickle.loads(pickle.dumps(second))):
        np.testing.assert_array_equal(model(image), plain(image))


@pytest.mark.opencl
def test_a_device_keeps_its_kernels_there(path, cache_folder):
    code = """import pyopencl as cl
from tilework.backends.opencl import nvidia_compiler
real, nvidia_compiler.ptx_of = cl._cl._Program, lambda *_: None
cl._cl._Program = lambda context, *origin: print(type(origin[0]).__name__) or real(context, *origin)
model = tw.compile(sys.argv[1], target="opencl", cache=True)
print(model(numpy.ones((3, 256), "f"))[1, 2])"""
    runs = [python(code, path, stdout=subprocess.PIPE).communicate()[0].split() for _ in "12"]
    assert ["str" in words for words in runs] == [True, False]  # Only the first builds source.
    assert [float(words[-1]) for words in runs] == pytest.approx([W[:, 2].sum()] * 2, abs=1e-4)


def test_a_hit_loads_neither_onnx_nor_the_passes_and_maps_the_weights(tmp_path, cache_folder):
    path = saved(tmp_path / "m.onnx", save_as_external_data=True)
    code = """model = tw.compile(sys.argv[1], cache=True)
print(model(numpy.ones((3, 256), "f"))[1, 2], ".tilework" in open("/proc/self/maps").read())
print([m for m in ("onnx", "tilework.onnx", "tilework.passes") if m in sys.modules])"""
    check(path)
    result, is_mapped, loaded = python(code, path, stdout=subprocess.PIPE).communicate()[0].split()
    assert (float(result), is_mapped, loaded) == (pytest.approx(W[:, 2].sum(), 1e-4), "True", "[]")


def test_a_graph_has_one_key_in_every_process(cache_folder):
    code = """from tests.support.small_network import small_network
tw.compile(small_network()[0], cache=True)"""
    for seed in "12":
        assert python(code, env=os.environ | {"PYTHONHASHSEED": seed}).wait() == 0
    assert len(list(cache_folder.iterdir())) == 1


@pytest.mark.parametrize("form", [Path.read_bytes, onnx.load, tw.from_onnx, str])
def test_the_content_is_the_key(path, compiles, form):
    for weights in (W, OTHER, W):
        before = path.stat()
        os.utime(saved(path, weights), ns=(before.st_atime_ns, before.st_mtime_ns))
        check(form(path), weights)
    assert len(compiles) == 2


def test_external_data_is_part_of_it(tmp_path, compiles):
    path = saved(tmp_path / "m.onnx", save_as_external_data=True, location="data")
    for weights in (W, OTHER, W):
        weights.tofile(tmp_path / "data")
        check(path, weights)
    assert len(compiles) == 2
    (tmp_path / "data").unlink()
    with pytest.raises(tw.ModelError, match="missing"):
        check(path)


def test_so_are_hints_options_the_isa_and_the_build(path, compiles, monkeypatch):
    graph = tw.from_onnx(path)
    changes = [{}, {"fast_math": True}, {"weights": "int8"}, {"sizes": {"n": 3}}]
    for options in [*changes, {"outputs": ["x"]}, *changes]:
        tw.compile(graph, cache=True, **options)
    assert len(compiles) == 5
    next(iter(graph.nodes.values())).fast_math = False
    check(graph)
    monkeypatch.setattr(cache_key, "build_digest", lambda: b"another")
    check(graph)
    assert len(compiles) == 7
    monkeypatch.setenv("TILEWORK_ISA", "scalar")
    check(graph)
    assert len(compiles) == 7 + (sum(isa.supported for isa in ISAS.values()) > 1)


def test_a_file_that_changes_during_the_compile_is_not_kept(path, monkeypatch):
    compiling = compiler.compiling
    with monkeypatch.context() as patch:
        patch.setattr(compiler, "compiling", lambda *a: saved(path, OTHER) and compiling(*a))
        check(path, OTHER)
    check(saved(path))


def test_a_hit_compiles_variants_without_its_file(tmp_path, compiles):
    text = "g (float[n, 256] x, float[n, 320] b) => (float[] y) { p = MatMul(x, w) y = Add(p, b) }"
    onnx.save(model_from(text, w=W), path := tmp_path / "m.onnx")
    _, model = (tw.compile(path, cache=True) for _ in "12")
    path.unlink()
    np.testing.assert_allclose(model(X, OTHER[:1]), X @ W + OTHER[:1], atol=1e-4)
    assert len(compiles) == 1


@pytest.mark.parametrize("weights", [None, "int4"])
def test_language_models(tmp_path, compiles, weights):
    path = write_gguf(tmp_path / "m.gguf", *tiny_llama())
    models = [tw.text.load(path, weights=weights, cache=x) for x in (False, True, True)]
    assert len(compiles) == 2
    for llm in models[1:]:
        np.testing.assert_array_equal(llm.logits([5, 6, 7]), models[0].logits([5, 6, 7]))


def test_any_damage_gives_a_compile_and_a_new_entry(path, cache_folder, compiles, caplog):
    check(path)
    whole = largest(cache_folder).read_bytes()
    places = [0, 20, 35, 50, 300, *RNG.integers(len(whole), size=4), len(whole) - 1]
    damaged = [whole[:at] for at in places] + [whole + b"\0"]
    damaged += [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for data in damaged:
        largest(cache_folder).write_bytes(data)
        check(path)
    check(path)
    assert len(compiles) - 1 == caplog.text.count("cannot be used") == len(damaged)


def test_an_entry_under_another_name_is_not_taken(path, cache_folder):
    check(path)
    entry = largest(cache_folder).rename(path.with_name("aside"))
    check(saved(path, OTHER), OTHER)
    entry.replace(largest(cache_folder))
    check(path, OTHER)


@pytest.mark.parametrize(
    "name",
    [
        "os\nsystem",
        "builtins\neval",
        "tilework.graph.core\nconcerning",
        "tilework.graph.dims\nmath.floor",
        "tilework.cache.folder\nFolder",
        "tilework._native\nCudaContext",
        "tilework.__main__\nmain",
    ],
)
def test_an_entry_can_name_only_plain_data(name):
    with pytest.raises(pickle.UnpicklingError, match="not plain data"):
        thaw(pickle.dumps([]) + f"c{name}\n.".encode(), ())


def test_a_sound_file_with_code_in_it_is_discarded(path, cache_folder, tmp_path):
    check(path)
    (entry := largest(cache_folder)).unlink()
    code = pickle.dumps([]) + f"cos\nmkdir\n(V{tmp_path}/ran\ntR.".encode()
    Folder(cache_folder).write(bytes.fromhex(entry.stem), "", [memoryview(code)] * 2)
    check(path)
    assert not (tmp_path / "ran").exists()


PAUSES = """from tilework.cache import entry
pages = entry._huge_pages
def paused(parts):
    for page in pages(parts):
        yield page[:1000]
        if len(page) > 100_000:
            print(flush=True), sys.stdin.readline()
        yield page[1000:]
entry._huge_pages = paused
print(tw.compile(sys.argv[1], cache=True)(numpy.ones((3, 256), "f"))[1, 2])"""


@contextmanager
def writer(path):
    """A process that waits in the middle of writing the model's entry."""
    with python(PAUSES, path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == "\n"
        yield process


def kinds_in(folder):
    return sorted(file.suffix for file in folder.iterdir())


def test_a_killed_writer_leaves_nothing_that_lasts(path, cache_folder, compiles):
    with writer(path) as process:
        process.kill()
    assert kinds_in(cache_folder) == [".tilework", ".tilework-draft"]
    check(path), check(path)
    assert (len(compiles), kinds_in(cache_folder)) == (1, [".tilework"] * 2)


def test_of_two_writers_the_first_ones_file_stays(path, cache_folder, compiles):
    with writer(path) as process:
        check(path)
        assert ".tilework-draft" in kinds_in(cache_folder)
        file = largest(cache_folder).stat().st_ino
        assert float(process.communicate("\n")[0]) == pytest.approx(W[:, 2].sum(), 1e-4)
    check(path)
    assert (len(compiles), kinds_in(cache_folder)) == (1, [".tilework"] * 2)
    assert largest(cache_folder).stat().st_ino == file


def test_a_full_disk_gives_a_normal_compile(path, cache_folder, caplog):
    """The limit on a file's size fails a write midway, as a full disk does."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    resource.setrlimit(resource.RLIMIT_FSIZE, (W.nbytes // 2, limits[1]))
    try:
        model = tw.compile(path, cache=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    np.testing.assert_allclose(model(X), X @ W, atol=1e-4)
    assert "is not cached in" in caplog.text
    assert kinds_in(cache_folder) == [".tilework"]


def test_so_does_a_folder_that_cannot_be_made(path, caplog):
    check(path, cache=path / "cache")
    assert "is not cached in" in caplog.text


def test_the_entries_used_longest_ago_go_first(tmp_path, cache_folder, compiles, monkeypatch):
    monkeypatch.setenv("TILEWORK_CACHE_LIMIT", f"{W.nbytes * 5 // 2 >> 10}K")
    cache_folder.mkdir()
    (own := cache_folder / "notes.tilework").write_bytes(bytes(W.nbytes))
    models = []
    for factor in (1, 2, 1, 3, 1, 2):
        models.append(check(model_from(PRODUCT, w=W / factor), W / factor))
        for listed in Folder(cache_folder).entries():  # The clock of files is coarse.
            os.utime(listed.path, (0, listed.last_used - 1))
    assert (len(compiles), len(kinds_in(cache_folder)), own.exists()) == (4, 3, True)
    np.testing.assert_allclose(models[1](X), X @ W / 2, atol=1e-4)
    monkeypatch.setenv("TILEWORK_CACHE_LIMIT", "1K")
    check(model_from(PRODUCT, w=OTHER), OTHER)
    assert len(kinds_in(cache_folder)) == 3


def test_the_command_lists_and_clears(path, cache_folder, capsys):
    def printed(*words):
        assert cli.main(["cache", *words]) == 0
        return capsys.readouterr().out

    assert "0 entries" in printed()
    check(path)
    (own := cache_folder / "mine").touch()
    assert str(path) in printed("list", "--folder", str(cache_folder))
    assert str(path) in [row["holds"] for row in json.loads(printed("--json"))["entries"]]
    assert "Removed 2 entries" in printed("clear")
    assert list(cache_folder.iterdir()) == [own]


def test_hits_and_misses_are_logged(path, caplog):
    caplog.set_level(logging.INFO, "tilework")
    check(path), check(path)
    assert caplog.messages == [f"{x} {str(path)!r} in the cache" for x in ("did not find", "found")]


def test_faulty_settings_and_sources_get_their_usual_errors(path, tmp_path, monkeypatch):
    for place in (1, "", b"folder"):
        with pytest.raises(tw.ModelError, match="or a folder for cache"):
            tw.compile(path, cache=place)
    for source, message in (
        (tmp_path / "absent", "cannot read"),
        (b"x", "not an ONNX"),
        (1, "int"),
    ):
        with pytest.raises(tw.ModelError, match=message):
            tw.compile(source, cache=True)
    monkeypatch.setenv("TILEWORK_CACHE_LIMIT", "much")
    with pytest.raises(tw.DeviceError, match=r"TILEWORK_CACHE_LIMIT.*'much'"):
        check(path)
