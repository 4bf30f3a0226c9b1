"""Gathers of rows from a matrix that is held only in a GEMM kernel's format."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tilework import _native
from tilework.backends import layouts
from tilework.backends.cpu.block_formats import block_choice
from tilework.backends.cpu.machine import Machine
from tilework.backends.cpu.matrix import matrix_packer, narrow_type
from tilework.backends.cpu.primitive import CpuPrimitive, Table
from tilework.backends.cpu.typed import Gather
from tilework.backends.interface import Locate, Primitive
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Layout, Step
from tilework.graph.dims import Sizes


class Lookup(CpuPrimitive[nodes.Gather]):
    def __init__(self, step: Step, machine: Machine) -> None:
        super().__init__(step, machine)
        self._table = matrix_packer(step, 0, machine, by_rows=self.op.how.indexed == (0,))
        self.packers = [self._table]

    def layout(self) -> Layout:
        return layouts.standard(self.step)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        indices, out = locate(self.step.inputs[1]), locate(self.step.output)
        count, width = math.prod(indices.shape), out.shape[-1]
        flat, rows = indices.with_axes((count,), (1,)), out.with_axes((count, width), (width, 1))
        table = self._table.weights(locate)
        return [_native.gather_columns(self.cpu, table, flat, self.step.label, rows)]


class _Gathers:
    """A table is packed if that keeps it narrow, and if a product has packed it anyway."""

    def choose(self, step: Step, machine: Machine, nominal: Sizes, /) -> Choice:
        assert isinstance(step.op, nodes.Gather)
        table, indices = step.inputs
        if step.op.how.lookup_axis(table.shape, indices.shape) == 0:
            if choice := block_choice(step, 0, machine):
                return choice
            if narrow := narrow_type(table):
                name = next(n for n, k in machine.microkernels.items() if k.weight_type == narrow)
                return Choice("gather from packed", narrow, "packed", (name,))
        return Gather.choose(step, machine, nominal)

    def __call__(self, step: Step, machine: Machine, /) -> Primitive:
        return (Lookup if step.chosen.method == "packed" else Gather)(step, machine)


PRIMITIVES: Table = {nodes.Gather: _Gathers()}
