"""Installs the package in a fresh environment, and uses it there, outside the checkout.

    python tools/check_install.py [wheel|sdist|git] [--python PYTHON] [--newest]

Every requirement is the lowest version that the package allows, or the newest. The wheel is built
from the sdist, so checking it also finds a file that the sdist lacks.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import requirements
from builds import ROOT, WERROR, run
from onnx.reference import ReferenceEvaluator
from requirements import lowest

NETWORK = """<ir_version: 9, opset_import: ["" : 19]>
    classifier (float[n, 3, 32, 32] image) => (float[n, 10] logits, float[4] bf16, float[4] fp8) {
        features = Conv<pads = [1, 1, 1, 1]>(image, filters)
        active = Relu(features)
        pooled = GlobalAveragePool(active)
        flat = Flatten(pooled)
        logits = MatMul(flat, weights)
        bf16 = Cast<to = 1>(bf16_weights)
        fp8 = Cast<to = 1>(fp8_weights) }"""
NARROW = [1, 2, -0.5, 3]
REPORTS = {
    "info": "opencl:0",
    "explain net.onnx": "conv2d",
    "bench net.onnx": "ms",
    "check net.onnx image.npy": "conv2d",
}  # Each command, and a word that it must print.


def install(kind: str, python: str, folder: Path, is_newest: bool) -> None:
    needed = *requirements.TO_BUILD, *requirements.TO_RUN
    pins = [str(r) if is_newest else f"{r.name}=={lowest(r)}" for r in needed]
    run(python, "-m", "venv", folder / "venv")
    pip = [str(folder / "venv/bin/python"), "-m", "pip"]
    run(*pip, "install", "--only-binary=:all:", *pins)
    print(f"Installed on {python}:", *pins, flush=True)

    # In a folder of this name and depth, a compiler cache knows the files from `make build`.
    options = ["--no-build-isolation", "--no-deps", "--config-settings=build-dir=build/host"]
    os.environ.update(
        CCACHE_BASEDIR=str(folder),
        CXX="g++",  # Or it would take the options that this Python was built with.
        CMAKE_EXECUTABLE=str(folder / "venv/bin/cmake"),
        SKBUILD_CMAKE_DEFINE=f"TILEWORK_WERROR={WERROR}",
        TMPDIR=str(folder),
    )
    source: str | Path = f"git+{ROOT.as_uri()}"
    if kind != "git":
        run(sys.executable, "-m", "build", "--sdist", "--no-isolation", "-o", folder, ROOT)
        [source] = folder.glob("*.tar.gz")
    if kind == "wheel":
        run(*pip, "wheel", *options, "--wheel-dir", folder, source)
        [source] = folder.glob("*.whl")
    run(*pip, "install", *options, source)
    run(*pip, "check")


def write_model(folder: Path) -> dict[str, object]:
    """Gives the right outputs for the image that is written beside it."""
    rng, model = np.random.default_rng(0), onnx.parser.parse_model(NETWORK)
    image = rng.random((2, 3, 32, 32), np.float32)
    initializers = {
        "filters": rng.standard_normal((16, 3, 3, 3), np.float32),
        "weights": rng.standard_normal((16, 10), np.float32),
        "bf16_weights": np.array(NARROW, ml_dtypes.bfloat16),
        "fp8_weights": np.array(NARROW, ml_dtypes.float8_e4m3fn),
    }
    for name, values in initializers.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    onnx.save(model, folder / "net.onnx")
    np.save(folder / "image.npy", image)
    [logits] = ReferenceEvaluator(model).run(["logits"], {"image": image})
    return {"logits": logits, "bf16": NARROW, "fp8": NARROW}


def assert_right(archive: Path, expected: dict[str, object]) -> None:
    with np.load(archive) as outputs:
        for name, values in expected.items():
            np.testing.assert_allclose(outputs[name], np.asarray(values), atol=1e-4)


def use(folder: Path) -> None:
    def tilework(command: str) -> str:
        print(f"tilework {command}", flush=True)
        arguments = ["venv/bin/tilework", *command.split()]
        return subprocess.check_output(arguments, cwd=folder, text=True)

    expected = write_model(folder)
    for target in ("cpu", "opencl", "gles"):
        tilework(f"run net.onnx image.npy --target {target} -o {target}.npz")
        assert_right(folder / f"{target}.npz", expected)
    for command, word in REPORTS.items():
        if word not in (printed := tilework(command)):
            sys.exit(f"{word!r} is missing from:\n{printed}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", nargs="?", default="wheel", choices=["wheel", "sdist", "git"])
    parser.add_argument("--python", default=f"python{lowest(requirements.PYTHON)}")
    parser.add_argument("--newest", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        install(options.kind, options.python, Path(folder), options.newest)
        use(Path(folder))
    print(f"The {options.kind} install gives the right results.")


if __name__ == "__main__":
    main()
