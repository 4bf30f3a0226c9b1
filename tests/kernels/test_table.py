"""The kernel table, and how the ISA is chosen."""

import numpy as np
import pytest
from hypothesis import given

import tilework as tw
from tests.support.harness import matrix_rows, model_of, normal, seeds, sizes
from tilework import _native
from tilework.backends.cpu.machine import ISAS, Machine
from tilework.backends.region import Region

X = np.ones((64, 64), np.float32)


def kernel_of(**options):
    [row] = matrix_rows(model_of(lambda g, x: g.fully_connected(x, X), X, **options))
    return row.kernel


def test_the_expected_isas_are_found(request):
    found = [name for name, isa in ISAS.items() if isa.supported]
    assert found[0] == "scalar"
    if expected := request.config.getoption("expect_isas"):
        assert found == expected.split(",")


def test_the_best_kernels_run_by_default():
    def best(name):
        return [i.name for i in ISAS.values() if any(k.name == name for k in i.gemm_kernels)][-1:]

    assert f"fp32 {best('fp32')[0]} " in kernel_of()
    assert f"fp16 paired {best('fp16 paired')[0]} " in kernel_of(precision="float16")
    for isa in best("bf16") if Machine(1).multiplies_bfloat16 else []:
        assert f"bf16 {isa} " in kernel_of(fast_math=True)


def test_the_cap_is_obeyed(isa):
    assert Machine(1).isa == isa
    assert kernel_of().split()[2] in list(ISAS)[: list(ISAS).index(isa) + 1]


def test_an_unknown_cap_lists_the_known(monkeypatch):
    monkeypatch.setenv("TILEWORK_ISA", "mmx")
    with pytest.raises(tw.DeviceError, match=r"TILEWORK_ISA 'mmx'.*'scalar'"):
        kernel_of()


@given(depth=sizes(129), cols=sizes(129), seed=seeds)
def test_packing_has_an_inverse(microkernel, depth, cols, seed):
    weights = normal(np.random.default_rng(seed), 2, depth, cols)
    source = Region.standard(0, 0, weights.dtype, weights.shape)
    packed = _native.Weights(Machine(2).cpu, microkernel.native.format, source, 1)
    expected = weights.astype(microkernel.weight_type).astype(np.float32)
    np.testing.assert_array_equal(packed.packed_from(weights).unpack(), expected)


@given(depth=sizes(129), cols=sizes(129), seed=seeds)
def test_packing_of_integers_has_an_inverse(integer_kernel, depth, cols, seed):
    weights = np.random.default_rng(seed).integers(-128, 128, (2, depth, cols), np.int8)
    source = Region.standard(0, 0, weights.dtype, weights.shape)
    packed = _native.Weights(Machine(2).cpu, integer_kernel.native.format, source, 1)
    np.testing.assert_array_equal(packed.packed_from(weights).unpack(), weights)
