"""The CPU's cost model, on kernels that this CPU need not have."""

from types import SimpleNamespace

import pytest

from tilework import _native
from tilework.backends.cpu.cost import gemm_cycles
from tilework.backends.cpu.machine import Microkernel


def kernel(isa, dtype, operations, kr=1, step=1):
    format = SimpleNamespace(type=_native.DType[dtype], kr=kr, lanes=16, nr=64)
    speed = {"operations_per_cycle": operations, "depth_step": step}
    return Microkernel(isa, SimpleNamespace(a_type=_native.DType[dtype], format=format, **speed))


@pytest.mark.parametrize("slow", [False, True])
def test_bf16_arithmetic_is_chosen_only_where_it_is_fast(monkeypatch, slow):
    monkeypatch.setattr(_native, "SLOW_BFLOAT16", slow)
    fp32, vectors, tiles = (
        gemm_cycles(kernel(*row), 512, 512, 512)
        for row in [
            ("avx512", "float32", 64),
            ("avx512_bf16", "bfloat16", 128, 2),
            ("amx", "bfloat16", 1024, 2, 32),
        ]
    )
    assert (fp32 < vectors) == slow
    assert tiles < min(fp32, vectors) / 4
