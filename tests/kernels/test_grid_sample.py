"""Sampling on a grid and deformable convolution, against their definitions."""

import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import tilework as tw
from tests.support.harness import model_of, normal, run, seeds, sizes
from tests.support.reference import wide

MODES = ("nearest", "linear", "cubic")
PADDINGS = ("zeros", "border", "reflection")


def weights_of_pixels(positions, size, mode, padding, align_corners):
    """A row for each position along an axis of that size."""
    margin = 4 + math.ceil(abs(positions).max())
    taps = np.arange(-margin, size + margin)
    d = abs(positions[:, None] - taps)
    weights = {
        "nearest": np.rint(positions)[:, None] == taps,
        "linear": np.maximum(1 - d, 0),
        "cubic": np.where(d < 1, (1.25 * d - 2.25) * d * d + 1, -0.75 * (d - 1) * (d - 2) ** 2)
        * (d < 2),
    }[mode]
    mirror = "reflect" if align_corners else "symmetric"
    how = {"zeros": "constant", "border": "edge", "reflection": mirror}[padding]
    return weights @ np.pad(np.eye(size), ((margin, margin), (0, 0)), how)


def sampled(image, positions, mode="linear", padding="zeros", align_corners=False):
    """(channels, points), from a row of positions in pixels for each axis."""
    y = np.broadcast_to(wide(image)[:, None], (len(image), positions.shape[1], *image.shape[1:]))
    for own in positions:
        weights = weights_of_pixels(own, y.shape[2], mode, padding, align_corners)
        y = np.einsum("cpi...,pi->cp...", y, weights)
    return y


@given(
    image=st.lists(st.integers(1, 6), min_size=1, max_size=3),
    channels=sizes(37),
    points=sizes(19),
    rules=st.tuples(st.sampled_from(MODES), st.sampled_from(PADDINGS), st.booleans()),
    seed=seeds,
)
@example(image=[4, 5], channels=3, points=101, rules=("linear", "zeros", False), seed=0)
@example(image=[9, 8], channels=9, points=3, rules=("linear", "reflection", True), seed=0)
@example(image=[4, 5], channels=41, points=101, rules=("cubic", "border", True), seed=0)
def test_grid_sample(isa, image, channels, points, rules, seed):
    rng, rank = np.random.default_rng(seed), len(image)
    x = normal(rng, 2, channels, *image)
    # Sixteenths are exact, and often fall on a pixel or halfway between two.
    grid = (rng.integers(-56, 57, (2, *[2] * (rank - 1), points, rank)) / 16).astype(np.float32)
    got = run(lambda g, x, grid: g.grid_sample(x, grid, *rules), x, grid)
    extents = np.array(image)[:, None]
    for result, pixels, own in zip(got, x, grid, strict=True):
        shares = (wide(own).reshape(-1, rank).T[::-1] + 1) / 2
        positions = shares * (extents - 1) if rules[2] else shares * extents - 0.5
        expected = sampled(pixels, positions, *rules).reshape(channels, *own.shape[:-1])
        np.testing.assert_allclose(result, expected, atol=1e-5)


@pytest.mark.parametrize("channels", [1, 8])
@pytest.mark.parametrize("mode", MODES)
def test_points_far_outside(isa, mode, channels):
    x = np.broadcast_to(np.float32([2, 3, 5]), (1, channels, 1, 3))
    across = np.float32([np.nan, np.inf, -np.inf, 3e38, -1e10])
    grid = np.stack([across, np.zeros_like(across)], -1)[None, None]
    zeros, border, reflection = run(
        lambda g, x, grid: [g.grid_sample(x, grid, mode, padding) for padding in PADDINGS], x, grid
    )
    np.testing.assert_array_equal(zeros[0, -1, 0], [np.nan, 0, 0, 0, 0])
    np.testing.assert_array_equal(border[0, -1, 0], [np.nan, 5, 2, 5, 2])
    assert np.isnan(reflection[..., :3]).all()
    assert 2 <= reflection[0, -1, 0, 4] <= 5


@pytest.mark.parametrize("channels", [1, 8])
def test_a_nan_stays_under_its_taps(channels):
    x = np.ones((1, channels, 4, 4), np.float32)
    x[..., 0, 0] = np.nan
    grid = np.float32([[[[-0.7, -0.7], [0.5, 0.5], [-2, -2], [-2, 0.5]]]])
    got = run(lambda g, x, grid: g.grid_sample(x, grid), x, grid)
    np.testing.assert_array_equal(got[0, 0, 0], [np.nan, 1, 0, 0])


