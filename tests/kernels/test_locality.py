"""An output depends on the values in its own window, and on no others."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import tilework as tw
from tests.support import reference
from tests.support.convolution import pairs
from tests.support.harness import matrix_rows, model_of, normal, run, seeds, sizes
from tests.support.reference import wide

RNG = np.random.default_rng(0)
IMAGE, FILTERS = normal(RNG, 1, 64, 28, 28), normal(RNG, 64, 64, 3, 3) / 24
ONE = ((1, 1), (1, 1))


def with_pixel(value, x=IMAGE):
    spoiled = x.copy()
    spoiled[0, 3 % x.shape[1], 5, 6] = value
    return spoiled


def pixels(flags):
    return int(flags.any(1).sum())


@pytest.mark.parametrize("method", ["auto", "winograd"])
def test_one_value_spoils_no_other_window(backend, method):
    model = model_of(lambda g, x: g.conv2d(x, FILTERS, padding=1), IMAGE, conv_method=method)
    expected = reference.conv(IMAGE, FILTERS, padding=ONE)
    missed = np.ones(expected.shape, bool)
    missed[..., 4:7, 5:8] = False
    for value in (50, 1e3, 1e8, 3e38, np.inf, np.nan):
        got = model(with_pixel(value))
        assert np.abs(got - expected)[missed].max() < 1e-5
        own = reference.conv(with_pixel(value)[..., 3:8, 4:9], FILTERS)
        np.testing.assert_allclose(got[..., 4:7, 5:8], own, atol=2e-6 * min(3e38, value))


@given(
    channels=pairs(sizes(33)),
    image=pairs(sizes(19)),
    padding=pairs(pairs(st.integers(1, 4))),
    taps=st.sampled_from([2, 3, 3, 5, 7]),
    groups=st.sampled_from([1, 1, 3]),
    dilation=st.sampled_from([(1, 1), (1, 1), (2, 1), (3, 4)]),
    constant=st.booleans(),
    seed=seeds,
)
@example((3, 70), (40, 9), ONE, 3, 1, (1, 1), True, 0)
@example((9, 9), (20, 19), ONE, 2, 1, (1, 1), True, 0)
@example((5, 9), (20, 9), ((9, 1), (3, 3)), 3, 2, (2, 3), True, 0)
def test_winograd_errs_by_each_window_alone(
    backend, channels, image, padding, taps, groups, dilation, constant, seed
):
    """Patches and groups differ by orders of magnitude, and some are zero or not finite."""
    if backend == "opencl":
        taps, groups, dilation = max(taps, 3), 1, (1, 1)
    channels = np.add(channels, 16 * (groups > 1))
    rng, image = np.random.default_rng(seed), np.add(image, np.multiply(taps, dilation))
    scales = rng.choice([0, 0, 1, 1, 1, 1e-9, 40, 1e12, 1e30], (2, groups, 12, 12))
    scales = scales.repeat(channels[0], 1).repeat(4, 2).repeat(5, 3)[..., : image[0], : image[1]]
    x = (normal(rng, *scales.shape) * scales).astype(np.float32)
    x.flat[rng.integers(x.size, size=2)] = np.nan, -np.inf
    w = normal(rng, groups * channels[1], channels[0], taps, taps)
    window = {"padding": padding, "dilation": dilation, "groups": groups}
    with np.errstate(invalid="ignore"):
        expected = reference.conv(x, w, **window)
    residual = np.zeros(expected.shape, np.float32)

    def build(g, x, fed_w, z):
        y = g.conv2d(x, w if constant else fed_w, **window, conv_method="winograd")
        return y + g.relu(z)  # The output takes the residual's place.

    got = run(build, x, w, residual, fast_math=taps > 3)
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(got[~finite], expected[~finite])
    largest = np.abs(np.nan_to_num(wide(x), neginf=0)).reshape(2, groups, -1, *image).max(2)
    windows = reference.conv(largest, np.ones((len(w), 1, taps, taps)), **window)
    bound = 2e-5 * max(taps - 2, 1) * windows * np.sqrt(w[0].size)
    assert np.all(np.abs(got[finite] - expected[finite]) <= bound[finite])


def test_the_guard_gives_the_same_bits_on_any_threads_and_keeps_the_residual(isa):
    x, z = with_pixel(1e8) * (np.arange(28) > 2), normal(RNG, *IMAGE.shape)

    def build(g, x, z):
        return g.relu(g.conv2d(x, FILTERS, FILTERS[:, 0, 0, 0], padding=1) * 2 + g.conv2d(z, eye))

    eye = np.eye(64)[..., None, None]
    alone, shared = (run(build, x, z, conv_method="winograd", threads=n) for n in (1, 64))
    np.testing.assert_array_equal(alone, shared)
    np.testing.assert_allclose(alone, run(build, x, z, conv_method="gemm"), rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize(
    ("filters", "reason"),
    [
        (np.ones_like(FILTERS), "one sign"),
        (np.concatenate([FILTERS[1:], -np.abs(FILTERS[:1])]), "one sign"),
        (np.concatenate([FILTERS[1:], np.round(FILTERS[:1] * 100) / 8]), "round numbers"),
        (np.where(FILTERS > 0.15, np.inf, FILTERS), "overflow"),
    ],
)
def test_auto_spares_filters_that_count(backend, filters, reason):
    mask = (RNG.random(IMAGE.shape) < 2e-3).astype(np.float32)
    model = model_of(lambda g, x: g.conv2d(x, filters, padding=1), mask)
    [row] = matrix_rows(model)
    assert not row.kernel.startswith("winograd")
    assert reason in row.note or backend == "opencl"
    if np.isfinite(filters).all():
        counts = reference.conv(mask, filters[-1:], padding=ONE)
        np.testing.assert_array_equal(np.sign(model(mask)[:, -1:]), np.sign(counts))


def test_auto_takes_winograd_beside_dead_filters_and_loads_them_once(isa):
    loads = []
    filters = np.concatenate([FILTERS[1:], 0 * FILTERS[:1]])
    lazy = tw.Lazy(filters.shape, "float32", lambda: loads.append(1) or filters)
    [row] = matrix_rows(model_of(lambda g, x: g.conv2d(x, lazy, padding=1), IMAGE))
    assert row.kernel.startswith("winograd")
    assert loads == [1]


@given(
    kernel=pairs(st.integers(1, 5)),
    stride=pairs(st.integers(1, 4)),
    dilation=pairs(st.integers(1, 4)),
    groups=st.integers(1, 2),
)
@example(kernel=(3, 3), stride=(2, 2), dilation=(1, 1), groups=1)
@example(kernel=(3, 3), stride=(2, 2), dilation=(3, 3), groups=1)
def test_transposed_convolution_has_only_its_own_taps(convolver, kernel, stride, dilation, groups):
    x, w = with_pixel(np.nan, IMAGE[:, :4, :8, :8]), normal(np.random.default_rng(0), 4, 3, *kernel)
    got = run(lambda g, x: g.conv_transpose2d(x, w, None, stride, 0, 0, groups, dilation), x)
    assert pixels(np.isnan(got)) == kernel[0] * kernel[1]


def test_resizing_reads_no_pixel_of_no_weight(backend):
    x = with_pixel(np.nan, IMAGE[:, :4, :8, :8])
    got = run(lambda g, x: g.resize(x, scale=2, mode="linear", coordinates="asymmetric"), x)
    assert pixels(np.isnan(got)) == 9


@pytest.mark.parametrize("margin", [0, 300])
def test_a_large_bin_samples_every_pixel(isa, margin):
    x = (np.arange(600) % 3 == 0).astype(np.float32) * np.ones((1, 1, 2, 1), np.float32)
    x[..., [0, -1]] = 0
    box = np.array([[-margin, 0, 600 + margin, 2]], np.float32)
    got = run(lambda g, x, box: g.roi_align(x, box, [0], 1), x, box)
    np.testing.assert_allclose(got, 199 / (600 + 2 * margin), rtol=1e-4)


def test_a_region_beyond_the_image_reads_nothing(isa):
    x, box = np.full((1, 2, 4, 4), np.nan, np.float32), np.array([[9, 9, 12, 12]], np.float32)
    assert not run(lambda g, x, box: g.roi_align(x, box, [0], 2), x, box).any()
