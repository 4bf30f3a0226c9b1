"""What speech models are made of: convolutions along one axis, instance norms and formulas."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import tilework as tw
from tests.support import reference
from tests.support.convolution import Case, cases, convolve, pairs
from tests.support.harness import EPSILON, at_page_end, model_of, normal, run, seeds, sizes
from tests.support.networks import model_from, relative_error
from tests.support.reference import wide
from tests.support.values import KINDS, QUIET_REFERENCES
from tilework.backends.cpu import row_winograd

pytestmark = QUIET_REFERENCES

# Relative L2 by (m, r): three to five times the measured errors in docs/precision.md.
TILE_BOUNDS = {(4, 3): 2e-6, (4, 5): 3e-6, (5, 6): 8e-6, (4, 7): 8e-6}
SIGNAL = Case(9, 17, kernel=(1, 7), dilation=(1, 3), padding=((0, 0), (9, 9)), extra=(1, 400))


def ops_of(model):
    return [row.op for row in model.explain() if row.kernel not in ("view", "transfer")]


@given(
    case=cases(
        groups=st.just(1),
        constant=st.just(True),
        stride=st.just((1, 1)),
        group_outputs=sizes(129).map(lambda n: n + 16),
        kernel=st.tuples(st.just(1), st.integers(2, 16)),
        dilation=st.tuples(st.just(1), st.sampled_from([1, 1, 2, 5, 60])),
        padding=st.tuples(st.just((0, 0)), pairs(st.integers(0, 20))),
        extra=st.tuples(st.integers(0, 2), st.integers(0, 300)),
    ),
    tile=st.sampled_from(list(TILE_BOUNDS)),
)
@example(case=replace(SIGNAL, kernel=(1, 11), batch=2), tile=(5, 6))
def test_winograd_along_rows(isa, monkeypatch, case, tile):
    monkeypatch.setattr(row_winograd, "_cycles", lambda _, t, __: (t.outputs, t.taps) != tile)
    case = replace(case, kernel=(1, min(case.kernel[1], 3))) if tile == (4, 3) else case
    kernel, got, expected, *_ = convolve(case, "winograd")
    assert kernel.startswith("winograd F({},{})".format(*tile))
    assert relative_error(got, expected) < TILE_BOUNDS[tile]
    np.testing.assert_array_equal(got, convolve(case, "winograd", threads=1)[1])


def column(taps, width, **fields):
    geometry = {"kernel": (taps, 1), "padding": ((3, 2), (0, 0)), "extra": (13, width - 1)}
    return Case(9, 17, **geometry | fields)


@given(taps=st.integers(2, 8), width=sizes(70), gap=st.integers(1, 2), batch=st.integers(1, 2))
@example(taps=3, width=200, gap=1, batch=2)
def test_winograd_down_columns(isa, taps, width, gap, batch):
    case = column(taps, width, dilation=(gap, 1), batch=batch)
    kernel, got, expected, *_ = convolve(case, "winograd")
    assert kernel.startswith("winograd")
    assert relative_error(got, expected) < max(TILE_BOUNDS.values())


def test_columns_of_any_width_and_height():
    rng, g = np.random.default_rng(0), tw.Graph()
    w, padding = normal(rng, 24, 8, 3, 1), ((1, 1), (0, 0))
    x = g.input("x", (1, 8, "height", "width"))
    g.output("y", g.conv2d(x, w, padding=padding, conv_method="winograd") + 1)
    model = tw.compile(g)
    for sides in ((1, 1), (9, 50), (6, 3000)):
        image = normal(rng, 1, 8, *sides)
        expected = reference.conv(image, w, padding=padding) + 1
        np.testing.assert_allclose(model(image), expected, atol=1e-4)


@pytest.mark.parametrize("values", KINDS)
def test_each_kind_of_value_stays_in_its_windows_along_one_axis(values):
    rows = [replace(SIGNAL, kernel=(1, taps)) for taps in (2, 11)]
    for shape in (*rows, column(3, 70), column(9, 7)):
        case = replace(shape, values=values)
        _, got, expected, magnitude, _ = convolve(case, "winograd")
        finite = np.isfinite(expected) & np.isfinite(magnitude)
        np.testing.assert_array_equal(got[~finite], expected[~finite].astype(got.dtype))
        assert np.all(abs(got - expected)[finite] <= 200 * EPSILON * magnitude[finite])


def test_a_signal_of_any_length_takes_its_epilogue_and_keeps_its_layout():
    pytest.importorskip("onnx", reason="the emulated Python has none")
    rng = np.random.default_rng(0)
    w, shift = normal(rng, 32, 32, 5) / 12, normal(rng, 32, 1)
    model = tw.compile(
        model_from(
            """g (float[1, 32, T] x) => (float[1, 32, T] y) {
                first = Conv<pads = [2, 2]>(x, w)  shifted = Add(first, shift)
                h = LeakyRelu<alpha = 0.5>(shifted)
                second = Conv<pads = [2, 2]>(h, w)  sum = Add(h, second)
                y = InstanceNormalization(sum, ones, ones) }""",
            w=w,
            shift=shift,
            ones=np.ones(32, np.float32),
        )
    )
    ops = ops_of(model)
    assert ops[1:4] == ["conv2d + bias + leaky_relu", "conv2d + residual", "channel_moments"]
    assert ops.count("relayout") == 2  # The input and the output.

    def conv(x):
        return reference.conv(x[:, :, None], w[:, :, None], padding=((0, 0), (2, 2)))[:, :, 0]

    for length in (3, 65, 700):
        x = normal(rng, 1, 32, length)
        h = conv(x) + shift
        h = np.maximum(h, h / 2)
        total = h + conv(h)
        y = (total - total.mean(2, keepdims=True)) / np.sqrt(total.var(2, keepdims=True) + 1e-5)
        assert relative_error(model(x), y + 1) < 5e-6


@given(sizes(43), st.sampled_from([1, 3, 70]), sizes(48), sizes(19), seeds)
def test_group_norm_after_a_convolution_bears_a_large_mean(
    backend, groups, width, rows, cols, seed
):
    rng, channels = np.random.default_rng(seed), groups * width
    x = normal(rng, 2, channels, rows, cols) + normal(rng, channels, 1, 1) + 1000
    same = np.ones((channels, 1, 1, 1), np.float32)

    def build(g, x):
        return g.group_norm(g.conv2d(x, same, groups=channels), groups, eps=0.1)

    model, grouped = model_of(build, x), wide(x).reshape(2, groups, -1)
    assert "channel_moments" in ops_of(model)
    centred = grouped - grouped.mean(2, keepdims=True)
    expected = centred / np.sqrt(centred.var(2, keepdims=True) + 0.1)
    np.testing.assert_allclose(model(x), expected.reshape(x.shape), atol=1e-3)


@pytest.mark.parametrize(("dtype", "bound"), [("float32", 2e-6), ("float16", 2e-3)])
@pytest.mark.parametrize("groups", [1, 4, 16])
def test_a_group_norm_as_pytorch_writes_it_takes_two_steps(backend, groups, dtype, bound):
    rng = np.random.default_rng(0)
    shapes = (2, 16, 40, 30), (16, 16, 1, 1), (16, 1, 1)
    x, w, scale = (normal(rng, *shape).astype(dtype) for shape in shapes)

    def build(g, x):
        rows = g.instance_norm(g.reshape(g.conv2d(x, w), (2, groups, -1)))
        return g.conv2d(g.activation(g.reshape(rows, x.shape) * scale + scale, "swish"), w)

    model = model_of(build, x)
    formula = "subtract + multiply + multiply + add + swish"
    assert ops_of(model)[1:5] == ["conv2d", "channel_moments", formula, "conv2d"]
    rows = reference.conv(x, w).reshape(2, groups, -1)
    rows = (rows - rows.mean(2, keepdims=True)) / np.sqrt(rows.var(2, keepdims=True) + 1e-5)
    y = rows.reshape(x.shape) * scale + scale
    assert relative_error(model(x), reference.conv(y / (1 + np.exp(-y)), w)) < bound


@pytest.mark.parametrize("function", ["sin", "cos", "atan"])
def test_trigonometry(backend, function):
    rng = np.random.default_rng(0)
    turns = np.arange(1, 400_000, 7) * np.pi / 2  # Where the result has fewest digits.
    spread = rng.standard_normal(50_000) * 2.0 ** rng.integers(-30, 40, 50_000)
    x = np.float32([0, -0.0, np.inf, -np.inf, np.nan, 1e-40, 3e38, *turns, *spread])
    got = run(lambda g, x: g.apply(function, x), x)
    expected = getattr(np, function.replace("atan", "arctan"))(wide(x))
    ulps = 5 if backend == "opencl" else 2  # As its specification allows.
    np.testing.assert_allclose(got, expected, rtol=ulps * EPSILON)
    assert np.signbit(got[1]) == np.signbit(expected[1])


@given(sizes(48), sizes(256), st.integers(1, 5), st.integers(1, 4), seeds)
def test_a_formula_has_the_bits_of_its_steps(backend, rows, cols, stretch, rounds, seed):
    rng = np.random.default_rng(seed)
    shapes = [(2, rows, cols * stretch), (cols * stretch,), (rows, 1), (2, 1, 1), (2, rows, 1)]
    arrays = [at_page_end(normal(rng, *shape)) for shape in shapes]

    def every_result(g, x, *factors):
        results = [x]
        for factor in factors[:rounds]:
            results.append(scaled := results[-1] * factor - x)
            results.append(wave := g.apply("sin", scaled))
            results.append(g.activation(g.maximum(wave, scaled) / factor, "leaky_relu", 0.1))
        return results[1:]

    fused = model_of(lambda *tensors: every_result(*tensors)[-1], *arrays)
    assert len(ops_of(fused)) <= (rounds + 1) // 2 + 1
    np.testing.assert_array_equal(fused(*arrays), run(every_result, *arrays)[-1])