@given(
    kernel=st.lists(st.integers(1, 3), min_size=2, max_size=3),
    channels=st.sampled_from([6, 72]),
    groups=st.integers(1, 3),
    offset_groups=st.integers(1, 3),
    stride=st.integers(1, 2),
    dilation=st.integers(1, 2),
    masked=st.booleans(),
    seed=seeds,
)
def test_deform_conv(kernel, channels, groups, offset_groups, stride, dilation, masked, seed):
    rng, rank, taps = np.random.default_rng(seed), len(kernel), math.prod(kernel)
    image = (3, 4, 3) if rank == 3 else (9, 14)
    size = [(n + 1 - (k - 1) * dilation) // stride + 1 for n, k in zip(image, kernel, strict=True)]
    x, bias = normal(rng, 2, channels, *image), normal(rng, 17 * groups)
    w = normal(rng, 17 * groups, channels // groups, *kernel)
    offsets = 2 * normal(rng, 2, offset_groups * taps * rank, *size)
    mask = normal(rng, 2, offset_groups * taps, *size) ** masked

    def build(g, x, offsets, mask, fed):
        geometry = stride, 1, dilation, groups, offset_groups
        return g.relu(
            g.deform_conv(
                x, offsets, *((w, bias, *geometry, mask) if masked else (fed, bias, *geometry))
            )
        )

    got = run(build, x, offsets, mask, w)[1]
    windows = np.indices(size).reshape(rank, -1) * stride - 1
    places = np.indices(kernel).reshape(rank, taps, 1) * dilation + windows[:, None]
    moves = offsets[1].reshape(offset_groups, taps, rank, -1).swapaxes(1, 2)
    columns = [
        sampled(part, (places + own).reshape(rank, -1)) * gains.reshape(-1)
        for part, own, gains in zip(
            np.split(x[1], offset_groups), moves, np.split(mask[1], offset_groups), strict=True
        )
    ]
    sums = wide(w).reshape(groups, 17, -1) @ np.reshape(columns, (groups, -1, math.prod(size)))
    expected = np.maximum(sums.reshape(len(w), -1) + bias[:, None], 0)
    np.testing.assert_allclose(got, expected.reshape(-1, *size), atol=2e-4)


@pytest.mark.parametrize("options", [{}, {"precision": "float16"}, {"fast_math": True}])
def test_deform_conv_without_offsets_is_a_convolution(options):
    rng = np.random.default_rng(0)
    x, first, w = normal(rng, 1, 8, 6, 7), normal(rng, 8, 8, 1, 1), normal(rng, 8, 8, 3, 3)

    def build(g, x):
        x = g.conv2d(x, first)
        moved = g.deform_conv(x, np.zeros((1, 18, 6, 7)), w, w[:, 0, 0, 0], padding="same")
        return g.relu(moved + x), g.relu(g.conv2d(x, w, w[:, 0, 0, 0], padding=1) + x)

    got, expected = model_of(build, x, **options)(x)
    np.testing.assert_allclose(got, expected, atol=0.5 if options else 1e-4)


def test_deform_conv_takes_its_epilogue_and_little_scratch():
    x, offsets = np.zeros((1, 32, 128, 128), np.float32), np.zeros((1, 18, 128, 128), np.float32)
    w = np.ones((32, 32, 3, 3))
    model = model_of(
        lambda g, *inputs: g.relu(g.deform_conv(*inputs, w, np.ones(32), padding=1)), x, offsets
    )
    assert len([row for row in model.explain() if row.nodes]) == 1
    [program] = model._pipeline.programs
    assert program.schedule([x.shape, offsets.shape]).plan.arena_bytes < 4 * x.nbytes


def test_mistakes_are_named():
    g = tw.Graph()
    x, w = g.input("x", (1, 4, 3, 3)), np.ones((2, 4, 3, 3))
    for message, mistake in {
        "2 coordinates for each point": lambda: g.grid_sample(x, np.ones((1, 2, 2, 3))),
        "1 images in the grid": lambda: g.grid_sample(x, np.ones((2, 2, 2, 2))),
        "padding_mode": lambda: g.grid_sample(x, np.ones((1, 2, 2, 2)), padding_mode="wrap"),
        "18 elements along axis 1 of the offsets": lambda: g.deform_conv(x, x, w),
        "3 offset groups do not divide": lambda: g.deform_conv(x, x, w, offset_groups=3),
    }.items():
        with pytest.raises(tw.ModelError, match=message):
            mistake()
