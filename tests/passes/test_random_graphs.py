"""Random graphs against float64: fusion, layouts, views and the reuse of memory, all at once."""

import math

import numpy as np
import pytest
from hypothesis import given

import tilework as tw
from tests.support import reference
from tests.support.harness import normal, seeds


class Grower:
    """Grows a graph, and beside each tensor the array that it should hold."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.g = tw.Graph()
        self.x = normal(self.rng, self.rng.integers(1, 4), self.pick([1, 3, 8, 17]), 6, 5)
        dynamic = self.pick([True, False])
        x = self.g.input("x", ("n", self.x.shape[1], "h", 5) if dynamic else self.x.shape)
        self.made = [(x, reference.wide(self.x))]

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def grow(self):
        t, a = self.pick(self.made[-2:] * 3 + self.made)
        moves = [self.activate, self.combine, self.combine, self.scale]
        if a.ndim:
            moves += [self.transpose, self.reshape, self.reduce, self.join]
        if a.ndim and isinstance(t.shape[-1], int):
            moves += [self.project]
        if a.ndim == 4 and isinstance(t.shape[1], int):
            moves += [self.convolve] * 4 + [self.normalise, self.pool]
        if a.size < 20000:
            self.made.append(self.pick(moves)(t, a))

    def activate(self, t, a):
        name = self.pick(["relu", "tanh", "gelu", "identity"])
        return self.g.activation(t, name), reference.ACTIVATIONS[name](a)

    def combine(self, t, a):
        fitting = [
            (u, b)
            for u, b in self.made
            if all(
                p == q or 1 in (p, q) for p, q in zip(t.shape[::-1], u.shape[::-1], strict=False)
            )
        ]
        u, b = self.pick(fitting)
        return self.pick(
            [
                (t + u, a + b),
                (u - t, b - a),
                (t - u, a - b),
                (self.g.maximum(t, u), np.maximum(a, b)),
            ]
        )

    def scale(self, t, a):
        shape = [n if isinstance(n, int) and self.rng.random() < 0.3 else 1 for n in t.shape]
        c = self.rng.uniform(0.7, 1.4, shape[self.rng.integers(2) :]).astype(np.float32)
        return self.pick(
            [(t * c, a * c), (c + t, a + c), (t / c, a / c), (c - t, c - a), (t - c, a - c)]
        )

    def transpose(self, t, a):
        perm = self.rng.permutation(a.ndim)
        return self.g.transpose(t, perm), a.transpose(perm)

    def reshape(self, t, a):
        i = self.rng.integers(a.ndim)
        if self.pick([True, False]) and a.ndim > 1:
            return tuple(
                reshape(v, (*v.shape[:i], -1, *v.shape[i + 2 :]))
                for reshape, v in ((self.g.reshape, t), (np.reshape, a))
            )
        factor = math.gcd(t.shape[i], 6) if isinstance(t.shape[i], int) else 1
        return tuple(
            reshape(v, (*v.shape[:i], factor, -1, *v.shape[i + 1 :]))
            for reshape, v in ((self.g.reshape, t), (np.reshape, a))
        )

    def reduce(self, t, a):
        axes = tuple(self.rng.permutation(a.ndim)[: self.rng.integers(1, 3)])
        if self.pick([True, False]):
            return self.g.softmax(t, axes[0]), reference.softmax(a, axes[0])
        keep = self.pick([True, False])
        return self.g.mean(t, axes, keep), np.asarray(a.mean(axes, keepdims=keep))

    def join(self, t, a):
        axis = self.rng.integers(a.ndim)
        u, b = self.pick([(u, b) for u, b in self.made if u.shape == t.shape])
        joined = self.g.split(self.g.concat([t, u], axis), [1, 2 * t.shape[axis] - 1], axis)[1]
        return joined, np.delete(np.concatenate([a, b], axis), 0, axis)

    def project(self, t, a):
        w = normal(self.rng, self.pick([a.shape[-1], 7]), a.shape[-1]) / a.shape[-1] ** 0.5
        return self.g.fully_connected(t, w, w[:, 0]), a @ w.T + w[:, 0]

    def convolve(self, t, a):
        channels, size = a.shape[1], self.pick([1, 3])
        groups, outputs = self.pick([(1, channels), (1, 8), (channels, channels)])
        w = normal(self.rng, outputs, channels // groups, size, size)
        w /= w[0].size ** 0.5
        padding = ((size // 2,) * 2,) * 2
        expected = reference.conv2d(a, w, padding=padding, groups=groups)
        if self.pick([True, False]):
            t, padding = self.g.pad(t, ((0, 0), (0, 0), *padding)), 0
        with self.g.hints(conv_method=self.pick(["auto", "gemm", "direct", "winograd"])):
            return self.g.conv2d(t, w, padding=padding, groups=groups), expected

    def normalise(self, t, a):
        mean, var = self.rng.uniform(0.5, 2, (2, a.shape[1])).astype(np.float32)
        expected = (a - mean[:, None, None]) / np.sqrt(var[:, None, None] + 1e-5)
        return self.g.batch_norm(t, mean=mean, var=var), expected

    def pool(self, t, a):
        expected = reference.pool2d(a, "max", (3, 3), (2, 2), ((1, 1), (1, 1)))
        return self.g.max_pool2d(t, 3, 2, 1), expected


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [({}, 2e-5), ({"fast_math": True}, 5e-2), ({"precision": "float16"}, 1e-2)],
    ids=["fp32", "fast-math", "fp16"],
)
@pytest.mark.parametrize(
    "target",
    [
        "cpu",
        pytest.param("opencl", marks=pytest.mark.opencl),
        pytest.param("gles", marks=pytest.mark.gles),
    ],
)
@given(seed=seeds)
def test_random_graph(target, options, tolerance, seed):
    grower = Grower(seed)
    for _ in range(25):
        grower.grow()
    chosen = [grower.made[-1], *(grower.pick(grower.made) for _ in range(3))]
    for i, (tensor, _) in enumerate(chosen):
        grower.g.output(f"y{i}", tensor)
    model = tw.compile(grower.g, target=target, **options)
    model(np.full_like(grower.x, np.nan))  # Stale values must leave no trace.
    results = model(grower.x)
    scale = max(np.abs(a).max() for _, a in grower.made)
    for i, (got, (_, expected)) in enumerate(zip(results, chosen, strict=True)):
        assert got.shape == expected.shape
        np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * scale)
        assert not any(np.shares_memory(got, other) for other in (grower.x, *results[:i]))
