"""`tilework tune`, and the file that it keeps."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

from tests.support.harness import matrix_rows, model_of
from tilework import cli
from tilework.backends.opencl import choice, tuner
from tilework.backends.opencl import tuning_file as store
from tilework.backends.opencl.configs import Reshaped, ReshapedOnlyRhs, Wgmma
from tilework.backends.opencl.cost import costs_for
from tilework.backends.opencl.gemm import Method
from tilework.backends.opencl.problem import Problem
from tilework.backends.opencl.stream import Stream
from tilework.backends.opencl.trial import Trial
from tilework.graph.dtypes import BFLOAT16, FLOAT16, FLOAT32

pytestmark = pytest.mark.opencl

PROBLEM = Problem(1, 12, 32, 24, FLOAT32, FLOAT32)
UNUSUAL = Method(ReshapedOnlyRhs(m0=3, n0=2, k0=2, h0=7), FLOAT32)
VERSION_1 = Path(__file__).with_name("tuning_v1.json")


def kernel_for(rows):
    x, w = np.ones((rows, 24), np.float32), np.ones((24, 32))
    model = model_of(lambda g, x: x @ w, x)
    np.testing.assert_array_equal(model(x), x @ w)
    return matrix_rows(model)[0].kernel


@pytest.fixture
def onnx_file(tmp_path):
    text = """<ir_version: 8, opset_import: ["": 17]>
        g (float[batch, 24] x) => (float[batch, 32] y) { y = MatMul(x, w) }"""
    model = onnx.parser.parse_model(text)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((24, 32), "f4"), "w"))
    onnx.save(model, tmp_path / "model.onnx")
    return str(tmp_path / "model.onnx")


@pytest.fixture
def made_up_times(monkeypatch):
    """The search alone, on a bowl whose bottom no default is near."""

    def seconds(_, method):
        settings = method.config.settings()
        wanted = {"m0": 3, "group_m": 2, "group_n": 2, "h0": 4}
        return 1 + sum(abs(settings[n] - v) / v if n in settings else 99 for n, v in wanted.items())

    monkeypatch.setattr(choice, "costs_for", lambda _, units, *__: costs_for("cpu", units))
    monkeypatch.setattr(Trial, "seconds", seconds)
    monkeypatch.setattr(Trial, "is_right", lambda *_: True)


def test_a_tuned_model_uses_the_winner(device, tuning_file, onnx_file, monkeypatch, capsys):
    monkeypatch.setattr(tuner, "_GROUP_SIDES", (1, 4))  # Each is a program to build.
    assert cli.main(["tune", onnx_file, "--size", "batch=12", "--mode", "rapid"]) == 0
    [(problem, method)] = store.load()[device.identity].items()
    assert problem == PROBLEM
    assert kernel_for(12) == f"gemm {method}"
    assert f"Saved to {tuning_file}" in capsys.readouterr().out
    assert list(tuning_file.parent.iterdir()) == [tuning_file]


def test_each_mode_searches_further(device, made_up_times):
    tried = {mode: [] for mode in ("rapid", "normal", "exhaustive")}
    results = [tuner.tune(Stream(device), PROBLEM, m, tried[m].append) for m in tried]
    assert len(tried["rapid"]) < len(tried["normal"]) < len(tried["exhaustive"])
    assert results[0].default_seconds > results[0].seconds > results[1].seconds
    assert results[1].seconds == results[2].seconds == 1


def test_a_winner_that_is_wrong_at_the_next_size_is_dropped(device, made_up_times, monkeypatch):
    def is_right(trial, method):
        return trial._problem.rows == PROBLEM.rows or method.config.settings().get("m0") != 3

    monkeypatch.setattr(Trial, "is_right", is_right)
    assert tuner.tune(Stream(device), PROBLEM, "normal", str).method.config.m0 != 3


def test_a_trial_finds_a_wrong_result(device, monkeypatch):
    trial, defines = Trial(Stream(device), PROBLEM), ReshapedOnlyRhs.defines
    assert trial.is_right(UNUSUAL)
    monkeypatch.setattr(ReshapedOnlyRhs, "defines", lambda c: {**defines(c), "TRANSPOSE_RHS": 1})
    assert not trial.is_right(UNUSUAL)


def test_a_tuning_serves_near_sizes_on_its_own_device(device):
    store.save("another device", {PROBLEM: UNUSUAL})
    assert kernel_for(12) != f"gemm {UNUSUAL}"
    store.save(device.identity, {PROBLEM: UNUSUAL})
    assert kernel_for(12) == kernel_for(15) == f"gemm {UNUSUAL}" != kernel_for(24)
    assert list(store.load()) == ["another device", device.identity]


def test_version_1_opens_whole(tuning_file):
    tuning_file.parent.mkdir()
    shutil.copy(VERSION_1, tuning_file)
    reshaped = Reshaped(4, 8, 2, 2, 16, 4, True, False, 2, False, True)
    expected = {
        "A GPU, driver 1.0": {
            Problem(1, 49, 512, 512, BFLOAT16, BFLOAT16, 9): Method(Wgmma(64, 128, 4), BFLOAT16, 3)
        },
        "A CPU, driver 2.0": {
            Problem(2, 100, 200, 300, FLOAT16, FLOAT16, 0, False): Method(reshaped, FLOAT16)
        },
    }
    assert store.load() == expected
    store.save("A third", {PROBLEM: UNUSUAL})
    assert store.load() == expected | {"A third": {PROBLEM: UNUSUAL}}


def test_every_entry_that_the_first_release_wrote_is_kept_and_used(device, tuning_file):
    """The CPU's entries are from its `tilework tune`, and the GPU's from its `save`."""
    text = VERSION_1.with_name("tuning_v1_every_kernel.json").read_text()
    text = text.replace("pthread-haswell-AMD EPYC, driver 3.1+debian", device.identity)
    tuning_file.parent.mkdir()
    tuning_file.write_text(text)
    store.save("A third", {PROBLEM: UNUSUAL})
    written, loaded = json.loads(text)["devices"], store.load()
    assert list(map(len, written.values())) == [8, 5]
    for name, entries in written.items():
        for entry, (problem, method) in zip(entries, loaded[name].items(), strict=True):
            assert {key: getattr(problem, key) for key in entry["problem"]} == entry["problem"]
            assert (method.config.name, method.splits) == (entry["kernel"], entry["splits"])
            assert entry["config"].items() <= method.config.settings().items()
    for problem, method in loaded[device.identity].items():
        assert choice.Chooser(device).best(problem).method == method


DAMAGE = {
    "cut short": VERSION_1.read_bytes()[:200],
    "not text": b"\xff\xfe\x00\x01\x80",
    "another shape": b"[]",
    "a later version": json.dumps({"version": 99, "devices": {}}).encode(),
    "an illegal setting": VERSION_1.read_bytes().replace(b'"n0": 8', b'"n0": "8; evil"'),
}


@pytest.mark.parametrize("content", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_file_gives_the_defaults_and_is_never_lost(tuning_file, content):
    default = kernel_for(12)
    tuning_file.parent.mkdir()
    tuning_file.write_bytes(content)
    with pytest.warns(RuntimeWarning, match="tuning file .* the defaults apply"):
        assert kernel_for(12) == default
    with pytest.warns(RuntimeWarning, match="kept as"):
        store.save("a device", {PROBLEM: UNUSUAL})
    assert [path.read_bytes() for path in tuning_file.parent.glob("*.unused")] == [content]
    assert store.load() == {"a device": {PROBLEM: UNUSUAL}}


def test_a_failed_save_leaves_the_old_file(tuning_file, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    store.save("a device", {PROBLEM: UNUSUAL})
    before = tuning_file.read_bytes()
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(store.DeviceError, match="No space left"):
        store.save("another device", {PROBLEM: UNUSUAL})
    assert [path.read_bytes() for path in tuning_file.parent.iterdir()] == [before]


def test_errors_are_one_line(onnx_file, capsys):
    for arguments, message in [
        ([onnx_file], "--size batch=N"),
        ([onnx_file, "--size", "rows=3"], "unknown dynamic dimension 'rows'"),
        (["absent.onnx"], "absent.onnx"),
        (["--target", "cpu"], "expected an OpenCL target"),
        (["--gemm", "99999x99999x99999"], "at most 2^30 elements"),
    ]:
        assert cli.main(["tune", *arguments]) == 1
        [line] = capsys.readouterr().err.strip().splitlines()
        assert message in line
