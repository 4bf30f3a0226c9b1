"""A whole network with every kind of layer, small enough to run under emulation."""

import numpy as np

import tilework as tw
from tests.support import reference
from tests.support.harness import normal


def small_network():
    """The graph, an input, and the logits in float64."""
    rng, g = np.random.default_rng(0), tw.Graph()
    image = normal(rng, 2, 3, 31, 29)

    def conv(x, outputs, size, stride=1, groups=1, shortcut=(0, 0)):
        tensor, array = x
        w = normal(rng, outputs, array.shape[1] // groups, size, size)
        w *= (2 / w[0].size) ** 0.5
        mean, var = rng.uniform(0.1, 0.2, outputs), rng.uniform(0.8, 1.2, outputs)
        geometry = ((stride, stride), ((size // 2,) * 2,) * 2, (1, 1), groups)
        tensor = g.batch_norm(g.conv2d(tensor, w, None, *geometry), mean=mean, var=var, eps=0)
        array = (reference.conv(array, w, *geometry) - mean[:, None, None]) / var[
            :, None, None
        ] ** 0.5
        return g.relu(tensor + shortcut[0]), np.maximum(array + shortcut[1], 0)

    x = conv((g.input("image", ("batch", 3, "height", "width")), image), 32, 5, stride=2)
    x = g.max_pool2d(x[0], 3, 2, 1), reference.pool(x[1], "max", (3, 3), (2, 2), ((1, 1), (1, 1)))
    x = conv(conv(conv(x, 32, 1), 32, 3), 32, 1, shortcut=x)
    x = conv(conv(conv(x, 64, 1), 64, 3, stride=2, groups=64), 32, 3, groups=8)
    w = normal(rng, 50, 32)
    g.output("logits", g.fully_connected(g.global_avg_pool(x[0]), w))
    return g, image, x[1].mean((2, 3)) @ w.T
