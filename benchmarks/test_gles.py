"""OpenGL ES: paired loads of FP16 weights against single ones."""

from functools import partial

import numpy as np
import pytest

import tilework as tw
from tilework import backends

pytestmark = pytest.mark.skipif("gles" in backends.devices()[1], reason="no OpenGL ES driver")


def bottlenecks(shape, repeats, paired=True, target="gles"):
    """From `depth` channels to `outputs` and back, many times, so that copies count for little."""
    from tilework.backends.gles import convolution

    if not paired:
        convolution.pairs_weights = lambda depth: False
    batch, depth, outputs, size = shape
    rng, g = np.random.default_rng(0), tw.Graph()
    x = rng.standard_normal((batch, depth, size, size)).astype(np.float16)
    w = np.linalg.qr(rng.standard_normal(sorted([depth, outputs])[::-1]))[0]
    w = (w if outputs > depth else w.T).astype(np.float16)
    y = g.input("x", x.shape, x.dtype)
    for _ in range(repeats):
        y = g.conv2d(g.conv2d(y, w[..., None, None]), w.T[..., None, None])
    g.output("y", y)
    return partial(tw.compile(g, target=target), x)


@pytest.mark.parametrize(
    "layer", [(64, 256, 56), (512, 128, 28), (1024, 256, 14), (2048, 512, 7)], ids=str
)
def test_paired_loads(contest, layer):
    device = backends.devices()[0]["gles:0"]
    batch, repeats = (1, 1) if "llvmpipe" in device else (8, 50)
    ours = partial(bottlenecks, (batch, *layer), repeats)
    contest(
        f"FP16 1x1 on {device}",
        f"{layer}, batch {batch}",
        ours,
        {"single loads": {"single": partial(ours, paired=False)}},
        flops=4 * repeats * batch * np.prod(layer) * layer[-1],
        expected=ours(target="cpu")(),
        tolerance=1e-3 * repeats**0.5,
        microkernel=None,
    )
