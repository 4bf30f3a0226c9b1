"""What only OpenCL's activations, norms, reductions and depthwise layers do."""

import numpy as np
import pytest

from tests.support import reference
from tests.support.convolution import Case, convolve
from tests.support.harness import assert_sum, assert_within, normal, run
from tests.support.reference import wide
from tilework.backends.opencl import reduction

pytestmark = pytest.mark.opencl


@pytest.mark.parametrize("name", ["gelu", "gelu_tanh", "logistic", "swish"])
def test_cheaper_activations_are_right_to_the_last_place_of_fp16(name):
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    got, finite = run(lambda g, x: g.activation(x, name), x), np.isfinite(x)
    expected = reference.ACTIVATIONS[name](wide(x[finite]))
    last_place = np.maximum(2.0 ** (np.frexp(expected)[1] - 11), 2.0**-24)
    assert_within(got[finite], expected, 0.7 * last_place)
    on_cpu = run(lambda g, x: g.activation(x, name), x[~finite], target="cpu")
    np.testing.assert_array_equal(got[~finite], on_cpu)


def test_a_norm_of_rows_that_outgrow_the_registers():
    x = normal(np.random.default_rng(0), 3, 2501)
    assert_within(run(lambda g, x: g.layer_norm(x, eps=0), x), reference.normalized(x, 1, 0), 1e-5)


@pytest.mark.parametrize("shape", [(1, 1031, 1), (2, 777, 5)], ids=str)
@pytest.mark.parametrize(("name", "exact"), [("mean", np.mean), ("maximum", np.max)])
def test_long_reductions_in_shares(monkeypatch, name, exact, shape):
    monkeypatch.setattr(reduction, "_WORTH_TWO_LAUNCHES", 1)
    monkeypatch.setattr(reduction, "_room", lambda _: 1024)
    x = normal(np.random.default_rng(0), *shape)
    x[1:, -1, 0] = np.nan
    got = run(lambda g, x: g.reduce(x, name, 1), x)
    np.testing.assert_allclose(got, exact(wide(x), 1), atol=1e-7)


@pytest.mark.parametrize(
    ("kernel", "stride", "dilation"),
    [((2, 10), (1, 2), (1, 3)), ((1, 11), (1, 1), (1, 1)), ((2, 2), (2, 5), (2, 2))],
    ids=["two sweeps in phases", "single taps", "gaps between windows"],
)
def test_depthwise_runs(kernel, stride, dilation):
    case = Case(1, 1, groups=40, kernel=kernel, stride=stride, dilation=dilation, extra=(3, 58))
    name, *result = convolve(case, "direct", "float32")
    assert name.startswith("direct depthwise")
    assert_sum(*result)
