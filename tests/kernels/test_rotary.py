"""Rotary embedding, against products of complex numbers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tilework as tw
from tests.support.harness import assert_sum, dtypes, model_of, normal, run, seeds, sizes
from tests.support.reference import wide


def turned(x, positions, frequencies, interleaved):
    """The result, and the magnitude of each element's pair."""
    n = len(frequencies)
    sides = (np.s_[..., 0 : 2 * n : 2], np.s_[..., 1 : 2 * n : 2])
    real, imaginary = sides if interleaved else (np.s_[..., :n], np.s_[..., n : 2 * n])
    y, magnitude = wide(x), np.zeros(x.shape)
    z = (y[real] + 1j * y[imaginary]) * np.exp(1j * positions[..., None, :, None] * frequencies)
    y[real], y[imaginary] = z.real, z.imag
    magnitude[real] = magnitude[imaginary] = abs(z)
    return y, magnitude


@given(
    length=sizes(19),
    pairs=sizes(37),
    unturned=st.sampled_from([0, 1, 17]),
    interleaved=st.booleans(),
    shares_positions=st.booleans(),
    dtype=dtypes,
    seed=seeds,
)
def test_rotary(backend, length, pairs, unturned, interleaved, shares_positions, dtype, seed):
    """The heads lie side by side, and far positions are as accurate as near ones."""
    rng = np.random.default_rng(seed)
    x = normal(rng, 2, length, 3, 2 * pairs + unturned, dtype=dtype)
    positions = rng.integers(2**20, size=length if shares_positions else (2, length))
    frequencies = 1e4 ** -(np.arange(pairs) / pairs + 0.01)

    def build(g, x, positions):
        heads = g.transpose(x, (0, 2, 1, 3))
        return g.rotary(heads, positions, frequencies, interleaved=interleaved)

    expected, magnitude = turned(x.swapaxes(1, 2), positions, frequencies, interleaved)
    assert_sum(run(build, x, positions), expected, magnitude, 2)


def test_layers_share_their_cosines_and_sines():
    def build(g, x, positions):
        for _ in range(3):
            x = g.rotary(x, positions, [1.0, 0.1])
        return x

    model = model_of(build, np.ones((1, 2, 3, 4), np.float32), np.arange(3))
    ops = [row.op for row in model.explain()]
    assert (ops.count("cos"), ops.count("sin")) == (1, 1)


@pytest.mark.parametrize(
    ("x", "positions", "frequencies", "message"),
    [
        ((2, 3, 4), (3,), (2,), "with 4 axes"),
        ((1, 2, 3, 4), (1, 1, 3), (2,), "expected positions"),
        ((1, 2, 3, 4), (4,), (2,), "does not broadcast"),
        ((1, 2, 3, 4), (3,), (3,), "at least 6 features"),
        ((1, 2, 3, 4), (3,), (0,), "at least one"),
        ((1, 2, 3, 4), (3,), (1, 2), "frequencies with 1 axes"),
    ],
)
def test_shapes_that_do_not_suit_are_refused(x, positions, frequencies, message):
    g = tw.Graph()
    with pytest.raises(tw.ModelError, match=message):
        g.rotary(g.input("x", x), g.input("p", positions, "int64"), np.ones(frequencies))


def spelled_out(g, x, cos, sin, interleaved, width, fault=None):
    """As Llama, GPT-NeoX and GPT-J write it."""
    turning, rest = g.split(x, [width, x.shape[-1] - width], -1)
    bounds = (
        [(0, None, 2), (1, None, 2)] if interleaved else [(0, width // 2, 1), (width // 2, None, 1)]
    )
    a, b = (g.slice(turning, [start], [end], [-1], [step]) for start, end, step in bounds)
    sides = {None: [-b, a], "sign": [b, a], "order": [-a, b]}[fault]
    quarter = g.reshape(g.stack(sides, -1), turning.shape) if interleaved else g.concat(sides, -1)
    y = turning * cos + sin * quarter
    return g.concat([y, rest], -1)


@pytest.mark.parametrize("fault", [None, "sign", "order"])
@pytest.mark.parametrize("width", [6, 10])
@pytest.mark.parametrize("interleaved", [False, True])
def test_a_spelled_out_rotation_is_one_step(interleaved, width, fault):
    """The two features of a pair need not have the same angle."""
    rng = np.random.default_rng(0)
    x, (cos, sin) = normal(rng, 2, 3, 5, 10), normal(rng, 2, 2, 1, 5, width)
    model = model_of(lambda g, *x: spelled_out(g, *x, interleaved, width, fault), x, cos, sin)
    assert ([row.op for row in model.explain()] == ["rotary"]) == (fault is None)

    first = np.arange(0, width, 2) if interleaved else np.arange(width // 2)
    second = first + (1 if interleaved else width // 2)
    a, b, quarter = x[..., first], x[..., second], np.empty_like(x[..., :width])
    quarter[..., first], quarter[..., second] = {None: (-b, a), "sign": (b, a), "order": (-a, b)}[
        fault
    ]
    expected = np.concatenate([x[..., :width] * cos + quarter * sin, x[..., width:]], -1)
    np.testing.assert_allclose(model(x, cos, sin), expected, atol=1e-6)
