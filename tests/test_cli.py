"""The command line, but for `tune`, which is tested with OpenCL."""

import importlib.metadata
import json
import re
from pathlib import Path

import numpy as np
import onnx
import pytest

import tilework as tw
from tests.support.harness import normal
from tests.support.networks import model_from
from tilework import cli

RNG = np.random.default_rng(0)
A, B, W = normal(RNG, 2, 512), normal(RNG, 2, 512), normal(RNG, 512, 512)
HOSTILE = '"]; x [label="\\N &lt; [bold]\x1b[2J\n'


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = """g (float[n, 512] a, float[n, 512] b) => (float[n, 512] file, float[n, 512] y)
        { file = MatMul(a, w) y = Sub(file, b) }"""
    model = model_from(text, w=W)
    model.graph.node[0].name = HOSTILE
    onnx.save(model, "m.onnx")
    np.save("a.npy", A)
    np.save("x=b.npy", B)
    np.save("short.npy", A[:, :3])
    np.save("objects.npy", np.array([{}]))
    np.savez("named.npz", b=B, a=A)
    np.savez("listed.npz", A, B)
    np.savez("wrong.npz", a=A, c=B)
    Path("cut.npz").write_bytes(Path("named.npz").read_bytes()[:-40])
    Path("cut.npy").write_bytes(Path("a.npy").read_bytes()[:-40])
    Path("empty.npy").touch()


@pytest.fixture
def tilework(capsys):
    def call(line):
        assert cli.main(line.split()) == 0
        printed = capsys.readouterr().out
        assert "\x1b" not in printed
        assert printed.isascii()
        return json.loads(printed) if "--json" in line else printed

    return call


@pytest.mark.parametrize("inputs", ["a.npy x=b.npy", "b=x=b.npy a.npy", "named.npz", "listed.npz"])
def test_run(tilework, inputs):
    for target in ("/dev/null", "out", "out"):
        tilework(f"run m.onnx {inputs} -o {target}")
    with np.load("out") as outputs:
        assert list(outputs) == ["file", "y"]
        np.testing.assert_allclose(outputs["y"], A @ W - B, atol=1e-3)


def test_options_may_come_anywhere(tilework):
    tilework("run --threads 1 m.onnx --fast-math a.npy --target cpu a.npy")
    assert Path("outputs.npz").exists()


def test_bench(tilework):
    report = tilework("bench m.onnx --size n=3 --runs 4 --threads 1 --profile --json --trace t")
    assert (report["runs"], report["threads"], report["inputs"]["b"]) == (4, 1, [3, 512])
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p90_ms"]
    assert report["profile"][0]["nodes"] == [HOSTILE]
    first, second = json.loads(Path("t").read_text())["traceEvents"][:2]
    assert (first["name"], first["ph"], first["dur"]) == (HOSTILE, "X", pytest.approx(second["ts"]))
    assert re.search(
        r"GFLOP/s.*2 runs: median", tilework("bench m.onnx named.npz --runs 2 --profile"), re.S
    )


def test_explain(tilework):
    assert r"[bold]\x1b[2J\n" in tilework("explain m.onnx")
    assert tilework("explain m.onnx --precision float16 --json")[0]["precision"] == "float16"


def test_names_stay_text_in_a_drawing(tilework):
    drawing = tilework("explain m.onnx --dot")
    assert r'"matmul\n\"]; x [label=\"\\N &amp;lt; [bold]\\x1b[2J\\n"' in drawing
    without_text = re.sub(r'"(\\.|[^"\\])*"', "", drawing)
    assert (without_text.count("label="), without_text.count("->")) == (6 + 5, 5)


def test_check(tilework):
    report = tilework("check m.onnx named.npz --precision float16 --json")
    assert [row["node"] for row in report["layers"]] == [HOSTILE]
    assert 1e-5 < report["outputs"]["y"] < 1e-3
    assert "own error" in tilework("check m.onnx named.npz")


def test_info(tilework, monkeypatch):
    monkeypatch.setenv("TILEWORK_ISA", "scalar")
    report = tilework("info --json")
    assert report["version"] == tw.__version__ == importlib.metadata.version("tilework")
    assert report["cpu"]["isa"] == "scalar"
    assert report["kernels"][0] in tilework("info")


FAULTS = {
    "run absent.onnx": "cannot read 'absent.onnx'",
    "run a.npy": "not an ONNX",
    "run m.onnx a.npy": "input 'b' is missing",
    "run m.onnx a.npy absent.npy": "No such file.*absent.npy",
    "run m.onnx a.npy short.npy": "input 'b': expected shape",
    "run m.onnx a.npy a.npy a.npy": "got 3 arrays",
    "run m.onnx named.npz a=a.npy": "'a' is given twice",
    "run m.onnx wrong.npz": "unknown input 'c'",
    "run m.onnx cut.npz": "damaged",
    "run m.onnx cut.npy": "damaged",
    "run m.onnx empty.npy": "damaged",
    "run m.onnx objects.npy": "file of numbers",
    "run m.onnx m.onnx": "no .npy or .npz",
    "run m.onnx named.npz -o named.npz": "would overwrite",
    "run m.onnx named.npz -o absent/out.npz": "No such file",
    "bench m.onnx --size batch=2": "unknown dynamic dimension 'batch'",
    "bench m.onnx --target tpu": "unknown target",
    "run m.onnx named.npz -o a.npy": "would overwrite",
    "bench m.onnx --runs 1 --trace m.onnx": "would overwrite",
}


@pytest.mark.parametrize("line", FAULTS)
def test_a_fault_is_one_message(line, capsys):
    assert cli.main(line.split()) == 1
    printed = capsys.readouterr()
    assert re.fullmatch(f"tilework: .*{FAULTS[line]}.*\n", printed.err)
    assert not printed.out
