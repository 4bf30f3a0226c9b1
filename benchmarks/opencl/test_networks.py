"""ResNet-50 from host array to host array. One model, with a dynamic batch, serves both sizes."""

import copy
import functools

import numpy as np
import pytest

import tilework as tw
from benchmarks.opencl.engine import Engine
from tests.support import networks

FLOPS_OF_AN_IMAGE = 8.18e9


@pytest.fixture(scope="module")
def network(torch):
    return networks.random_resnet50()


@pytest.fixture(scope="module")
def compiled(network, tmp_path_factory):
    path = networks.export(network, tmp_path_factory.mktemp("onnx") / "resnet50.onnx")
    return functools.cache(lambda fast: tw.compile(path, target="opencl", fast_math=fast))


def pytorch(torch, network, images, dtype, layout):
    """Gives it eager, and under a CUDA graph, each with two ways to upload."""
    network = copy.deepcopy(network).to("cuda", dtype, memory_format=layout).requires_grad_(False)
    host = torch.from_numpy(images)
    uploaded, pinned = host.cuda(), host.pin_memory()

    @torch.inference_mode()
    def forward():
        return network(uploaded.to(dtype, memory_format=layout)).logits.float()

    def through_pinned():
        pinned.copy_(host)
        uploaded.copy_(pinned, non_blocking=True)

    def engine(upload, compute):
        def call():
            upload()
            return compute().cpu().numpy()

        return Engine(call)

    def replay():
        graph.replay()
        return logits

    forward()  # cuDNN searches now.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        logits = forward()
    uploads = {"direct": lambda: uploaded.copy_(host), "pinned": through_pinned}
    return [{n: engine(up, compute) for n, up in uploads.items()} for compute in (forward, replay)]


@pytest.mark.parametrize("batch", [1, 32])
@pytest.mark.parametrize("fast_math", [False, True], ids=["fp32", "fast-math"])
def test_resnet50(race, torch, network, compiled, fast_math, batch):
    images = np.random.default_rng(0).standard_normal((batch, 3, 224, 224), np.float32)
    model, dtype = compiled(fast_math), torch.float16 if fast_math else torch.float32
    assert {row.target for row in model.explain()} == {"opencl"}
    eager, graphs = {}, {}
    for name, layout in {"NCHW": torch.contiguous_format, "NHWC": torch.channels_last}.items():
        engines = pytorch(torch, network, images, dtype, layout)
        for group, by_upload in zip((eager, graphs), engines, strict=True):
            group.update({f"{name}, {upload}": engine for upload, engine in by_upload.items()})
    with torch.inference_mode():
        exact = copy.deepcopy(network).to("cuda", torch.float64)
        expected = exact(torch.from_numpy(images).to("cuda", torch.float64)).logits.cpu().numpy()
    race(
        "ResNet-50",
        f"{'fast math' if fast_math else 'FP32'}, batch {batch}",
        Engine(functools.partial(model, images)),
        {"PyTorch eager": eager, "PyTorch under CUDA graphs": graphs},
        flops=batch * FLOPS_OF_AN_IMAGE,
        expected=expected,
        tolerance=5e-2 if fast_math else 1e-4,
    )
