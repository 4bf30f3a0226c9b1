"""What follows a transposed convolution is done to its phases."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.support import reference
from tests.support.convolution import pairs
from tests.support.harness import model_of, normal
from tests.support.networks import relative_error

RNG = np.random.default_rng(0)
X, W = normal(RNG, 2, 6, 5, 7), normal(RNG, 6, 4, 4, 4)


def ops(model):
    return [row.op for row in model.explain() if row.op not in ("relayout", "upload", "download")]


@given(
    kernel=pairs(st.integers(1, 4)),
    stride=pairs(st.integers(2, 3)),
    padding=pairs(pairs(st.integers(0, 4))),
    groups=st.integers(1, 2),
)
@example((4, 4), (2, 2), ((1, 1), (1, 1)), 2)
@example((1, 3), (3, 2), ((4, 0), (1, 0)), 2)
def test_a_norm_and_an_activation_join_the_phases(backend, kernel, stride, padding, groups):
    w, rng = W[..., : kernel[0], : kernel[1]], np.random.default_rng(1)
    bias, mean, var = np.abs(normal(rng, 3, 4 * groups)) + 0.5
    geometry = stride, padding, (0, 0), groups, (1, 1)

    def build(g, x):
        y = g.batch_norm(g.conv_transpose2d(x, w, bias, *geometry), mean=mean, var=var, eps=0)
        return g.relu(0.25 - y if groups == 1 else y * 2)

    y = reference.conv_transpose(X, w, *geometry) + (bias - mean)[:, None, None]
    y /= np.sqrt(var)[:, None, None]
    model = model_of(build, X)
    np.testing.assert_allclose(model(X), (0.25 - y if groups == 1 else y * 2).clip(0), atol=2e-5)
    assert ops(model)[-1] == "interleave"


def test_a_decoder_block_is_a_product_and_one_copy():
    x, w = normal(RNG, 1, 64, 14, 14), normal(RNG, 64, 32, 4, 4)

    def build(g, x):
        y = g.conv_transpose2d(x, w, stride=2, padding=1)
        return g.relu(g.batch_norm(y, mean=np.zeros(32), var=np.full(32, 4), eps=0))

    model = model_of(build, x)
    assert ops(model) == ["conv2d + scale + bias + relu", "interleave"]
    assert any(row.kernel.startswith("winograd F(3x3,2x2)") for row in model.explain())
    expected = reference.conv_transpose(x, w, (2, 2), ((1, 1), (1, 1)), (0, 0), 1, (1, 1))
    assert relative_error(model(x), (expected / 2).clip(0)) < 1e-6


@pytest.mark.parametrize("shape", [(13, 1), (17,), (2, 1, 1, 1), (4, 1, 1, 1, 1), (4, 13, 17)])
def test_a_constant_that_is_not_by_channel_stays_after(shape):
    addend = normal(RNG, *shape)

    def build(g, x):
        return g.conv_transpose2d(x, W, stride=2, output_padding=1) + addend

    expected = reference.conv_transpose(X, W, (2, 2), ((0, 0), (0, 0)), (1, 1), 1, (1, 1))
    np.testing.assert_allclose(model_of(build, X)(X), expected + addend, atol=1e-5)


def test_a_second_reader_gets_the_plain_result():
    def build(g, x):
        y = g.conv_transpose2d(x, W, stride=2)
        return y, g.relu(y)

    plain, rectified = model_of(build, X)(X)
    assert plain.min() < 0
    np.testing.assert_array_equal(rectified, plain.clip(0))
