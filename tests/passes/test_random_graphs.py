"""Random graphs against float64: fusion, layouts, views and the reuse of memory, all at once.

Beside each element goes the deviation that rounding may have given it. Bounds for the worst case
grow tenfold with each layer, and would soon pass any result. But the weights here are drawn with
random signs, so a weighted sum's errors add as squares however they are correlated.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given

import tilework as tw
from tests.support import reference
from tests.support.harness import EPSILON, FLUSHED, assert_within, normal, seeds
from tests.support.values import floats, kinds
from tilework import passes
from tilework.runtime import compiler

DEVIATIONS = 6  # That an error may reach: once in 5e8 elements, if each were as large as allowed.
STEEPEST = 1.13  # Of the activations' slopes, which is GELU's.


class Mode(NamedTuple):
    options: dict
    rounding: float  # The relative deviation of one rounding: half of the largest error.
    least: float  # The absolute deviation of one, among denormals.
    winograd: float  # How many roundings of a window's largest value its transforms are worth.


MODES = {
    # Four times FP32's own, since here the roundings within a sum count too.
    "fp32": Mode({}, 2.0**-23, FLUSHED, 8),
    "fast-math": Mode({"fast_math": True}, 2.0**-9, FLUSHED, 0.5),
    "fp16": Mode({"precision": "float16"}, 2.0**-12, 2.0**-25, 0),
}


class Made(NamedTuple):
    tensor: tw.Tensor
    value: np.ndarray
    deviation: np.ndarray


class Grower:
    """Grows a graph, and beside each tensor the array that it should hold."""

    def __init__(self, seed, mode, values):
        self.rng, self.mode = np.random.default_rng(seed), mode
        self.g = tw.Graph()
        shape = self.rng.integers(1, 4), self.pick([1, 3, 8, 17]), 6, 5
        dtype = mode.options.get("precision", "float32")
        self.x = floats(self.rng, values, *shape, dtype=dtype).astype(np.float32)
        x = self.g.input("x", ("n", shape[1], "h", 5) if self.pick([True, False]) else shape)
        self.made = [self.stored(x, reference.wide(self.x), 0)]

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def stored(self, t, a, e):
        """Any tensor may be rounded to the mode's type. What is not finite is exact."""
        e = np.sqrt(e**2 + (self.mode.rounding * a) ** 2 + self.mode.least**2)
        return Made(t, np.asarray(a), np.where(np.isfinite(a), e, 0))

    def grow(self):
        t, a, e = self.pick(self.made[-2:] * 3 + self.made)
        moves = [self.activate, self.combine, self.combine, self.scale]
        if a.ndim:
            moves += [self.transpose, self.reshape, self.reduce, self.join]
        if a.ndim and isinstance(t.shape[-1], int):
            moves += [self.project]
        if a.ndim == 4 and isinstance(t.shape[1], int):
            moves += [self.convolve] * 4 + [self.normalise, self.pool]
        if a.size < 20000:
            self.made.append(self.pick(moves)(t, a, e))

    def activate(self, t, a, e):
        # GELU's formula gives NaN at -inf and its limit 0.
        name = self.pick(["relu", "tanh", "identity", "relu" if -np.inf in a else "gelu"])
        e = STEEPEST * e + EPSILON
        return self.stored(self.g.activation(t, name), reference.ACTIVATIONS[name](a), e)

    def combine(self, t, a, e):
        def fits(u):
            pairs = zip(t.shape[::-1], u.shape[::-1], strict=False)
            return all(p == q or 1 in (p, q) for p, q in pairs)

        u, b, f = self.pick([made for made in self.made if fits(made.tensor)])
        results = [(t + u, a + b), (u - t, b - a), (t - u, a - b)]
        # The two may share their errors.
        return self.stored(*self.pick([*results, (self.g.maximum(t, u), np.maximum(a, b))]), e + f)

    def scale(self, t, a, e):
        shape = [n if isinstance(n, int) and self.rng.random() < 0.3 else 1 for n in t.shape]
        c = self.rng.uniform(0.7, 1.4, shape[self.rng.integers(2) :]).astype(np.float32)
        shifted = e + EPSILON * c  # Fused shifts are added to each other first.
        products = [(t * c, a * c, e * c), (t / c, a / c, e / c)]
        sums = [(c + t, a + c, shifted), (c - t, c - a, shifted), (t - c, a - c, shifted)]
        return self.stored(*self.pick(products + sums))

    def transpose(self, t, a, e):
        perm = self.rng.permutation(a.ndim)
        return Made(self.g.transpose(t, perm), a.transpose(perm), e.transpose(perm))

    def reshape(self, t, a, e):
        i = self.rng.integers(a.ndim)
        factor = math.gcd(t.shape[i], 6) if isinstance(t.shape[i], int) else 1
        merges = self.pick([True, False]) and a.ndim > 1
        new, end = ((-1,), i + 2) if merges else ((factor, -1), i + 1)
        shape, sizes = ((*v.shape[:i], *new, *v.shape[end:]) for v in (t, a))
        return Made(self.g.reshape(t, shape), a.reshape(sizes), e.reshape(sizes))

    def reduce(self, t, a, e):
        axes = tuple(self.rng.permutation(a.ndim)[: self.rng.integers(1, 3)])
        if self.pick([True, False]):
            return self.softmax(t, a, e, axes[0])
        keep = self.pick([True, False])
        means = (v.mean(axes, keepdims=keep) for v in (a, e + EPSILON * abs(a)))
        return self.stored(self.g.mean(t, axes, keep), *means)

    def softmax(self, t, a, e, axis):
        """It is far from linear over an outlier's error, so the ends of the range go through it."""
        reach, exact = DEVIATIONS * (e + EPSILON), reference.softmax(a, axis)
        low, high = (
            np.exp(np.minimum(a + d - np.logaddexp.reduce(a - d, axis, keepdims=True), 0))
            for d in (-reach, reach)
        )
        e = np.maximum(high - exact, exact - low) / DEVIATIONS
        return self.stored(self.g.softmax(t, axis), exact, e)

    def join(self, t, a, e):
        axis = self.rng.integers(a.ndim)
        u, b, f = self.pick([made for made in self.made if made.tensor.shape == t.shape])
        joined = self.g.split(self.g.concat([t, u], axis), [1, 2 * t.shape[axis] - 1], axis)[1]
        arrays = (np.delete(np.concatenate(pair, axis), 0, axis) for pair in ((a, b), (e, f)))
        return Made(joined, *arrays)

    def term_variance(self, a, e):
        """Of a product with a weight of 1, which is rounded too."""
        return e**2 + (self.mode.rounding * a) ** 2

    def project(self, t, a, e):
        w = normal(self.rng, self.pick([a.shape[-1], 7]), a.shape[-1]) / a.shape[-1] ** 0.5
        bias = normal(self.rng, len(w))
        e = np.sqrt(self.term_variance(a, e) @ w.T**2) + EPSILON * abs(bias)
        return self.stored(self.g.fully_connected(t, w, bias), a @ w.T + bias, e)

    def convolve(self, t, a, e):
        channels, size = a.shape[1], self.pick([1, 3])
        groups, outputs = self.pick([(1, channels), (1, 8), (channels, channels)])
        w = normal(self.rng, outputs, channels // groups, size, size)
        w /= w[0].size ** 0.5
        bias = self.pick([np.zeros(outputs), normal(self.rng, outputs)])[:, None, None]
        method = self.pick(["auto", "gemm", "direct", "winograd"])
        padding = ((size // 2,) * 2,) * 2
        expected = reference.conv(a, w, padding=padding, groups=groups) + bias
        variance = reference.conv(self.term_variance(a, e), w**2, padding=padding, groups=groups)
        if (size, groups) == (3, 1) and method in ("auto", "winograd"):
            largest = reference.pool(abs(a), "max", (3, 3), (1, 1), padding).max(1, keepdims=True)
            variance += (self.mode.winograd * self.mode.rounding * largest) ** 2
        if self.pick([True, False]):
            t, padding = self.g.pad(t, ((0, 0), (0, 0), *padding)), 0
        with self.g.hints(conv_method=method):
            y = self.g.conv2d(t, w, bias.ravel() if bias.any() else None, 1, padding, 1, groups)
        return self.stored(y, expected, np.sqrt(variance) + EPSILON * abs(bias))

    def normalise(self, t, a, e):
        mean, var = self.rng.uniform(0.5, 2, (2, a.shape[1])).astype(np.float32)
        shift, spread = mean[:, None, None], np.sqrt(reference.wide(var)[:, None, None] + 1e-5)
        e = (e + self.mode.rounding * (abs(a) + shift)) / spread  # It runs as a scale and a shift.
        return self.stored(self.g.batch_norm(t, mean=mean, var=var), (a - shift) / spread, e)

    def pool(self, t, a, e):
        pooled = (reference.pool(v, "max", (3, 3), (2, 2), ((1, 1), (1, 1))) for v in (a, e))
        return self.stored(self.g.max_pool2d(t, 3, 2, 1), *pooled)


def check_random_graph(target, mode, values, seed):
    grower = Grower(seed, MODES[mode], values)
    with np.errstate(all="ignore"):
        for _ in range(25):
            grower.grow()
    chosen = [grower.made[-1], *(grower.pick(grower.made) for _ in range(3))]
    for i, made in enumerate(chosen):
        grower.g.output(f"y{i}", made.tensor)
    model = tw.compile(grower.g, target=target, **MODES[mode].options)
    model(np.full_like(grower.x, np.nan))  # Stale values must leave no trace.
    results = model(grower.x)
    for i, (got, made) in enumerate(zip(results, chosen, strict=True)):
        assert_within(got, made.value, DEVIATIONS * made.deviation)
        assert not any(np.shares_memory(got, other) for other in (grower.x, *results[:i]))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "target",
    [
        "cpu",
        pytest.param("opencl", marks=pytest.mark.opencl),
        pytest.param("gles", marks=pytest.mark.gles),
    ],
)
@given(values=kinds, seed=seeds)
def test_random_graph(target, mode, values, seed):
    check_random_graph(target, mode, values, seed)


@pytest.mark.parametrize(
    ("term", "fault"),
    [("bias", {"bias": None}), ("residual", {"residual": None}), ("residual", {"beta": 0.9})],
    ids=["no bias", "no residual", "a weaker residual"],
)
def test_the_widest_bound_catches_a_fault_in_one_step(monkeypatch, term, fault):
    """Not always, as a softmax or a maximum may hide it from every output."""
    planted, caught = 0, 0

    def plant(flow, _):
        nonlocal planted
        for step in [step for step in flow.steps if getattr(step.epilogue, term)][:1]:
            step.epilogue = replace(step.epilogue, **fault)
            planted += 1
        return flow

    monkeypatch.setattr(compiler, "PORTABLE", [*passes.PORTABLE, plant])
    for seed in range(40):
        try:
            check_random_graph("cpu", "fast-math", "normal", seed)
        except AssertionError:
            caught += 1
    assert caught >= 0.8 * planted > 10
