"""A fully connected layer with bias, as a compiled model."""

from functools import partial

import numpy as np
import onnx
import pytest

import tilework as tw
from benchmarks.contest import THREADS
from benchmarks.engines import HAS_BF16, onnxruntime, openvino
from tests.support.networks import model_from

SHAPES = [(1, 4096, 4096), (8, 4096, 4096), (128, 384, 1536), (197, 768, 3072), (1024, 1024, 1024)]


def operands(shape):
    m, k, n = shape
    normal = partial(np.random.default_rng(0).standard_normal, dtype=np.float32)
    return normal((m, k)), normal((n, k)) / np.float32(k**0.5), normal(n)


def tilework(shape, fast_math=False):
    x, weights, bias = operands(shape)
    g = tw.Graph()
    g.output("y", g.fully_connected(g.input("x", x.shape), weights, bias))
    return partial(tw.compile(g, fast_math=fast_math, threads=THREADS), x)


def numpy(shape, order):
    x, weights, bias = operands(shape)
    columns = np.asarray(weights.T, order=order)

    def call():
        y = x @ columns
        y += bias
        return y

    return call


def pytorch(shape):
    import torch

    torch.set_num_threads(THREADS)
    tensors = [torch.from_numpy(array) for array in operands(shape)]
    return lambda: torch.nn.functional.linear(*tensors).numpy()


@pytest.fixture
def as_onnx(shape, tmp_path):
    """The file and its feed. Its weights are constants, which the peers pack once, as we do."""
    (x, w, bias), path = operands(shape), tmp_path / "layer.onnx"
    signature = f"(float{list(x.shape)} x) => (float[{len(x)}, {len(w)}] y)"
    onnx.save(model_from(f"g {signature} {{ y = Gemm<transB = 1>(x, w, b) }}", w=w, b=bias), path)
    return path, {"x": x}


def reference(shape):
    x, weights, bias = (array.astype(np.float64) for array in operands(shape))
    return {"flops": 2 * np.prod(shape), "expected": x @ weights.T + bias}


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_fp32(contest, shape, as_onnx):
    peers = {
        "ONNX Runtime": partial(onnxruntime, *as_onnx),
        "OpenVINO": partial(openvino, *as_onnx),
        "NumPy": partial(numpy, shape, "F"),
        "NumPy, weights (K, N)": partial(numpy, shape, "C"),
        "PyTorch": partial(pytorch, shape),
    }
    ours, against = partial(tilework, shape), {"the fastest peer": peers}
    contest("Fully connected", str(shape), ours, against, tolerance=1e-5, **reference(shape))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_fast_math(contest, shape, as_onnx):
    peers = {"our FP32": {"Tilework FP32": partial(tilework, shape)}}
    if HAS_BF16:
        peers["OpenVINO in BF16"] = {"OpenVINO BF16": partial(openvino, *as_onnx, "bf16")}
    contest(
        "Fully connected with fast math",
        str(shape),
        partial(tilework, shape, fast_math=True),
        peers,
        tolerance=5e-3,
        microkernel="bf16",
        **reference(shape),
    )
