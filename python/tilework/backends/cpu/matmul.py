"""Matrix products and fully connected layers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from tilework import _native
from tilework.backends import layouts
from tilework.backends.cpu.block_formats import block_choice
from tilework.backends.cpu.cost import gemm_cycles
from tilework.backends.cpu.machine import Machine
from tilework.backends.cpu.matrix import (
    MatrixPrimitive,
    cheapest,
    choice_of,
    matrix_packer,
    microkernels,
    narrow_type,
)
from tilework.backends.cpu.primitive import Table
from tilework.backends.interface import Locate
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Layout, Step
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BFLOAT16


class MatMul(MatrixPrimitive[nodes.MatMul]):
    @classmethod
    def choose(cls, step: Step, machine: Machine, nominal: Sizes) -> Choice:
        assert isinstance(step.op, nodes.MatMul)
        if step.inputs[1].blocks and not step.op.transpose_b:
            step.notes.append("held as floats: the blocks lie across the sums")
        elif choice := block_choice(step, 1, machine):
            return choice
        a, b, out = (nominal.shape(value.shape) for value in (*step.inputs, step.output))
        rows = math.prod(out[:-1]) // max(math.prod(b[:-2]), 1)
        kernels = microkernels(step, machine, a[-1])
        choices = [choice_of("gemm", k, gemm_cycles(k, rows, a[-1], out[-1])) for k in kernels]
        if narrow_type(step.inputs[1]) == BFLOAT16:  # Then only BF16 arithmetic loses anything.
            pairs = zip(choices, kernels, strict=True)
            choices = [replace(c, needs_fast_math=k.a_type == BFLOAT16) for c, k in pairs]
        return cheapest(step, machine, choices)

    def __init__(self, step: Step, machine: Machine) -> None:
        super().__init__(step, machine)
        self._kernel = machine.chosen_for(step)
        self._b = matrix_packer(step, 1, machine, by_rows=self.op.transpose_b)
        self.packers = [self._b]
        self._rows, batches = step.output.shape[:-1], step.inputs[1].shape[:-2]
        self._batches = (1,) * (len(self._rows) - 1 - len(batches)) + batches

    def layout(self) -> Layout:
        return layouts.matmul(self.step)

    def factors(
        self, locate: Locate, sizes: Sizes
    ) -> tuple[_native.GemmKernel, Region, _native.Weights, tuple[int, ...]]:
        """The kernel, its operands, and the batches of the second."""
        a, rows = locate(self.step.inputs[0]), sizes.shape(self._rows)
        a = a if a.shape[:-1] == rows else a.broadcast((*rows, a.shape[-1]))
        return self._kernel, a, self._b.weights(locate), sizes.shape(self._batches)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        return [_native.matmul(self.cpu, *self.factors(locate, sizes), self.output(locate))]


PRIMITIVES: Table = {nodes.MatMul: MatMul}
