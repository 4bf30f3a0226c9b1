"""Convolutions of one image that are added up."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import reference
from tests.support.harness import model_of, normal, seeds
from tests.support.networks import relative_error

CHANNELS = 6


def check(block, seed=0, shape=(7, 9)):
    """Gives the model. The block takes the image, and makers of convolutions and of constants."""
    x = normal(np.random.default_rng(seed), 2, CHANNELS, *shape)

    def run(x, convolve):
        rng = np.random.default_rng(seed + 1)

        def conv(x, *kernel, stride=1, padding=None, dilation=1, groups=1, **hints):
            kernel *= len(shape) // len(kernel)
            w, bias = normal(rng, CHANNELS, CHANNELS // groups, *kernel), normal(rng, CHANNELS)
            padding = padding or tuple((dilation * (size // 2),) * 2 for size in kernel)
            steps = (stride,) * len(shape), padding, (dilation,) * len(shape)
            return convolve(x, w / w[0].size ** 0.5, bias, *steps, groups, **hints)

        return block(x, conv, lambda: normal(rng, CHANNELS, *[1] * len(shape)))

    def by_definition(x, w, bias, stride, padding, dilation, groups, **hints):
        y = reference.conv(x, w, stride=stride, padding=padding, dilation=dilation, groups=groups)
        return y + bias.reshape(-1, *[1] * len(shape))

    model = model_of(lambda g, x: run(x, getattr(g, f"conv{len(shape)}d")), x)
    assert relative_error(model(x), run(x, by_definition)) < 1e-5
    return model, x


def steps(model):
    return [row.op for row in model.explain() if row.nodes and row.kernel != "view"]


MERGED = {
    "RepVGG": lambda x, conv, n: (conv(x, 3) * n() + n()) + conv(x, 1) + (x * n() + n()),
    "strided": lambda x, conv, n: conv(x, 1, stride=2) + conv(x, 3, stride=2) + n(),
    "crossed": lambda x, conv, n: conv(x, 1, 3) + conv(x, 3, 1) - conv(x, 3),
    "grouped": lambda x, conv, n: x * n() + conv(x, 5, groups=2) + conv(x, 3, groups=2),
    "depthwise": lambda x, conv, n: x + n() * (conv(x, 3, groups=CHANNELS) - (x * n() - n())),
    "uneven": lambda x, conv, n: conv(x, 3, padding=((2, 0), (0, 2))) + x + conv(x, 1),
}
KEPT = {
    "a shortcut": (1, lambda x, conv, n: conv(x, 3) * n() + x),
    "no widest": (2, lambda x, conv, n: conv(x, 1, 3) + conv(x, 3, 1)),
    "shifted": (2, lambda x, conv, n: conv(x, 3) + conv(x, 3, padding=((2, 0), (1, 1)))),
    "dilated": (2, lambda x, conv, n: conv(x, 3) + conv(x, 3, dilation=2)),
    "groups": (2, lambda x, conv, n: conv(x, 3) + conv(x, 1, groups=2)),
    "hints": (2, lambda x, conv, n: conv(x, 3, conv_method="gemm") + conv(x, 3)),
    "a product": (2, lambda x, conv, n: conv(x, 3) * conv(x, 1)),
    "read twice": (2, lambda x, conv, n: ((y := conv(x, 3)) + conv(x, 1)) * y),
    "padded after a norm": (2, lambda x, conv, n: conv(x * n() + n(), 3) + conv(x, 1)),
    "broadcast": (2, lambda x, conv, n: conv(x, 7, 9, padding=((0, 0),) * 2) + conv(x, 1)),
}


@pytest.mark.parametrize("name", MERGED)
def test_branches_become_one_step(name):
    model, x = check(MERGED[name])
    assert steps(model) == ["conv2d + bias"]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))(x), model(x))


def test_volumes():
    assert steps(check(MERGED["RepVGG"], shape=(3, 4, 5))[0]) == ["conv3d + bias"]


@pytest.mark.parametrize("name", KEPT)
def test_others_stay(name):
    count, block = KEPT[name]
    found = [op for op in steps(check(block)[0]) if op.startswith("conv")]
    assert len(found) == count
    assert name != "a shortcut" or "residual" in found[0]


@given(seeds, st.lists(st.tuples(*[st.integers(0, 5)] * 3), min_size=2, max_size=9))
def test_any_linear_graph(seed, choices):
    def block(x, conv, n):
        values = [x]
        for kind, i, j in choices:
            a, b = values[-1 - i % len(values)], values[-1 - j % len(values)]
            makers = [
                lambda a, b: conv(x, 3),
                lambda a, b: conv(a, 1),
                lambda a, b: a + b,
                lambda a, b: a - b * n(),
                lambda a, b: n() * a + n(),
                lambda a, b: n() - a,
            ]
            values.append(makers[kind](a, b))
        return values[-1] + values[-2] * n()

    check(block, seed)
