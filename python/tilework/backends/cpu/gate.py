"""Gates, by themselves or on a product's sums while those are in cache."""

from __future__ import annotations

from collections.abc import Sequence

from tilework import _native
from tilework.backends import layouts
from tilework.backends.cpu.formula import in_registers
from tilework.backends.cpu.primitive import CpuPrimitive, Table
from tilework.backends.interface import Locate
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Layout
from tilework.graph.dims import Sizes


class Gate(CpuPrimitive[nodes.Gate]):
    name = "gate"

    def layout(self) -> Layout:
        return layouts.along_rows(self.step, len(self.step.output.shape) - 1)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        half, out = self.op.half, locate(self.step.output).native()
        activated = nodes.Term(self.op.activation, (half,))
        terms = in_registers([activated, nodes.Term(nodes.Binary("multiply"), (2, 1 - half))], 2)
        halves = [_half(locate(self.step.inputs[0]), half) for half in range(2)]
        return [_native.formula(self.cpu, terms, halves, out)]


def _half(x: Region, half: int) -> _native.View:
    width = x.shape[-1] // 2
    return x.sliced(-1, half * width, width).native()


PRIMITIVES: Table = {nodes.Gate: Gate}
