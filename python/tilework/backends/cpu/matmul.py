"""Matrix products and fully connected layers."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tilework import _native
from tilework.backends import layouts
from tilework.backends.cpu.cost import gemm_cycles
from tilework.backends.cpu.machine import Machine
from tilework.backends.cpu.matrix import MatrixPrimitive, cheapest, choice_of, microkernels
from tilework.backends.cpu.packer import CpuPacker, Matrices
from tilework.backends.cpu.primitive import Table
from tilework.backends.interface import Locate
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Layout, Step
from tilework.graph.dims import Sizes


class MatMul(MatrixPrimitive[nodes.MatMul]):
    @classmethod
    def choose(cls, step: Step, machine: Machine, nominal: Sizes) -> Choice:
        a, b, out = (nominal.shape(value.shape) for value in (*step.inputs, step.output))
        rows = math.prod(out[:-1]) // max(math.prod(b[:-2]), 1)
        kernels = microkernels(step, machine, a[-1])
        choices = [choice_of("gemm", k, gemm_cycles(k, rows, a[-1], out[-1])) for k in kernels]
        return cheapest(step, machine, choices)

    def __init__(self, step: Step, machine: Machine) -> None:
        super().__init__(step, machine)
        self._kernel = machine.chosen_for(step)
        matrices = _transposed if self.op.transpose_b else Matrices
        self._b = CpuPacker(step, 1, self.cpu, self._kernel.format, matrices)
        self.packers = [self._b]

    def layout(self) -> Layout:
        return layouts.matmul(self.step)

    def factors(
        self, locate: Locate, sizes: Sizes
    ) -> tuple[_native.GemmKernel, _native.View, _native.Weights, tuple[int, ...]]:
        """The kernel, its operands, and the batches of the second."""
        a, rows = locate(self.step.inputs[0]), sizes.shape(self.step.output.shape[:-1])
        batches = sizes.shape(self.step.inputs[1].shape[:-2])
        return (
            self._kernel,
            a.broadcast((*rows, a.shape[-1])).native(),
            self._b.weights(locate),
            (1,) * (len(rows) - 1 - len(batches)) + batches,
        )

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        return [_native.matmul(self.cpu, *self.factors(locate, sizes), self.output(locate))]


def _transposed(b: Region) -> Matrices:
    return Matrices(b.with_last_axes_swapped())


PRIMITIVES: Table = {nodes.MatMul: MatMul}
