"""The one-call forms."""

import numpy as np
import pytest

import tilework as tw
from tests.support import reference
from tests.support.harness import normal
from tests.support.networks import relative_error
from tilework.runtime.program import Program

RNG = np.random.default_rng(0)
A, B, C = normal(RNG, 5, 70), normal(RNG, 70, 33), normal(RNG, 5, 33)


def test_gemm():
    got = tw.ops.gemm(A, B, C, alpha=0.25, beta=0.35, activation="relu")
    np.testing.assert_allclose(got, np.maximum(0.25 * A @ B + 0.35 * C, 0), atol=1e-5)
    np.testing.assert_allclose(tw.ops.gemm(A.T, B.T, trans_a=True, trans_b=True), A @ B, atol=1e-4)
    assert tw.ops.gemm([[1, 2]], [[3], [4]], 1) == 12


@pytest.mark.parametrize("method", ["auto", "gemm", "direct", "winograd"])
@pytest.mark.parametrize("given", [np.asarray, tw.ops.pack])
def test_conv2d(method, given):
    x, w, bias = normal(RNG, 2, 5, 9, 8), normal(RNG, 7, 5, 3, 3), normal(RNG, 7)
    got = tw.ops.conv2d(x, given(w), bias, padding=[1, 0], activation="abs", conv_method=method)
    expected = abs(reference.conv(x, w, padding=((1, 1), (0, 0))) + bias[:, None, None])
    assert relative_error(got, expected) < 1e-5


def test_float16_in_gives_float16_out():
    got = tw.ops.gemm(A.astype("f2"), B.astype("f2"))
    assert got.dtype == np.float16
    assert relative_error(got, A @ B) < 1e-3


def test_arrays_are_read_anew_and_snapshots_are_not():
    w = B.T.copy()
    packed, before = tw.ops.pack(w), tw.ops.fully_connected(A, w)
    w *= 2
    np.testing.assert_array_equal(tw.ops.fully_connected(A, w), 2 * before)
    np.testing.assert_array_equal(tw.ops.fully_connected(A, packed), before)
    np.testing.assert_array_equal(tw.ops.fully_connected(A[:2], packed), before[:2])
    assert len(packed._packed) == 1


def test_a_snapshot_carries_its_fast_math():
    w = normal(RNG, 400, 70)
    packed, exact = tw.ops.pack(w, fast_math=True), tw.ops.fully_connected(A[:1], w)
    assert 1e-4 < relative_error(tw.ops.fully_connected(A[:1], packed), exact) < 5e-3
    np.testing.assert_array_equal(tw.ops.fully_connected(A[:1], packed, fast_math=False), exact)


TARGETS = ["cpu", *(pytest.param(t, marks=getattr(pytest.mark, t)) for t in ("opencl", "gles"))]
IMAGE, FILTERS = normal(RNG, 1, 4, 6, 6), normal(RNG, 6, 4, 3, 3)
WITH_NUMBERS = {
    "gemm": (
        lambda n, **o: tw.ops.gemm(A, B, C, n, -n, activation=("lu_bounded_relu", n, -n / 2), **o),
        lambda n: np.clip(n * A @ B - n * C, -n / 2, n),
    ),
    "fully_connected": (
        lambda n, **o: tw.ops.fully_connected(A, B.T, activation=("bounded_relu", n), **o),
        lambda n: np.clip(A @ B, 0, n),
    ),
    "conv2d": (
        lambda n, **o: tw.ops.conv2d(IMAGE, FILTERS, activation=("linear", n, 2 * n), **o),
        lambda n: n * reference.conv(IMAGE, FILTERS) + 2 * n,
    ),
    "conv2d in groups": (
        lambda n, **o: tw.ops.conv2d(
            IMAGE, FILTERS[:, :2], groups=2, activation=("linear", n), **o
        ),
        lambda n: n * reference.conv(IMAGE, FILTERS[:, :2], groups=2),
    ),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("call", "expected"), WITH_NUMBERS.values(), ids=WITH_NUMBERS)
def test_new_numbers_compile_and_plan_nothing(call, expected, target, monkeypatch):
    call(0.5, target=target)
    monkeypatch.delattr(tw.ops, "compile_on")
    monkeypatch.delattr(Program, "schedule")
    for n in (0.25, 3.0, 7):
        assert relative_error(call(n, target=target), expected(n)) < 1e-5


def test_beta_0_reads_no_c_after_another_beta():
    tw.ops.gemm(A, B, C, beta=2)
    np.testing.assert_array_equal(tw.ops.gemm(A, B, C * np.nan, beta=0), tw.ops.gemm(A, B))


def test_out_may_be_strided_or_an_operand():
    expected, c = tw.ops.gemm(A, B, C), C.copy()
    for out in (np.empty_like(C), np.empty_like(C, order="F"), c):
        assert tw.ops.gemm(A, B, c, out=out) is out
        np.testing.assert_array_equal(out, expected)


BAD_CALLS = {
    "expected 5 columns in the left operand": lambda: tw.ops.gemm(A, C),
    "c of shape .* does not broadcast": lambda: tw.ops.gemm(A, B, A),
    "input 'b': expected dtype float32, got int64": lambda: tw.ops.gemm(A, B.astype(np.int64)),
    "input 'b'.*NoneType": lambda: tw.ops.gemm(A, None),
    r"float32 \(5, 33\) for out": lambda: tw.ops.gemm(A, B, out=A),
    "read-only": lambda: tw.ops.gemm(A, B, out=np.broadcast_to(C, C.shape)),
    "unknown activation": lambda: tw.ops.gemm(A, B, activation="rleu"),
    r"\(name, a, b\)": lambda: tw.ops.conv2d(A[None, None], A[None, None], activation=()),
    "a number for alpha": lambda: tw.ops.gemm(A, B, alpha={}),
    "as a setting": lambda: tw.ops.gemm(A, B, trans_a={}),
}


@pytest.mark.parametrize("message", BAD_CALLS)
def test_bad_calls(message):
    with pytest.raises(tw.InputError, match=message):
        BAD_CALLS[message]()
