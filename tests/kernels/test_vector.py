"""All kernels but the matrix ones, on each ISA and on OpenCL."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.support import reference
from tests.support.harness import (
    EPSILON,
    FLUSHED,
    FLUSHES_HALVES,
    ROUNDOFF,
    assert_sum,
    assert_within,
    dtypes,
    model_of,
    normal,
    run,
    seeds,
    sizes,
)
from tests.support.reference import wide
from tests.support.values import QUIET_REFERENCES, floats, kinds
from tilework.backends.cpu.factory import CpuBackend
from tilework.graph.dtypes import BFLOAT16

pytestmark = QUIET_REFERENCES

shapes = st.lists(sizes(33), max_size=4).map(tuple).filter(lambda shape: np.prod(shape) < 40000)
solid_shapes = shapes.filter(len)
PARAMETERS = {
    "bounded_relu": (1.5,),
    "lu_bounded_relu": (2, -0.5),
    "leaky_relu": (0.25,),
    "linear": (-2, 0.5),
    "tanh": (1.5, 0.75),
    "elu": (0.5,),
    "swish": (1.75,),
}


@pytest.mark.parametrize("name", reference.ACTIVATIONS)
def test_activation(backend, name):
    far = [1e-40, 1e-20, 1e-3, 20, 87, 89, 110, 1e4, 1e18, 3e38, np.inf]
    x = np.concatenate([np.linspace(-9, 9, 721), far, np.negative(far), [np.nan]]).astype("f4")
    if name in ("hard_swish", "swish", "mish", "gelu", "gelu_tanh"):
        x = x[x != -np.inf]  # Their formulas give NaN there and their limits 0, so either is right.
    for parameters in {(), PARAMETERS.get(name, ())}:
        got = run(lambda g, x, p=parameters: g.activation(x, name, *p), x)
        with np.errstate(invalid="ignore", divide="ignore"):
            expected = reference.ACTIVATIONS[name](wide(x), *parameters)
        assert_within(got, expected, 4 * EPSILON * abs(expected) + 2 * EPSILON)


@pytest.mark.parametrize("name", reference.ACTIVATIONS)
def test_an_activation_gives_the_same_bits_in_an_epilogue(isa, name):
    """In whole tiles and in ragged ones. The sums are exact."""
    rng = np.random.default_rng(0)
    x, w, bias = (rng.integers(-9, 9, s).astype("f4") / 8 for s in [(17, 8), (8, 83), (83,)])
    fused = run(lambda g, x: g.activation(g.matmul(x, w) + bias, name), x)
    np.testing.assert_array_equal(fused, run(lambda g, x: g.activation(x, name), x @ w + bias))


@pytest.mark.parametrize(
    ("name", "parameters"), [("gelu", ()), ("gelu_tanh", ()), ("swish", ()), ("swish", (1.75,))]
)
def test_an_activation_before_bfloat16_is_as_good_as_its_rounding(
    isa, monkeypatch, name, parameters
):
    monkeypatch.setattr(CpuBackend, "fast_math_storage", BFLOAT16)
    every = np.arange(2**16, dtype=np.uint16).view(BFLOAT16).astype("f4")[::5]
    x = np.r_[every[abs(every) < 1e38], np.inf, np.nan].astype("f4")[:, None]
    spread, mean = np.ones((1, 32), "f4"), np.full((32, 2), 1 / 32, "f4")
    model = model_of(
        lambda g, x: g.activation(x @ spread, name, *parameters) @ mean, x, fast_math=True
    )
    assert "bfloat16" in [row.storage for row in model.explain() if name in row.op]
    expected = reference.ACTIVATIONS[name](wide(x), *parameters)
    floor = 1e-30 if name == "swish" else 2e-5
    assert_within(model(x)[:, :1], expected, (2**-8 + 2e-4) * abs(expected) + floor)


BINARY = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "maximum": np.maximum,
    "minimum": np.minimum,
}


@given(shape=shapes, dtype=dtypes, values=kinds, seed=seeds)
def test_binary_is_correctly_rounded(backend, shape, dtype, values, seed):
    rng = np.random.default_rng(seed)
    thinned = [size if rng.random() < 0.7 else 1 for size in shape]
    operands = [
        floats(rng, values, *thinned, dtype=dtype),
        floats(rng, values, *shape[rng.integers(3) :], dtype=dtype),
    ]
    a, b = operands[:: rng.choice([1, -1])]
    results = run(lambda g, x, y: [getattr(g, name)(x, y) for name in BINARY], a, b)
    for got, function in zip(results, BINARY.values(), strict=True):
        with np.errstate(all="ignore"):
            np.testing.assert_array_equal(got, function(a, b), strict=True)


@given(shape=solid_shapes, dtype=dtypes, values=kinds, seed=seeds)
def test_softmax(backend, shape, dtype, values, seed):
    rng = np.random.default_rng(seed)
    x, axis = 3 * floats(rng, values, *shape, dtype=dtype), int(rng.integers(len(shape)))
    expected = reference.softmax(x, axis)
    # Rounding x - max moves the exponent by its own size in roundoffs.
    assert_sum(
        run(lambda g, x: g.softmax(x, axis), x), expected, expected + FLUSHED, 32 + shape[axis]
    )


def test_softmax_in_the_far_tails(backend):
    x = np.array([[-1e4, -110, 110, 1e4], [-1e4] * 4, [0, -np.inf, 0, -3.4e38]], np.float32)
    expected = [[0, 0, 0, 1], [0.25] * 4, [0.5, 0, 0.5, 0]]
    np.testing.assert_array_equal(run(lambda g, x: g.softmax(x), x), expected)


@given(shape=solid_shapes, keepdims=st.booleans(), dtype=dtypes, values=kinds, seed=seeds)
def test_mean(backend, shape, keepdims, dtype, values, seed):
    rng = np.random.default_rng(seed)
    x = floats(rng, values, *shape, dtype=dtype)
    axes = tuple(axis for axis in range(len(shape)) if rng.random() < 0.5)
    expected = np.asarray(wide(x).mean(axes, keepdims=keepdims))
    got = run(lambda g, x: g.mean(x, axes, keepdims), x)
    assert_sum(got, expected, abs(wide(x)).mean(axes, keepdims=keepdims), x.size // got.size)


def test_a_long_mean_does_not_drift(backend):
    x = np.full((300_000, 2), 0.1, np.float32)
    for axes in (None, 0):
        np.testing.assert_allclose(run(lambda g, x, a=axes: g.mean(x, a), x), 0.1, rtol=2e-6)


def pool(g, x, kind, kernel, stride, padding, dilation=(1, 1), ceil_mode=False):
    if kind == "max":
        return g.max_pool2d(x, kernel, stride, padding, dilation, ceil_mode)
    return g.avg_pool2d(x, kernel, stride, padding, ceil_mode, kind != "average", dilation)


@given(
    kind=st.sampled_from(["max", "average", "average_with_padding"]),
    channels=sizes(129),
    ceil_mode=st.booleans(),
    dtype=dtypes,
    values=kinds,
    seed=seeds,
)
def test_pool(backend, kind, channels, ceil_mode, dtype, values, seed):
    rng = np.random.default_rng(seed)
    kernel, stride, dilation = rng.integers(1, [[5, 5], [4, 4], [3, 3]])
    padding = rng.integers(0, kernel[:, None], (2, 2)).tolist()
    image = (kernel - 1) * dilation + 1 + rng.integers(0, 9, 2)
    x = floats(rng, values, 2, channels, *image, dtype=dtype)
    window = (kind, kernel, stride, padding, dilation, ceil_mode)
    got, expected = run(lambda g, x: pool(g, x, *window), x), reference.pool(x, *window)
    assume(np.isfinite(reference.pool(np.zeros_like(x), *window)).all())  # No window is empty.
    assert_sum(got, expected, reference.pool(abs(x), *window) * (kind != "max"), kernel.prod())


def test_a_window_that_hangs_past_the_padding(backend):
    x = np.ones((1, 1, 1, 9), np.float32)
    got = run(lambda g, x: g.avg_pool2d(x, (1, 7), (1, 3), (0, 3), ceil_mode=True), x)
    np.testing.assert_allclose(got.ravel(), [4 / 7, 1, 6 / 7, 3 / 6], rtol=1e-6)


@pytest.mark.parametrize("padding", [((0, 2), (1, 0)), ((1, 0), (0, 2))])
def test_each_side_counts_its_own_padding(backend, padding):
    x = normal(np.random.default_rng(0), 1, 2, 5, 7)
    window = ("average_with_padding", (3, 3), (2, 2), padding, (1, 1), True)
    got = run(lambda g, x: pool(g, x, *window), x)
    np.testing.assert_allclose(got, reference.pool(x, *window), atol=1e-6)


def test_no_window_starts_outside(backend):
    x = normal(np.random.default_rng(0), 1, 1, 12, 12)
    got = run(lambda g, x: g.max_pool2d(x, 1, 2, ceil_mode=True), x)
    np.testing.assert_array_equal(got, x[:, :, ::2, ::2])


@pytest.mark.parametrize("width", range(2, 8))
def test_narrow_max_pools_of_negative_values(backend, width):
    x = -abs(normal(np.random.default_rng(width), 1, 3, 4, width))
    expected = reference.pool(x, "max", (2, 2), (2, 2), ((0, 0), (0, 0)))
    np.testing.assert_array_equal(run(lambda g, x: g.max_pool2d(x, 2), x), expected)


def test_global_pools(backend):
    x = normal(np.random.default_rng(0), 2, 19, 7, 5)
    mean, largest = run(lambda g, x: (g.global_avg_pool(x), g.global_max_pool(x)), x)
    assert_sum(mean, wide(x).mean((2, 3), keepdims=True), 1, 35)
    np.testing.assert_array_equal(largest, x.max((2, 3), keepdims=True))


@given(shape=shapes, dtype=dtypes, values=kinds, seed=seeds)
def test_transpose(backend, shape, dtype, values, seed):
    rng = np.random.default_rng(seed)
    x, perm = floats(rng, values, *shape, dtype=dtype), rng.permutation(len(shape))
    np.testing.assert_array_equal(run(lambda g, x: g.transpose(x, perm), x), x.transpose(perm))


@given(channels=st.integers(2, 5), pixels=st.integers(1, 70), dtype=dtypes, values=kinds)
def test_narrow_pixels_become_planes_and_back(isa, channels, pixels, dtype, values):
    x = floats(np.random.default_rng(0), values, 2, pixels, channels, dtype=dtype)
    for image in (x, x.swapaxes(1, 2).copy()):
        got = run(lambda g, x: g.transpose(x, (0, 2, 1)), image)
        np.testing.assert_array_equal(got, image.swapaxes(1, 2))


@given(
    shape=solid_shapes,
    mode=st.sampled_from(["constant", "reflect", "edge", "wrap"]),
    values=kinds,
    seed=seeds,
)
def test_pad(backend, shape, mode, values, seed):
    rng = np.random.default_rng(seed)
    x, widths = floats(rng, values, *shape), [rng.integers(0, min(size, 4), 2) for size in shape]
    expected = np.pad(x, widths, mode, **({"constant_values": 2.5} if mode == "constant" else {}))
    np.testing.assert_array_equal(run(lambda g, x: g.pad(x, widths, mode, 2.5), x), expected)


@given(shape=solid_shapes, dtype=dtypes, values=kinds, seed=seeds)
def test_split_and_concat(backend, shape, dtype, values, seed):
    rng = np.random.default_rng(seed)
    x, axis = floats(rng, values, *shape, dtype=dtype), int(rng.integers(len(shape)))
    cuts = np.sort(rng.integers(0, shape[axis] + 1, 2))
    lengths = np.diff([0, *cuts, shape[axis]])
    got = run(lambda g, x: g.concat(g.split(x, lengths, axis)[::-1], axis), x)
    np.testing.assert_array_equal(got, np.concatenate(np.split(x, cuts, axis)[::-1], axis))


@pytest.mark.skipif(FLUSHES_HALVES, reason="the emulator flushes subnormal halves")
def test_every_float16_converts_both_ways(backend):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    widened = run(lambda g, x: g.cast(x, "float32"), halves)
    np.testing.assert_array_equal(widened, halves.astype(np.float32))
    finite = np.sort(widened[np.isfinite(widened)])
    ties = (finite[1:] + finite[:-1]) / 2
    x = np.concatenate([ties, np.nextafter(ties, np.inf), [65520, 1e9, np.nan]], dtype=np.float32)
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(run(lambda g, x: g.cast(x, "float16"), x), x.astype("f2"))


@given(channels=sizes(33), dtype=dtypes, values=kinds, seed=seeds)
def test_batch_norm(backend, channels, dtype, values, seed):
    rng = np.random.default_rng(seed)
    x = floats(rng, values, 2, channels, 3, 5, dtype=dtype)
    mean, var, scale, bias = normal(rng, 4, channels, dtype=dtype)
    got = run(
        lambda g, x, m: g.batch_norm(x, mean=m, var=abs(var), scale=scale, bias=bias), x, mean
    )
    mean, var, scale, bias = (wide(p)[:, None, None] for p in (mean, var, scale, bias))
    factor = scale / np.sqrt(abs(var) + 1e-5)
    expected = (x - mean) * factor + bias
    magnitude = (abs(x) + abs(mean)) * abs(factor) + abs(bias)
    assert_within(got, expected, 4 * EPSILON * magnitude + ROUNDOFF[dtype] * (abs(expected) + 1e-4))
