"""Convolution and pooling over three axes, against float64."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import tilework as tw
from tests.support import reference
from tests.support.convolution import WINOGRAD_BOUNDS, Case, cases, convolve, pairs
from tests.support.harness import (
    assert_sum,
    dtypes,
    model_of,
    normal,
    options_for,
    run,
    seeds,
    sizes,
)
from tests.support.networks import relative_error
from tests.support.values import KINDS, QUIET_REFERENCES, floats, kinds
from tilework.backends.cpu import cost
from tilework.graph.dtypes import FLOAT16

pytestmark = QUIET_REFERENCES

ONES = (1, 1, 1)
CUBE = Case(8, 24, 1, (3, 3, 3), ONES, ONES, ((1, 1),) * 3, extra=(4, 8, 9))
GROUPED_CUBE = replace(CUBE, depth=16, group_outputs=17, groups=2, dilation=(1, 2, 1))
GROUPED = Case(4, 6, 2, (3, 2, 3), (2, 1, 2), (1, 2, 1), ((1, 0), (0, 2), (2, 1)), (5, 4, 6))
few = settings(max_examples=max(settings().max_examples // 3, 3))


def triples(values):
    return st.tuples(values, values, values)


def volumes(**fixed):
    own = {
        "depth": sizes(17),
        "group_outputs": sizes(33),
        "kernel": triples(st.integers(1, 3)),
        "stride": triples(st.integers(1, 2)),
        "dilation": triples(st.sampled_from([1, 1, 2])),
        "padding": triples(pairs(st.integers(0, 3))),
        "extra": triples(st.integers(0, 5)),
        "values": kinds,
    }
    return cases(**(own | fixed))


@few
@given(case=volumes(), dtype=dtypes, method=st.sampled_from(["gemm", "direct"]))
@example(case=GROUPED, dtype="float32", method="gemm")
@example(case=GROUPED, dtype="float32", method="direct")
@example(case=replace(GROUPED, depth=16, batch=2), dtype="float32", method="gemm")
@example(case=replace(CUBE, depth=3, batch=2), dtype="float32", method="gemm")
def test_convolution(isa, case, dtype, method):
    kernel, *result = convolve(case, method, dtype)
    assert kernel.startswith(method)
    assert_sum(*result)


@few
@given(
    volumes(
        depth=st.just(1),
        group_outputs=st.just(1),
        groups=sizes(37),
        kernel=st.sampled_from([(3, 3, 3), (2, 5, 5), (5, 1, 1)]),
    )
)
@example(replace(CUBE, depth=1, group_outputs=1, groups=37, batch=2))
@example(replace(CUBE, depth=1, group_outputs=1, groups=37, batch=2, residual=False, planes=(1, 1)))
def test_depthwise(isa, case):
    assert_sum(*convolve(case, "direct")[1:])


@few
@given(
    case=volumes(
        groups=st.just(1),
        depth=st.sampled_from([4, 12, 20]),
        group_outputs=st.sampled_from([17, 32]),
        kernel=st.sampled_from([(1, 3, 3), (2, 3, 3), (3, 3, 3)]),
        stride=st.just(ONES),
        dilation=st.sampled_from([ONES, ONES, (1, 2, 3)]),
        values=st.just("normal"),
    )
)
@example(case=replace(CUBE, extra=(18, 5, 9), batch=2))
@example(case=GROUPED_CUBE)
def test_winograd(microkernel, monkeypatch, case):
    if microkernel.a_type == FLOAT16:
        pytest.skip("Winograd never takes this kernel")
    m, r = max(tile for tile in WINOGRAD_BOUNDS[microkernel.weight_type.name] if tile[1] == 3)
    monkeypatch.setattr(cost, "winograd_cycles", lambda _, tile, __: tile.outputs != m)
    options = options_for(microkernel) | {"fast_math": True}
    kernel, got, expected, *_ = convolve(case, "winograd", **options)
    assert kernel == f"winograd F({m}x{m},{r}x{r}) {microkernel}"
    assert relative_error(got, expected) < WINOGRAD_BOUNDS[microkernel.weight_type.name][m, r]


@pytest.mark.parametrize("case", [replace(CUBE, group_outputs=8), GROUPED_CUBE])
def test_winograd_is_the_same_in_stages(case):
    case = replace(case, extra=(3, 1, 1))
    alone, staged = (convolve(case, "winograd", threads=n)[1] for n in (1, 16))
    np.testing.assert_array_equal(alone, staged)


@pytest.mark.parametrize("values", KINDS)
@pytest.mark.parametrize("case", [CUBE, GROUPED_CUBE], ids=["dense", "grouped"])
def test_winograd_keeps_wild_values_to_their_windows(values, case):
    _, got, expected, magnitude, terms = convolve(replace(case, values=values), "winograd")
    assert_sum(got, expected, magnitude, 16 * terms)


@few
@given(
    kernel=triples(st.integers(1, 3)),
    stride=triples(st.integers(1, 3)),
    dilation=triples(st.integers(1, 2)),
    padding=triples(pairs(st.integers(0, 1))),
    extra=triples(st.integers(0, 1)),
    groups=st.integers(1, 2),
    seed=seeds,
)
def test_transposed_convolution(kernel, stride, dilation, padding, extra, groups, seed):
    rng = np.random.default_rng(seed)
    x, w, bias = normal(rng, 2, 4, 3, 4, 5), normal(rng, 4, 3, *kernel), normal(rng, 3 * groups)
    geometry = stride, padding, extra, groups, dilation
    got = run(lambda g, x: g.conv_transpose3d(x, w, bias, *geometry), x)
    expected = reference.conv_transpose(x, w, *geometry) + bias.reshape(-1, 1, 1, 1)
    np.testing.assert_allclose(got, expected, atol=2e-5)


@few
@given(
    kernel=triples(st.integers(2, 3)),
    stride=triples(st.integers(1, 3)),
    dilation=triples(st.integers(1, 2)),
    padding=triples(pairs(st.integers(0, 1))),
    ceil_mode=st.booleans(),
    channels=sizes(37),
    seed=seeds,
)
def test_pooling(isa, kernel, stride, dilation, padding, ceil_mode, channels, seed):
    x = floats(np.random.default_rng(seed), "normal", 2, channels, 5, 6, 7)

    def build(g, x):
        means = (
            g.avg_pool3d(x, kernel, stride, padding, ceil_mode, counts, dilation)
            for counts in (False, True)
        )
        return [g.max_pool3d(x, kernel, stride, padding, dilation, ceil_mode), *means]

    for got, kind in zip(run(build, x), ("max", "average", "average_with_padding"), strict=True):
        expected = reference.pool(x, kind, kernel, stride, padding, dilation, ceil_mode)
        np.testing.assert_allclose(got, expected, atol=1e-5)


def test_one_tap_may_have_any_dilation():
    x = normal(np.random.default_rng(0), 1, 16, 4, 9, 9)
    np.testing.assert_array_equal(run(lambda g, x: g.max_pool3d(x, 1, dilation=2**40), x), x)


def test_padding_a_norm_and_a_residual_fuse_whatever_the_sizes():
    rng = np.random.default_rng(0)
    w, mean = normal(rng, 5, 5, 3, 3, 3), normal(rng, 5)
    g = tw.Graph()
    x = g.input("x", ("n", 5, "d", "h", "w"))
    y = g.conv3d(g.pad(x, [(0, 0), (0, 0), (2, 0), (1, 1), (0, 2)]), w)
    g.output("y", g.relu(g.batch_norm(y, mean=mean, var=np.full(5, 4.0), eps=0) + x))
    model = tw.compile(g)
    assert len([row for row in model.explain() if row.nodes]) == 1
    for shape in ((1, 5, 1, 1, 1), (2, 5, 5, 5, 5)):
        x = normal(rng, *shape)
        sums = reference.conv(x, w, ONES, ((2, 0), (1, 1), (0, 2)), ONES)
        expected = np.maximum((sums - mean.reshape(5, 1, 1, 1)) / 2 + x, 0)
        np.testing.assert_allclose(model(x), expected, atol=1e-4)


@pytest.mark.parametrize("groups", [1, 16])
def test_quantized_convolution_multiplies_integers(isa, groups):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 256, (2, 16, 4, 5, 6), np.uint8)
    w = rng.integers(-128, 128, (16, 16 // groups, 3, 3, 3), np.int8)
    scales = 2.0 ** -rng.integers(4, 8, 16)

    def build(g, x):
        filters = g.dequantize(g.constant(w, dtype="int8"), scales, axis=0)
        return g.conv3d(g.dequantize(x, 0.5, 7), filters, padding=1, groups=groups)

    model = model_of(build, x)
    assert [row.precision for row in model.explain() if "conv3d" in row.op] == ["int8"]
    sums = reference.conv(x - 7.0, w, ONES, ((1, 1),) * 3, ONES, groups)
    np.testing.assert_array_equal(model(x), sums * scales.reshape(-1, 1, 1, 1) / 2)


def test_devices_leave_volumes_to_the_cpu(convolver):
    assert_sum(*convolve(GROUPED, "auto")[1:])


def test_mistakes_are_named():
    g = tw.Graph()
    image, volume = g.input("image", (1, 2, 4, 4)), g.input("volume", (1, 2, 1, 4, 4))
    filters = np.ones((2, 2, 3, 3, 3))
    for message, mistake in {
        "a volume .* with 5 axes": lambda: g.conv3d(image, filters),
        "filters with 4 axes": lambda: g.conv2d(volume, filters),
        "at least 3 slices": lambda: g.conv3d(volume, filters),
        "one integer or 3 for stride": lambda: g.max_pool3d(volume, 1, (1, 1)),
        "1, 3 or 6 sizes for padding": lambda: g.conv3d(volume, filters, padding=(1, 1)),
    }.items():
        with pytest.raises(tw.ModelError, match=message):
            mistake()
