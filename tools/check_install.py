"""Installs the package as a user would, and runs a model with it outside the checkout.

    python tools/check_install.py [wheel|sdist|git]

The wheel is built from the sdist, so checking it also finds a file that the sdist lacks.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from builds import ROOT, run
from onnx.reference import ReferenceEvaluator

NETWORK = """<ir_version: 8, opset_import: ["" : 17]>
    classifier (float[n, 3, 32, 32] image) => (float[n, 10] logits) {
        features = Conv<pads = [1, 1, 1, 1]>(image, filters)
        active = Relu(features)
        pooled = GlobalAveragePool(active)
        flat = Flatten(pooled)
        logits = MatMul(flat, weights) }"""


def source_for(kind: str, folder: Path) -> str | Path:
    if kind == "git":
        return f"git+{ROOT.as_uri()}"
    run(
        sys.executable, "-m", "build", *(["--sdist"] if kind == "sdist" else []), "-o", folder, ROOT
    )
    [built] = folder.glob("*.whl" if kind == "wheel" else "*.tar.gz")
    return built


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", nargs="?", default="wheel", choices=["wheel", "sdist", "git"])
    kind, rng = parser.parse_args().kind, np.random.default_rng(0)
    model, image = onnx.parser.parse_model(NETWORK), rng.random((2, 3, 32, 32), np.float32)
    for name, shape in {"filters": (16, 3, 3, 3), "weights": (16, 10)}.items():
        weights = rng.standard_normal(shape, np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    [expected] = ReferenceEvaluator(model).run(None, {"image": image})

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        run(sys.executable, "-m", "venv", folder / "venv")
        run(folder / "venv/bin/pip", "install", source_for(kind, folder))
        onnx.save(model, folder / "net.onnx")
        np.save(folder / "image.npy", image)
        for target in ("cpu", "opencl"):
            command = ["venv/bin/tilework", "run", "net.onnx", "image.npy", "--target", target]
            subprocess.run(command, cwd=folder, check=True)
            with np.load(folder / "outputs.npz") as outputs:
                np.testing.assert_allclose(outputs["logits"], np.asarray(expected), atol=1e-4)
            print(f"The {kind} install gives the right result on {target}.")


if __name__ == "__main__":
    main()
