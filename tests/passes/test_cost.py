"""The CPU's cost model, on kernels that this CPU need not have."""

from types import SimpleNamespace

import pytest

from tilework import _native
from tilework.backends.cpu.cost import gemm_cycles
from tilework.backends.cpu.machine import Microkernel


def kernel(a_type, weight_type, kr=1):
    format = SimpleNamespace(type=_native.DType[weight_type], kr=kr, lanes=16)
    return Microkernel("", SimpleNamespace(a_type=_native.DType[a_type], format=format))


@pytest.mark.parametrize("slow", [False, True])
def test_bf16_arithmetic_is_chosen_only_where_it_is_fast(monkeypatch, slow):
    monkeypatch.setattr(_native, "SLOW_BFLOAT16", slow)
    fp32, bf16 = kernel("float32", "float32"), kernel("bfloat16", "bfloat16", 2)
    assert (gemm_cycles(fp32, 512, 512, 512) < gemm_cycles(bf16, 512, 512, 512)) == slow
