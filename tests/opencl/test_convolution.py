"""What is particular to convolution on OpenCL. The shared tests are in `tests/kernels`."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import tilework as tw
from tests.support import reference
from tests.support.convolution import WINOGRAD_BOUNDS, Case, cases, convolve
from tests.support.harness import assert_sum, dtypes, normal, run
from tests.support.networks import relative_error
from tilework.backends.opencl import conv_methods
from tilework.backends.opencl.winograd import TILES

pytestmark = pytest.mark.opencl


@given(cases(), dtypes)
@example(Case(depth=3, group_outputs=64, kernel=(7, 7), stride=(2, 2)), "float32")
@example(Case(depth=3, group_outputs=64, kernel=(7, 7), stride=(2, 2)), "float16")
@example(Case(depth=600, group_outputs=16, extra=(2, 3)), "float32")
@example(Case(5, 7, groups=3, kernel=(1, 1), padding=((0, 0), (0, 0)), constant=False), "float16")
def test_implicit_gemm(case, dtype):
    kernel, *result = convolve(case, "gemm", dtype)
    assert kernel.startswith("gemm")
    assert_sum(*result)


@pytest.mark.parametrize(("depth", "variant"), [(2, "paired"), (64, "paired"), (63, "single")])
def test_direct_fp16_1x1_pairs_even_depths(depth, variant):
    case = Case(depth, 40, kernel=(1, 1), stride=(2, 1), padding=((0, 0), (0, 0)))
    kernel, *result = convolve(case, "direct", "float16")
    assert kernel.startswith(f"direct 1x1 fp16 {variant}")
    assert_sum(*result)


@pytest.mark.parametrize(("m", "r"), [(m, r) for r in TILES for m in TILES[r]])
@given(
    case=cases(
        depth=st.sampled_from([5, 19]),
        group_outputs=st.sampled_from([17, 33]),
        groups=st.just(1),
        stride=st.just((1, 1)),
        dilation=st.just((1, 1)),
        residual=st.just(True),
    )
)
@example(case=Case(depth=16, group_outputs=32, extra=(20, 13), batch=2))
def test_winograd(monkeypatch, m, r, case):
    monkeypatch.setitem(conv_methods.TILES, r, (m,))
    kernel, got, expected, *_ = convolve(replace(case, kernel=(r, r)), "winograd", fast_math=r > 3)
    assert kernel.startswith(f"winograd F({m}x{m},{r}x{r})")
    assert relative_error(got, expected) < WINOGRAD_BOUNDS["float32"][m, r]


def test_winograd_sums_doubtful_outputs_directly():
    """Small enough for Oclgrind. `test_winograd_repair.py` has more."""
    rng = np.random.default_rng(0)
    x, w = normal(rng, 1, 3, 5, 6), normal(rng, 2, 3, 3, 3)
    x[0, 0, 0, 0], x[0, 2, 4, 5] = 1e8, np.nan
    got = run(lambda g, x: g.conv2d(x, w, padding=1), x, conv_method="winograd")
    np.testing.assert_allclose(got, reference.conv(x, w, padding=((1, 1), (1, 1))), 1e-4, 1e-4)


@pytest.mark.parametrize("case", [Case(16, 16, groups=2), Case(16, 16, dilation=(1, 2))])
def test_winograd_needs_one_group_and_no_dilation(case):
    with pytest.raises(tw.UnsupportedError, match="one group and no dilation"):
        convolve(case, "winograd")


@pytest.mark.parametrize(("size", "dtype"), [(5, "float32"), (7, "float32"), (3, "float16")])
def test_less_stable_winograd_needs_fast_math(size, dtype):
    with pytest.raises(tw.UnsupportedError, match="needs fast_math"):
        convolve(Case(16, 16, kernel=(size, size)), "winograd", dtype)
