"""The command line, but for `tune`, which is tested with OpenCL."""

import importlib.metadata
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper

import tilework as tw
from tests.support.harness import normal
from tests.support.networks import model_from
from tilework import cli

RNG = np.random.default_rng(0)
A, B, W = normal(RNG, 2, 512), normal(RNG, 2, 512), normal(RNG, 512, 512)
HOSTILE = '"]; x [label="\\N &lt; [bold]\x1b[2J\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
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


def save_copier(inputs, outputs):
    """A model that copies each input to an output."""
    nodes = [helper.make_node("Identity", [x], [y]) for x, y in zip(inputs, outputs, strict=True)]
    ends = (
        [helper.make_tensor_value_info(name, onnx.TensorProto.INT64, []) for name in names]
        for names in (inputs, outputs)
    )
    onnx.save(helper.make_model(helper.make_graph(nodes, "g", *ends)), "copier.onnx")


def written():
    with np.load("outputs.npz") as outputs:
        return {name: outputs[name].item() for name in outputs}


@pytest.mark.parametrize(
    ("inputs", "files"),
    [
        ("ids types mask", {"ids.npy": 0, "mask.npy": 2, "types.npy": 1}),
        ("ids types mask", {"other.npy": 1, "sub/mask.npy": 2, "sub/IDs.npy": 0}),
        ("ids types mask", {"mask.npz": 2, "ids.npz": 0, "types.npz": 1}),
        ("ids types mask", {"ids.npy": 1, "mask.npy": 2, "ids=sub/types.npy": 0}),
        ("in:0 /net/in.1 x", {"x.npy": 2, "_net_in.1.npy": 1, "in_0.npy": 0}),
        ("x X arr_0", {"X.npy": 1, "other.npy": 0, "arr_0.npy": 2}),
        ("x y z", {"x_left.npy": 0, "x_right.npy": 1, "x_top.npy": 2}),
    ],
)
def test_a_file_named_as_an_input_goes_to_it(tilework, inputs, files):
    save_copier(inputs.split(), "pqr")
    Path("sub").mkdir()
    for argument, value in files.items():
        (np.savez if argument.endswith("z") else np.save)(argument.split("=")[-1], value)
    tilework(f"run copier.onnx {' '.join(files)}")
    assert written() == {"p": 0, "q": 1, "r": 2}


@pytest.mark.parametrize("files", ["mask ids", "test_attention_mask test_input_ids", "mask other"])
def test_a_file_named_like_another_input_is_refused(files, capsys):
    save_copier(["input_ids", "attention_mask"], "pq")
    paths = [f"{stem}.npy" for stem in files.split()]
    for path in paths:
        np.save(path, 0)
    assert cli.main(["run", "copier.onnx", *paths]) == 1
    assert "is input 'input_ids', but it is named like 'attention_mask'" in capsys.readouterr().err
    assert cli.main(["run", "copier.onnx", *paths[::-1]]) == 0


@pytest.mark.parametrize("gain", ["gain.npy", "gain=three.npy"])
def test_an_input_with_a_default_is_fed_only_by_name(tilework, gain):
    text = "g (float[n, 512] x, float gain) => (float[n, 512] y) { y = Mul(x, gain) }"
    onnx.save(model_from(text, gain=np.float32(0.5)), "gain.onnx")
    for name in ("gain.npy", "three.npy"):
        np.save(name, np.float32(3))
    for files, factor in ((f"{gain} a.npy", 3), ("a.npy", 0.5)):
        tilework(f"run gain.onnx {files}")
        with np.load("outputs.npz") as outputs:
            np.testing.assert_array_equal(outputs["y"], A * factor)
    assert "gain" in tilework(f"bench gain.onnx a.npy {gain} --runs 1 --json")["inputs"]
    assert tilework(f"check gain.onnx a.npy {gain} --json")["outputs"] == {"y": 0}
    assert cli.main(["run", "gain.onnx", "a.npy", "three.npy"]) == 1


def test_outputs_get_plain_distinct_names(capsys):
    plain = ["a_b", "output:0", "present.0.key", "größe", "y", "Y"]
    others = ["../../up", "/abs", "a/b", "a\\b", "a\0b", "a\0c", "..", ".", "-f", "y.npy", HOSTILE]
    others += ["n" * 70_000, "n" * 70_001, "€" * 300]
    names = others + plain
    save_copier(names, [f"{i}" for i in range(len(names))])
    Path("copier.onnx").rename("second.onnx")
    save_copier([f"x{i}" for i in range(len(names))], names)
    np.savez("numbers.npz", *range(len(names)))
    assert cli.main(["run", "copier.onnx", "numbers.npz"]) == 0
    assert (message := capsys.readouterr().err)[:-1].isprintable()
    assert len(message) < 4000

    assert list(written().values()) == list(range(len(names)))
    assert list(written())[len(others) :] == plain
    with zipfile.ZipFile("outputs.npz") as archive:
        archive.extractall("unpacked")
        assert sorted(archive.namelist()) == sorted(p.name for p in Path("unpacked").iterdir())
        assert not any(re.search(r"^[.-]|\.\.|[\\\x00-\x1f]", name) for name in archive.namelist())

    Path("outputs.npz").rename("first.npz")
    assert cli.main(["run", "second.onnx", "first.npz"]) == 0
    assert written() == {f"{i}": i for i in range(len(names))}


def test_only_an_earlier_result_is_replaced(tilework):
    run, bench = "run m.onnx named.npz -o ", "bench m.onnx --runs 1 --trace "
    Path("empty").touch()
    for line in (run + "result.npz", bench + "trace.json", run + "empty") * 2:
        tilework(line)
    np.savez("expected.npz", y=B)
    Path("settings.json").write_text('{"traceEvents": []}')
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for name in ("expected.npz", "listed.npz", "settings.json", "m.onnx", "trace.json"):
        assert cli.main((run + name).split()) == 1
    for name in ("settings.json", "m.onnx", "result.npz"):
        assert cli.main((bench + name).split()) == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_input_is_not_replaced_even_if_it_is_a_result(tilework, capsys):
    save_copier(["x"], ["y"])
    np.save("x.npy", 3)
    tilework("run copier.onnx x.npy")
    assert cli.main(["run", "copier.onnx", "x=outputs.npz"]) == 1
    assert "would overwrite" in capsys.readouterr().err


def test_an_unforeseen_fault_is_one_message_too(monkeypatch, capsys):
    monkeypatch.setattr(cli.models, "compile", lambda *_, **__: {}[HOSTILE])
    assert cli.main(["explain", "m.onnx"]) == 1
    assert re.fullmatch("tilework: unexpected KeyError: .*\n", capsys.readouterr().err)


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
    "run m.onnx named.npz -o absent/out.npz": "there is no folder 'absent'",
    "bench m.onnx --size batch=2": "unknown dynamic dimension 'batch'",
    "bench m.onnx --target tpu": "unknown target",
    "run m.onnx named.npz -o out.npy": r"name of a \.npz archive",
    "bench m.onnx --runs 1 --trace m.onnx": "would overwrite",
}


@pytest.mark.parametrize("line", FAULTS)
def test_a_fault_is_one_message(line, capsys):
    assert cli.main(line.split()) == 1
    printed = capsys.readouterr()
    assert re.fullmatch(f"tilework: .*{FAULTS[line]}.*\n", printed.err)
    assert not printed.out
