"""The kernels that this CPU runs, under the cap that TILEWORK_ISA sets."""

from __future__ import annotations

import os
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

from tilework import _native
from tilework.backends.region import NUMPY_TYPES
from tilework.backends.threads import default_threads
from tilework.errors import DeviceError, expected_one_of
from tilework.graph.dataflow import Step
from tilework.graph.dtypes import BFLOAT16, DType

ISAS = {isa.name: isa for isa in _native.kernel_table()}


@dataclass(frozen=True)
class Microkernel:
    """A row of the native table of GEMM kernels."""

    isa: str
    native: _native.GemmKernel

    @cached_property
    def a_type(self) -> DType:
        return NUMPY_TYPES[self.native.a_type]

    @cached_property
    def weight_type(self) -> DType:
        return NUMPY_TYPES[self.native.format.type]

    @cached_property
    def scheme(self) -> _native.BlockScheme:
        """Of a kernel for weights in blocks."""
        scheme = self.native.format.scheme
        assert scheme
        return scheme

    @property
    def key(self) -> Hashable:
        """Of a kernel for weights in blocks, whose names are not their own."""
        x = self.scheme
        return self.native.name, x.bits, x.block, x.scale_type, x.offset, x.super_block

    @property
    def operations_per_cycle(self) -> int:
        is_slow = self.isa == "avx512_bf16" and _native.SLOW_BFLOAT16
        return self.native.operations_per_cycle // (4 if is_slow else 1)

    def __str__(self) -> str:
        return f"{self.native.name} {self.isa} {self.native.mr}x{self.native.format.nr}"


class Machine:
    def __init__(self, threads: int | None) -> None:
        cap = os.environ.get("TILEWORK_ISA") or list(ISAS)[-1]
        if cap not in ISAS:
            raise DeviceError(expected_one_of("TILEWORK_ISA", cap, ISAS))
        usable = [isa for isa in list(ISAS.values())[: list(ISAS).index(cap) + 1] if isa.supported]
        self._usable, self.isa = usable, usable[-1].name
        self.threads = threads or default_threads()
        self.cpu = _native.Cpu(usable[-1], self.threads)
        names = [isa.name for isa in usable]
        self.identity = str((names, self.cpu.l2_bytes, _native.SLOW_BFLOAT16))
        # A later ISA's kernel replaces an earlier one's of the same name.
        self.microkernels = {
            kernel.name: Microkernel(isa.name, kernel)
            for isa in usable
            for kernel in isa.gemm_kernels
        }
        self.fp32_kernel = self.microkernels["fp32"]
        # Its lanes run along K. Only convolutions take panels so narrow.
        lanes = self.fp32_kernel.native.format.lanes
        narrow = (k for k in self.microkernels.values() if k.native.format.lanes == 1 < lanes)
        self.dots_kernel = next(narrow, None)
        self.multiplies_bfloat16 = any(
            k.a_type == BFLOAT16 and k.operations_per_cycle > self.fp32_kernel.operations_per_cycle
            for k in self.microkernels.values()
        )
        # By seed. They outlast plans, and a model's variants share them.
        self.random_streams: dict[int | None, _native.RandomStream] = {}

    @cached_property
    def block_kernels(self) -> dict[Hashable, Microkernel]:
        kernels = (Microkernel(isa.name, k) for isa in self._usable for k in isa.block_kernels)
        return {kernel.key: kernel for kernel in kernels}

    def chosen_for(self, step: Step) -> _native.GemmKernel:
        key = step.chosen.settings[0]
        return (self.microkernels[key] if isinstance(key, str) else self.block_kernels[key]).native
