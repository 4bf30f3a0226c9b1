"""Every convolution method against float64."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.support import reference
from tests.support.convolution import (
    FAMILIES,
    WINOGRAD_BOUNDS,
    Case,
    cases,
    convolve,
    pairs,
    wild_cases,
)
from tests.support.harness import (
    assert_sum,
    dtypes,
    normal,
    options_for,
    run,
    sizes,
)
from tests.support.networks import relative_error
from tests.support.reference import wide
from tests.support.values import KINDS, QUIET_REFERENCES, floats
from tilework import _native
from tilework.backends.cpu import cost
from tilework.backends.cpu.convolution import direct_format
from tilework.backends.cpu.machine import Machine
from tilework.graph.dtypes import BFLOAT16, FLOAT16

pytestmark = QUIET_REFERENCES


def through(microkernel, case, method):
    if microkernel.weight_type == FLOAT16:
        case = replace(case, depth=case.depth + case.depth % microkernel.native.format.kr)
    types = {"x_type": microkernel.a_type, "weight_type": microkernel.weight_type}
    return convolve(case, method, **types, **options_for(microkernel))


@given(wild_cases())
@example(Case(depth=3, group_outputs=64, kernel=(7, 7), stride=(2, 2)))
@example(Case(depth=600, group_outputs=17, extra=(2, 3)))
@example(Case(depth=16, group_outputs=800, extra=(0, 0)))
def test_gemm_method(microkernel, case):
    kernel, *result = through(microkernel, case, "gemm")
    assert kernel == f"gemm {microkernel}"
    assert_sum(*result)


@given(
    wild_cases(
        depth=st.just(64),
        dilation=pairs(st.integers(3, 12)),
        padding=pairs(pairs(st.integers(6, 12))),
        extra=pairs(st.integers(0, 6)),
    )
)
@example(Case(depth=1400, group_outputs=65, dilation=(7, 7), padding=((7, 7), (7, 7))))
@example(Case(depth=64, group_outputs=9, padding=((9, 9), (9, 9)), extra=(0, 0)))
def test_windows_that_lie_mostly_in_the_padding(microkernel, case):
    assert_sum(*through(microkernel, case, "gemm")[1:])


@given(wild_cases(depth=st.sampled_from([16, 48]), group_outputs=st.integers(1, 15)))
@example(Case(depth=3008, group_outputs=3, extra=(2, 3)))
@example(Case(depth=64, group_outputs=3, dilation=(7, 7), padding=((7, 7), (7, 7))))
@example(Case(depth=16, group_outputs=15, extra=(0, 0)))
def test_a_few_filters_take_dot_products(isa, monkeypatch, case):
    monkeypatch.setattr(cost, "dots_cycles", lambda *_: 0)
    kernel, *result = convolve(case, "gemm")
    dots = Machine(1).microkernels.get("fp32 dots")
    assert ("dots" in kernel) == bool(dots and case.group_outputs < dots.native.format.kr)
    assert_sum(*result)


@given(wild_cases(kernel=st.just((1, 1)), groups=st.just(1), depth=sizes(129)))
def test_direct_1x1(microkernel, case):
    kernel, *result = through(microkernel, case, "direct")
    assert kernel == f"direct 1x1 {microkernel}"
    assert_sum(*result)


@pytest.mark.parametrize(
    ("depth", "variant"), [(2, "paired"), (64, "paired"), (1, "single"), (63, "single")]
)
def test_fp16_1x1_pairs_even_depths(isa, depth, variant):
    case = Case(depth, 40, kernel=(1, 1), stride=(2, 1), padding=((0, 0), (0, 0)), constant=False)
    kernel, *result = convolve(case, "auto", "float16")
    assert kernel.startswith(f"direct 1x1 fp16 {variant}")
    assert ("fmlal" in kernel) == (
        variant == "paired" and "fp16 paired fmlal" in Machine(1).microkernels
    )
    assert_sum(*result)


@pytest.mark.parametrize("family", FAMILIES)
@given(data=st.data(), dtype=dtypes)
def test_direct_method(convolver, family, data, dtype):
    kernel, *result = convolve(data.draw(FAMILIES[family]), "direct", dtype)
    assert kernel.startswith("direct")
    assert convolver == "opencl" or convolver in kernel.split()
    assert_sum(*result)


@pytest.mark.parametrize("family", ["dense", "small groups", "any groups"])
@given(data=st.data(), wide_groups=st.sampled_from([None, None, 16, 32]))
def test_direct_method_in_bfloat16(isa, monkeypatch, family, data, wide_groups):
    if not direct_format(BFLOAT16, Machine(1)):
        pytest.skip("the ISA has no BF16 arithmetic")
    monkeypatch.setattr(_native, "SLOW_BFLOAT16", False)
    monkeypatch.setattr(cost, "direct_cycles", lambda format, *_: -format.kr)
    case = data.draw(FAMILIES[family])
    case = replace(case, depth=2 * case.depth, group_outputs=wide_groups or case.group_outputs)
    kernel, *result = convolve(case, "direct", "float32", BFLOAT16, BFLOAT16, fast_math=True)
    assert f"bf16 {isa}" in kernel
    assert_sum(*result)


@pytest.mark.parametrize("planes", [False, True])
def test_direct_method_cuts_wide_images_into_patches(isa, planes):
    case = Case(1, 1, groups=40, extra=(40, 300), batch=2, residual=not planes, planes=[planes] * 2)
    assert_sum(*convolve(case, "direct")[1:])


@pytest.mark.parametrize("width", [5, 7])
def test_wide_depthwise_filters(isa, width):
    case = Case(1, 1, groups=43, kernel=(3, width), padding=((1, 1), (3, 2)), residual=False)
    assert_sum(*convolve(case, "direct")[1:])


@given(
    case=cases(
        stride=st.just((1, 1)),
        dilation=pairs(st.sampled_from([1, 1, 2, 3])),
        group_outputs=sizes(65).map(lambda n: n + 16),
    )
)
@example(case=Case(depth=16, group_outputs=17, extra=(40, 33), batch=2))
@example(case=Case(depth=5, group_outputs=17, groups=3, dilation=(2, 5), extra=(9, 22)))
def test_winograd(microkernel, monkeypatch, case):
    if microkernel.a_type == FLOAT16:
        pytest.skip("transformed inputs would overflow FP16, so Winograd never takes this kernel")
    if case.groups > 1:
        case = replace(case, depth=case.depth + 16)
    if microkernel.weight_type == FLOAT16:
        case = replace(case, depth=case.depth + case.depth % microkernel.native.format.kr)
    for (m, r), bound in WINOGRAD_BOUNDS[microkernel.weight_type.name].items():
        monkeypatch.setattr(cost, "winograd_cycles", lambda _, tile, __, m=m: tile.outputs != m)
        options = options_for(microkernel) | {"fast_math": True}
        kernel, got, expected, *_ = convolve(replace(case, kernel=(r, r)), "winograd", **options)
        assert kernel == f"winograd F({m}x{m},{r}x{r}) {microkernel}"
        assert relative_error(got, expected) < bound


@pytest.mark.parametrize("values", KINDS)
@pytest.mark.parametrize("method", ["gemm", "direct", "winograd"])
def test_each_kind_of_value_stays_in_its_windows(convolver, method, values):
    if convolver == "gles" and method != "direct":
        pytest.skip("it has only the direct method")
    assert_sum(*convolve(Case(9, 17, values=values), method)[1:])


def test_winograd_on_a_tiny_fp16_image(backend):
    case = Case(8, 16, extra=(3, 3))
    _, winograd, *_ = convolve(case, "winograd", "float16", fast_math=True)
    _, gemm, *_ = convolve(case, "gemm", "float16")
    assert winograd.shape == (1, 16, 4, 4)
    assert relative_error(winograd, gemm) < 5e-3


@given(
    case=wild_cases(depth=sizes(9), group_outputs=sizes(9), extra=pairs(st.integers(0, 5))),
    output_padding=pairs(st.integers(0, 3)),
    dtype=dtypes,
)
def test_transposed(convolver, case, output_padding, dtype):
    rng = np.random.default_rng(case.seed)
    image = [1 + case.extra[i] + -(-sum(case.padding[i]) // case.stride[i]) for i in (0, 1)]
    x = floats(rng, case.values, case.batch, case.groups * case.depth, *image, dtype=dtype)
    w = normal(rng, x.shape[1], case.group_outputs, *case.kernel, dtype=dtype)
    bias = normal(rng, case.groups * case.group_outputs, dtype=dtype)
    geometry = (case.stride, case.padding, output_padding, case.groups, case.dilation)

    def build(g, x, fed_w):
        return g.conv_transpose2d(x, w if case.constant else fed_w, bias, *geometry)

    got, shift = run(build, x, w, conv_method="gemm"), wide(bias)[:, None, None]
    magnitude = reference.conv_transpose(abs(x), abs(w), *geometry) + abs(shift)
    expected = reference.conv_transpose(x, w, *geometry) + shift
    assert_sum(got, expected, magnitude, case.depth * w[0, 0].size)


@pytest.mark.parametrize("method", ["gemm", "direct"])
class TestKnownFaults:
    def test_same_padding_puts_the_odd_pixel_last(self, convolver, method):
        x, w = np.arange(1, 5, dtype=np.float32).reshape(1, 1, 1, 4), np.ones((1, 1, 1, 2))
        for padding, expected in (("same", [3, 5, 7, 4]), ("same_lower", [1, 3, 5, 7])):
            got = run(lambda g, x, p=padding: g.conv2d(x, w, padding=p), x, conv_method=method)
            assert got.ravel().tolist() == expected

    def test_groups_on_one_pixel(self, convolver, method):
        x = np.array([0, 0, 0, 1], np.float32).reshape(1, 4, 1, 1)
        got = run(lambda g, x: g.conv2d(x, np.ones((16, 2, 1, 1)), groups=2), x, conv_method=method)
        assert got.ravel().tolist() == [0] * 8 + [1] * 8

    def test_dilated_depthwise(self, convolver, method):
        x, w = np.ones((1, 4, 5, 5), np.float32), np.full((4, 1, 3, 3), 1 / 9)
        got = run(lambda g, x: g.conv2d(x, w, np.ones(4), 1, 2, 2, 4), x, conv_method=method)
        np.testing.assert_allclose(got[0, :, 2, 2], 2, rtol=1e-6)
        np.testing.assert_allclose(got[0, :, 0, 0], 13 / 9, rtol=1e-6)

    def test_denormals_are_flushed_on_every_thread(self, isa, method):
        x, w = np.ones((1, 16, 24, 24), np.float32), np.full((16, 16, 3, 3), 1e-42, np.float32)
        assert not run(lambda g, x: g.conv2d(x, w), x, conv_method=method).view(np.uint32).any()
        assert (np.float32(1e-42) * np.float32(2)).view(np.uint32) != 0
