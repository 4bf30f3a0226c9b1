"""Fourier transforms against NumPy's, and the windows and filter banks that go with them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx.reference import ReferenceEvaluator

import tilework as tw
from tests.support.harness import at_page_end, seeds
from tests.support.networks import model_from, relative_error

TYPES = {"float16": ("float16", 1e-3), "float32": ("float", 1e-7), "float64": ("double", 1e-14)}
lengths = st.sampled_from([1, 2, 3, 4, 5, 7, 8, 11, 12, 20, 22, 49, 64, 97, 210, 400, 1031])


def as_complex(x):
    x = x.astype(np.float64)
    return x[..., 0] + 1j * x[..., 1] if x.shape[-1] == 2 else x[..., 0]


def as_parts(z):
    return np.stack([z.real, z.imag], -1) if np.iscomplexobj(z) else z[..., None]


@given(
    st.sampled_from(["fft", "ifft", "rfft", "irfft"]),
    st.sampled_from(list(TYPES)),
    lengths,
    lengths,
    st.integers(0, 2),
    st.integers(1, 2),
    seeds,
)
def test_dft(kind, dtype, samples, length, axis, parts, seed):
    name, tolerance = TYPES[dtype]
    model = model_from(
        f"""g ({name}[A, B, C, P] x, int64 n) => ({name}[A, B, C, Q] y) {{
            y = DFT<inverse = {int("i" in kind)}, onesided = {int("r" in kind)}>(x, n, axis) }}""",
        20,
        axis=np.array(axis),
    )
    shape = [3, 2, 7, 1 if kind == "rfft" else parts]
    shape[axis] = samples
    x = np.random.default_rng(seed).standard_normal(shape).astype(dtype)
    got = tw.compile(model)(at_page_end(x), np.array(length))
    expected = as_parts(getattr(np.fft, kind)(as_complex(x), length, axis))
    assert got.dtype == dtype
    assert relative_error(got, expected) < tolerance


def test_a_long_prime_length():
    model = model_from("g (float[1, N, 2] x) => (float[1, N, 2] y) { y = DFT(x) }")
    x = np.random.default_rng(0).standard_normal((1, 100_003, 2), np.float32)
    assert relative_error(tw.compile(model)(x), as_parts(np.fft.fft(as_complex(x)))) < 1e-7


def stft(window, hop, onesided=1, **options):
    text = f"""g (float[B, N, P] x) => (float[B, F, K, 2] y) {{
        y = STFT<onesided = {onesided}>(x, hop, window) }}"""
    return tw.compile(model_from(text, hop=np.array(hop), window=window), **options)


@given(lengths, st.integers(1, 170), st.integers(0, 500), st.integers(1, 2), seeds)
def test_stft(length, hop, extra, parts, seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((2, length + extra, parts), np.float32)
    window = rng.standard_normal(length, np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(as_complex(x), length, 1)[:, ::hop]
    expected = (np.fft.rfft if parts == 1 else np.fft.fft)(frames * window)
    got = stft(window, hop, 2 - parts, threads=3)(at_page_end(x))
    assert relative_error(got, as_parts(expected)) < 1e-7


def test_the_count_of_frames():
    model = stft(np.ones(400, np.float32), 160)
    assert model(np.ones((1, 1200, 1), np.float32)).shape == (1, 6, 201, 2)
    with pytest.raises(tw.InputError, match="at least 400 samples"):
        model(np.ones((1, 399, 1), np.float32))
    with pytest.raises(tw.InputError, match="real signal"):
        model(np.ones((1, 400, 2), np.float32))
    with pytest.raises(tw.ModelError, match="between frames"):
        stft(np.ones(4, np.float32), 0)


def test_a_frame_depends_on_its_own_samples_and_keeps_real_bins_real():
    x = np.random.default_rng(0).standard_normal((1, 220, 1), np.float32)
    x[0, 30] = np.nan
    y = stft(np.ones(22, np.float32), 22)(x)[0]
    assert np.isnan(y).any((1, 2)).tolist() == [frame == 1 for frame in range(10)]
    assert not y[:, [0, -1], 1].any()


@pytest.mark.parametrize("op", ["HannWindow", "HammingWindow", "BlackmanWindow"])
@pytest.mark.parametrize("periodic", [0, 1])
def test_windows(op, periodic):
    model = model_from(f"g (int64 n) => (float[N] y) {{ y = {op}<periodic = {periodic}>(n) }}")
    compiled = tw.compile(model)
    for size in map(np.array, (2, 7, 400)):
        [expected] = ReferenceEvaluator(model).run(None, {"n": size})
        np.testing.assert_allclose(compiled(size), expected, atol=1e-6)


def test_mel_weights():
    model = model_from("""g (int64 m, int64 n, int64 rate, float low, float high) => (float[K, M] y)
        { y = MelWeightMatrix(m, n, rate, low, high) }""")
    compiled = tw.compile(model)
    for sizes in [(80, 400, 16000), (5, 64, 22050), (128, 2048, 44100)]:
        arrays = [*map(np.array, sizes), *map(np.array, np.float32([20, 7600]))]
        feed = dict(zip(["m", "n", "rate", "low", "high"], arrays, strict=True))
        [expected] = ReferenceEvaluator(model).run(None, feed)
        np.testing.assert_allclose(compiled(*arrays), expected, atol=1e-6)
