"""Random networks on a batch of images."""

import numpy as np

import tilework as tw
from tests.support.harness import normal


def conv(g, rng, x, outputs, size=1, **options):
    depth = x.shape[1] // options.get("groups", 1)
    filters = normal(rng, outputs, depth, size, size) / np.float32(size * depth**0.5)
    return g.conv2d(x, filters, normal(rng, outputs), padding=size // 2, **options)


def random_graph(rng, count):
    """Every tensor has the image's size, so any may meet."""
    g = tw.Graph()
    tensors = [conv(g, rng, g.input("x", ("batch", 5, 6, "width")), 32)]

    def pick(options=tensors):
        return options[-1 - min(rng.geometric(0.4) - 1, len(options) - 1)]

    def rejoined(x):
        halves = g.split(x, 2, axis=1) if x.shape[1] % 2 == 0 else [x]
        return g.concat([*halves, conv(g, rng, halves[-1], 16, 3)], axis=1)

    layers = [
        lambda x: g.relu(conv(g, rng, x, rng.choice([3, 16, 24]), rng.choice([1, 3]))),
        lambda x: conv(g, rng, x, x.shape[1], 3, groups=x.shape[1]),
        lambda x: conv(g, rng, x, x.shape[1]) + x,
        lambda x: g.max_pool2d(x, 3, stride=1, padding=1),
        lambda x: g.activation(x, "logistic") * g.mean(x, (2, 3), keepdims=True),
        lambda x: x - g.mean(x, 0, keepdims=True),
        lambda x: g.softmax(x, axis=1),
        lambda x: g.concat([x, pick()], axis=1),
        lambda x: g.concat(tensors[: rng.integers(1, 4)], axis=1),
        lambda x: g.concat([pick(), conv(g, rng, x, 16)], axis=1),
        lambda x: g.resize(g.resize(x, scale=2, mode="linear"), size=x.shape[2:]),
        lambda x: x[::-1] + x,
        lambda x: g.max_pool2d(g.pad(x, [(0, 0), (0, 0), (1, 1), (0, 2)]), 3, stride=1),
        rejoined,
    ]
    for _ in range(count):
        tensors.append(layers[rng.integers(len(layers))](pick()))
    g.output("y", conv(g, rng, g.concat([tensors[-1], pick()], axis=1), 4))
    g.output("any", tensors[rng.integers(len(tensors))])
    return g
