"""Two-way recurrent layers of 256 units over 128 steps."""

from functools import partial

import numpy as np
import onnx
import pytest

from benchmarks.engines import onnxruntime, openvino, tilework
from tests.support.networks import model_from
from tests.support.recurrent import GATES, operands, reference

STEPS, UNITS = 128, 256


@pytest.mark.parametrize("batch", [1, 32])
@pytest.mark.parametrize("cell", GATES)
def test_two_way(contest, cell, batch, tmp_path):
    x, arrays = operands(np.random.default_rng(0), cell, (STEPS, batch, UNITS), UNITS, 2, ["bias"])
    text = f"""g (float{list(x.shape)} x) => (float[{STEPS}, 2, {batch}, {UNITS}] y) {{
        y = {cell.upper()}<hidden_size = {UNITS}, direction = "bidirectional">(
            x, {", ".join(arrays)}) }}"""
    path, feed = tmp_path / "layer.onnx", {"x": x}
    onnx.save(model_from(text, **arrays), path)
    contest(
        "Recurrent layers",
        f"{cell}, batch {batch}",
        partial(tilework, path, feed),
        {
            "ONNX Runtime": {"ONNX Runtime": partial(onnxruntime, path, feed)},
            "OpenVINO": {"OpenVINO": partial(openvino, path, feed)},
        },
        flops=2 * STEPS * batch * 2 * GATES[cell] * UNITS * 2 * UNITS,
        expected=reference(cell, x, arrays, "bidirectional")[0],
        tolerance=1e-5,
    )
