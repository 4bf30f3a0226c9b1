"""What follows a product's activation: PReLU, or a norm."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import reference
from tests.support.harness import model_of, normal, seeds
from tests.support.networks import relative_error


class NumPy:
    maximum, minimum = np.maximum, np.minimum
    activation = staticmethod(lambda x, name, *p: reference.ACTIVATIONS[name](x, *p))
    relu = staticmethod(lambda x: np.maximum(x, 0))
    prelu = staticmethod(lambda x, slope: np.where(x < 0, slope * x, x))


# Each takes the product, a shortcut and two constants along the channels.
FUSED = {
    "ramp": lambda g, y, x, a, b: g.prelu(y, a),
    "relu + ramp": lambda g, y, x, a, b: g.relu(y) * a + b,
    "residual + ramp": lambda g, y, x, a, b: (b - g.prelu(y + x, a)) / 3.0,
    "swish + ramp": lambda g, y, x, a, b: (
        g.relu(z := g.activation(y, "swish")) - a * g.relu(z * -1.0)
    ),
    "gelu + ramp": lambda g, y, x, a, b: g.activation(g.activation(y, "gelu") * a, "linear", 2, -1),
}
OTHERS = [
    lambda g, y, x, a, b: g.prelu(y, a) + x,
    lambda g, y, x, a, b: g.prelu(g.prelu(y, a), b),
    lambda g, y, x, a, b: g.relu(g.relu(y) * a + b),
    lambda g, y, x, a, b: g.prelu(y, a) * y,
    lambda g, y, x, a, b: g.prelu(y, a) + g.maximum(y, b),
    lambda g, y, x, a, b: a / (g.relu(y) + 1.0),
    lambda g, y, x, a, b: g.relu(y + x) + x,
    lambda g, y, x, a, b: g.relu(y) - x,
    lambda g, y, x, a, b: g.minimum(y * a, 0.0) + y,
    lambda g, y, x, a, b: (z := g.relu(y)) * a + x + z,
]
# The taps, whether it is depthwise, and the method.
CONVOLUTIONS = [
    (1, False, "gemm"),
    (3, False, "direct"),
    (3, False, "winograd"),
    (3, True, "direct"),
    (7, True, "direct"),
]


def check(tail, seed, channels, taps=1, is_depthwise=False, method="gemm", **options):
    rng = np.random.default_rng(seed)
    x, (a, b) = normal(rng, 2, channels, 7, 9), normal(rng, 2, channels, 1, 1)
    x[1, :, :3] = 0  # Winograd's guard takes over there.
    groups, bias = channels if is_depthwise else 1, normal(rng, channels)
    w = normal(rng, channels, channels // groups, taps, taps)
    w /= w[0].size ** 0.5
    padding = ((taps // 2,) * 2,) * 2

    def build(g, x):
        return tail(g, g.conv2d(x, w, bias, 1, padding, 1, groups, conv_method=method), x, a, b)

    model = model_of(build, x, **options)
    y = reference.conv(x, w, padding=padding, groups=groups) + bias[:, None, None]
    assert relative_error(model(x), tail(NumPy, y, x, a, b)) < (3e-2 if options else 1e-5)
    return model, x


def ops(model):
    return [row.op for row in model.explain() if row.nodes]


@given(
    name=st.sampled_from(list(FUSED)),
    seed=seeds,
    channels=st.sampled_from([3, 16, 40, 64, 83]),
    convolution=st.sampled_from(CONVOLUTIONS),
)
def test_a_tail_joins_any_convolution(isa, name, seed, channels, convolution):
    model, _ = check(FUSED[name], seed, channels, *convolution)
    assert ops(model) == [f"conv2d + bias + {name}"]


@pytest.mark.parametrize("name", FUSED)
@pytest.mark.parametrize("mode", [{"fast_math": True}, {"precision": "float16"}], ids=str)
def test_a_tail_in_16_bits_and_in_a_pickle(name, mode):
    model, x = check(FUSED[name], 0, 64, **mode)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))(x), model(x))


@pytest.mark.parametrize("tail", OTHERS)
def test_what_is_no_ramp_keeps_its_value(tail):
    check(tail, 0, 16)


@pytest.mark.parametrize("rows", [1, 2, 20])
@pytest.mark.parametrize("name", FUSED)
def test_a_tail_joins_a_matrix_product(name, rows):
    rng = np.random.default_rng(0)
    x, w, (a, b, bias) = normal(rng, rows, 272), normal(rng, 272, 272) / 16, normal(rng, 3, 272)
    model = model_of(lambda g, x: FUSED[name](g, g.fully_connected(x, w, bias), x, a, b), x)
    assert ops(model) == [f"matmul + bias + {name}"]
    expected = FUSED[name](NumPy, reference.wide(x) @ w.T + bias, x, a, b)
    assert relative_error(model(x), expected) < 1e-5


def test_an_inverted_block_with_prelu_is_one_step():
    rng = np.random.default_rng(0)
    x, slopes = normal(rng, 1, 16, 9, 9), normal(rng, 2, 96, 1, 1)
    expand, filters = normal(rng, 96, 16, 1, 1), normal(rng, 96, 1, 3, 3)

    def build(g, x):
        y = g.prelu(g.conv2d(x, expand, name="expand"), slopes[0])
        return g.conv2d(g.prelu(g.conv2d(y, filters, groups=96), slopes[1]), expand.swapaxes(0, 1))

    model = model_of(build, x)
    y = NumPy.prelu(reference.conv(x, expand), slopes[0])
    y = NumPy.prelu(reference.conv(y, filters, groups=96), slopes[1])
    assert relative_error(model(x), reference.conv(y, expand.swapaxes(0, 1))) < 1e-5
    assert ops(model) == ["conv2d + ramp", "conv2d + ramp", "conv2d"]
    assert "in pieces" in str(model.explain())


def test_a_rectifier_still_makes_zero_of_an_infinity():
    x = np.array([[-np.inf], [np.inf], [np.nan], [-2]], np.float32)

    def build(g, x):
        y = g.activation(g.fully_connected(x, [[1.0]]), "leaky_relu", 0.5)
        return g.relu(y) * 3.0

    np.testing.assert_array_equal(model_of(build, x)(x).ravel(), [0, np.inf, np.nan, 0])


def test_a_result_that_is_rounded_is_not_regrouped():
    x = np.arange(41, 4100, 41, dtype=np.float32)[:, None]
    model = model_of(lambda g, x: g.apply("floor", g.relu(g.fully_connected(x, [[1.0]])) / 41.0), x)
    np.testing.assert_array_equal(model(x), x / 41)
