"""Matrix products and fully connected layers."""

from __future__ import annotations

import math
from collections.abc import Hashable

from tilework import _native
from tilework.backends import layouts
from tilework.backends.cpu.cost import gemm_cycles
from tilework.backends.cpu.machine import Machine, Microkernel
from tilework.backends.cpu.matrix import MatrixFunction, cheapest, microkernels
from tilework.backends.interface import Function, Locate
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Layout, Step
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BFLOAT16


def choose_matmul(step: Step, machine: Machine, nominal: Sizes) -> Function:
    kernels = microkernels(step, machine, nominal[step.inputs[0].shape[-1]])
    return cheapest(step, machine, [MatMul(step, machine, nominal, kernel) for kernel in kernels])


class MatMul(MatrixFunction[nodes.MatMul]):
    def __init__(self, step: Step, machine: Machine, nominal: Sizes, kernel: Microkernel) -> None:
        super().__init__(step, machine, nominal)
        self._microkernel = kernel.native
        self.kernel = f"gemm {kernel}"
        self.precision = kernel.weight_type
        self.needs_fast_math = kernel.weight_type == BFLOAT16
        a, b, out = (nominal.shape(value.shape) for value in (*step.inputs, step.output))
        rows = math.prod(out[:-1]) // max(math.prod(b[:-2]), 1)
        self.cycles = gemm_cycles(kernel, rows, a[-1], out[-1])

    def layout(self) -> Layout:
        return layouts.matmul(self.step)

    def packing_key(self) -> Hashable:
        return self.op

    def matrices(self, source: Region) -> Region:
        return source.with_last_axes_swapped() if self.op.transpose_b else source

    def packer(self, matrices: _native.View) -> _native.Weights:
        return _native.Weights(self.cpu, self._microkernel.packing, matrices, 1)

    def operator(self, locate: Locate, weights: _native.Weights, sizes: Sizes) -> _native.Operator:
        a, out = locate(self.step.inputs[0]), locate(self.step.output)
        batches = sizes.shape(self.step.inputs[1].shape[:-2])
        return _native.matmul(
            self.cpu,
            self._microkernel,
            a.broadcast((*out.shape[:-1], a.shape[-1])).native(),
            weights,
            (1,) * (len(out.shape) - 2 - len(batches)) + batches,
            self.output(locate),
        )
