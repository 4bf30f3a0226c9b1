"""A 1x1 convolution that runs within the depthwise one after it."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import tilework as tw
from tests.support import reference
from tests.support.convolution import TUNED, Case, pairs, wild_cases
from tests.support.harness import assert_within, at_page_end, model_of, normal, sizes
from tests.support.reference import wide
from tests.support.values import QUIET_REFERENCES, floats
from tilework.backends.cpu import cost
from tilework.backends.layouts import CHANNELS_LAST

pytestmark = QUIET_REFERENCES


def is_absorbed(model):
    return any("in pieces" in row.note for row in model.explain())


@given(
    case=wild_cases(
        depth=sizes(16).map(lambda n: 2 * n),
        groups=sizes(129).map(lambda n: n + 1),
        kernel=st.tuples(st.integers(1, 5), TUNED.map(min)),
        stride=pairs(st.integers(1, 2)),
        dilation=st.tuples(st.integers(1, 2), st.just(1)),
    ),
    threads=st.sampled_from([1, 3, 16]),
    fast_math=st.booleans(),
)
@example(case=Case(16, 1, 70, extra=(60, 70)), threads=1, fast_math=False)
@example(case=Case(8, 1, 9, padding=((30, 30), (1, 1)), extra=(3, 90)), threads=16, fast_math=True)
def test_it_gives_the_bits_of_two_steps(isa, monkeypatch, case, threads, fast_math):
    rng, channels = np.random.default_rng(case.seed), case.groups
    image = [(case.kernel[i] - 1) * case.dilation[i] + 1 + case.extra[i] for i in (0, 1)]
    x = floats(rng, case.values, case.batch, case.depth, *image)
    w = normal(rng, channels, case.depth, 1, 1)
    filters, bias = normal(rng, channels, 1, *case.kernel), normal(rng, channels)
    geometry = case.stride, case.padding, case.dilation, channels
    between = np.maximum(reference.conv(x, w) + wide(bias)[:, None, None], 0)
    sums = reference.conv(between, filters, *geometry)
    residual = normal(rng, *sums.shape)

    def build(g, x, fed, z):
        y = g.relu(g.conv2d(x, w, bias))
        y = g.conv2d(y, filters if case.constant else fed, None, *geometry, conv_method="direct")
        return g.transpose(y + z if case.residual else y - 1, CHANNELS_LAST)

    monkeypatch.setattr(cost, "dots_cycles", lambda *_: np.inf)  # Its panels are too narrow.
    results = []
    for pays in (False, True):
        monkeypatch.setattr(cost, "expansion_pays", lambda *_, pays=pays: pays)
        model = model_of(build, x, filters, residual, threads=threads, fast_math=fast_math)
        assert is_absorbed(model) == pays or fast_math
        results.append(model(*map(at_page_end, (x, filters, residual))))
    np.testing.assert_array_equal(*results)
    expected = sums + (residual if case.residual else -1)
    largest = abs(expected).max(where=np.isfinite(expected), initial=1)
    assert_within(
        results[1], expected.transpose(CHANNELS_LAST), (3e-2 if fast_math else 1e-5) * largest
    )


def block(depth, channels, shape, also=None):
    rng, g = np.random.default_rng(0), tw.Graph()
    between = g.conv2d(g.input("x", shape), normal(rng, channels, depth, 1, 1))
    y = g.conv2d(between, normal(rng, channels, 1, 3, 3), padding=1, groups=channels)
    g.output("y", g.transpose(y, CHANNELS_LAST))
    if also:
        g.output("other", also(g, between))
    return tw.compile(g)


@pytest.mark.parametrize("also", [lambda g, x: x, lambda g, x: g.relu(x)], ids=["output", "read"])
def test_a_result_with_another_use_is_kept(isa, also):
    assert not is_absorbed(block(8, 32, (1, 8, 9, 9), also))


def test_deep_layers_on_large_images_stay_apart(isa):
    assert not is_absorbed(block(256, 512, (1, 256, 200, 200)))


def test_the_profile_counts_both_layers_in_one_row(isa):
    model, x = block(8, 32, ("n", 8, 9, 9)), np.ones((3, 8, 9, 9), np.float32)
    first, second = (row for row in model.profile({"x": x}, runs=1) if row.op == "conv2d")
    assert first.seconds == 0
    assert second.gflops * second.seconds * 1e9 == pytest.approx(2 * 3 * 81 * 32 * (8 + 9))
