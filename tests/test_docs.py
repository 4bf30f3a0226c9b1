"""Runs the examples of the README and the manual. A page's blocks share their variables."""

import io
import json
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

import tilework as tw
from tests.support.harness import normal
from tests.support.language_models import tiny_llama, write_gguf
from tests.support.networks import model_from
from tests.support.packages import PAGE_OF_TEXT
from tilework import cli

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
NETWORK = """g (float[batch, 3, 224, 224] image) => (float[batch, 10] logits) {
    ["/layer3/conv2/Conv"] a = Conv<strides = [8, 8]>(image, filters)
    b = GlobalAveragePool(a) c = Flatten(b) logits = Gemm<transB = 1>(c, fc_weights) }"""
LENET = {"conv1": (20, 1, 5, 5), "conv2": (50, 20, 5, 5), "ip1": (500, 800), "ip2": (10, 500)}


def fences(page):
    """Each fenced block as (language, text), also in a list item."""
    found = re.findall(r"^ *(```+|~~~+)(.*?)\n(.*?)^ *\1", page.read_text("utf-8"), re.M | re.S)
    return [(language, textwrap.dedent(text)) for _, language, text in found]


def blocks(page, language):
    return [text for tag, text in fences(page) if tag == language]


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    each = (shlex.split(part, comments=True) for line in lines for part in line.split("&&"))
    return [words for words in each if words]


def needs(text):
    """The marks of the devices and the real networks that an example uses."""
    code = re.sub("#.*", "", text).replace("tilework tune", "opencl")
    code = code.replace("rapidocr", "networks")
    return [getattr(pytest.mark, need) for need in ("opencl", "gles", "networks") if need in code]


PYTHON_PAGES = [
    pytest.param(page, id=page.stem, marks=needs(code))
    for page in PAGES
    if (code := "".join(blocks(page, "python")))
]
COMMANDS = sorted({shlex.join(words) for page in PAGES for words in commands(page)})


class Calibration:
    def __init__(self, images):
        self.feeds = iter([{"image": images}])

    def get_next(self):
        return next(self.feeds, None)


@pytest.fixture
def given(tmp_path, monkeypatch):
    """The files and variables that the examples take for granted."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    shapes = {"images": (2, 3, 224, 224), "filters": (8, 3, 3, 3), "bias": (8,), "features": (2, 8)}
    shapes |= {"fc_weights": (10, 8), "fc_bias": (10,), "digits": (2, 1, 28, 28)}
    shapes |= {"a": (5, 6), "b": (6, 8), "c": (5, 8)}
    names = {name: normal(rng, *shape) for name, shape in shapes.items()}
    weights = {name: names[name] for name in ("filters", "fc_weights")}
    onnx.save(model_from(NETWORK, **weights), "net.onnx")
    np.save("images.npy", names["images"])
    write_gguf("model.gguf", *tiny_llama(context=256))
    Path("lenet").mkdir()
    for layer, shape in LENET.items():
        np.save(f"lenet/{layer}_w.npy", normal(rng, *shape) / 30)
        np.save(f"lenet/{layer}_b.npy", normal(rng, shape[0]))
    g = tw.Graph()
    return names | {
        "tw": tw,
        "module": torch.nn.Conv2d(3, 4, 3, 8),
        "g": g,
        "y": g.input("scores", (1, 10)),
        "reader": Calibration(names["images"]),
        "int8_filters": rng.integers(-127, 128, (8, 64, 3, 3), np.int8),
        "scale_of_each_filter": np.full(8, 0.01),
        "int32_bias": np.arange(8, dtype=np.int32),
        "model_proto": onnx.load("net.onnx"),
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_no_example_escapes_the_tests(page):
    """Code is fenced and names a language that is tested here. Drawings are `text`."""
    assert {language for language, _ in fences(page)} <= {"python", "sh", "json", "mermaid", "text"}
    prose = re.sub(r"^ *```(python|sh)\n.*?```", "", page.read_text("utf-8"), flags=re.M | re.S)
    starts = r"\$ |>>> |tilework [a-z]|import \w+$|from \S+ import|(\S+ = )?(tw|g|model)\.\w+\("
    assert not re.search(f"^ *({starts})", prose, re.M)


@pytest.mark.parametrize("page", PYTHON_PAGES)
def test_python(page, given):
    if "install()" in (code := "".join(blocks(page, "python"))):
        # It would take ONNX Runtime from the tests that compare with it.
        shutil.copy(PAGE_OF_TEXT, "page.png")
        subprocess.run([sys.executable, "-c", code], check=True)
        return
    if "queue" in "".join(blocks(page, "python")):
        import pyopencl

        from tilework.backends.opencl.device import open_device

        given["queue"] = pyopencl.CommandQueue(open_device(0).context)
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), given)


@pytest.mark.parametrize("line", [pytest.param(line, marks=needs(line)) for line in COMMANDS])
def test_command(line, given, monkeypatch):
    """Those that install, build or measure for minutes must at least name something that exists."""
    match shlex.split(line):
        case ["tilework", "tune", *arguments]:
            # The search runs, but on made-up times: the real ones take a CPU hours.
            trial = "tilework.backends.opencl.trial.Trial"
            monkeypatch.setattr(f"{trial}.seconds", lambda *_: 1.0)
            monkeypatch.setattr(f"{trial}.is_right", lambda *_: True)
            assert cli.main(["tune", *arguments]) == 0
        case ["tilework", *arguments]:
            monkeypatch.setattr(cli.models, "_BENCH_SECONDS", 0)
            monkeypatch.setattr(sys, "stdin", io.StringIO("Hello\n"))
            assert cli.main(arguments) == 0
        case ["make", target, *_]:
            assert re.search(f"^{target}:", (ROOT / "Makefile").read_text("utf-8"), re.M)
        case ["python", script, *_]:
            assert (ROOT / script).is_file()
        case words:
            assert words == ["pip", "install", "."], "teach this test to run the command"


@pytest.mark.opencl
def test_the_json_examples_are_tuning_files(tuning_file):
    from tilework.backends.opencl.tuning_file import load

    [example] = [text for page in PAGES for text in blocks(page, "json")]
    tuning_file.parent.mkdir()
    tuning_file.write_text(example)
    written = json.loads(example)["devices"]
    assert {name: len(found) for name, found in load().items()} == {
        name: len(entries) for name, entries in written.items()
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
