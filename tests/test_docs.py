"""Runs the examples of the README and the manual. A page's blocks share their variables."""

import re
import shlex
from pathlib import Path

import numpy as np
import onnx
import pytest

import tilework as tw
from tests.support.harness import normal
from tests.support.networks import model_from
from tilework import cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NETWORK = """g (float[batch, 3, 224, 224] image) => (float[batch, 10] logits) {
    ["/layer3/conv2/Conv"] a = Conv<strides = [8, 8]>(image, filters)
    b = GlobalAveragePool(a) c = Flatten(b) logits = Gemm<transB = 1>(c, fc_weights) }"""
LENET = {"conv1": (20, 1, 5, 5), "conv2": (50, 20, 5, 5), "ip1": (500, 800), "ip2": (10, 500)}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language):
    return [
        pytest.param(
            page,
            id=page.stem,
            marks=[getattr(pytest.mark, page.stem)] if page.stem in ("opencl", "gles") else [],
        )
        for page in PAGES
        if blocks(page, language)
    ]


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
    Path("lenet").mkdir()
    for layer, shape in LENET.items():
        np.save(f"lenet/{layer}_w.npy", normal(rng, *shape) / 30)
        np.save(f"lenet/{layer}_b.npy", normal(rng, shape[0]))
    g = tw.Graph()
    return names | {
        "tw": tw,
        "g": g,
        "y": g.input("scores", (1, 10)),
        "reader": Calibration(names["images"]),
        "int8_filters": rng.integers(-127, 128, (8, 64, 3, 3), np.int8),
        "scale_of_each_filter": np.full(8, 0.01),
        "int32_bias": np.arange(8, dtype=np.int32),
        "model_proto": onnx.load("net.onnx"),
    }


@pytest.mark.parametrize("page", pages_with("python"))
def test_python(page, given):
    if page.stem == "opencl":
        import pyopencl

        from tilework.backends.opencl.device import open_device

        given["queue"] = pyopencl.CommandQueue(open_device(0).context)
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), given)


def test_commands(given, monkeypatch):
    """But for `tune`, which takes minutes."""
    monkeypatch.setattr(cli.models, "_BENCH_SECONDS", 0)
    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [shlex.split(line)[1:] for line in lines if re.match("tilework (?!tune)", line)]
    assert len(commands) > 5
    assert not any(map(cli.main, commands))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
