"""Quantising that no other step could do on its way out."""

from __future__ import annotations

from collections.abc import Sequence

from tilework import _native
from tilework.backends.cpu.primitive import CpuPrimitive, Table
from tilework.backends.interface import Locate
from tilework.graph import nodes
from tilework.graph.dataflow import Layout
from tilework.graph.dims import Sizes


class Quantize(CpuPrimitive[nodes.Quantize]):
    name = "quantize"

    def layout(self) -> Layout:
        return Layout(self.step.inputs[0].order)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        x, scale, zero_point = map(locate, self.step.inputs)
        regions = x, scale.broadcast(x.shape), zero_point, locate(self.step.output)
        return [_native.quantize(self.cpu, *(region for region in regions))]


class ChooseQuantization(CpuPrimitive[nodes.ChooseQuantization]):
    name = "bounds"

    def layout(self) -> Layout:
        return Layout((0,))

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        [x] = self.step.inputs
        in_memory_order = locate(x).transposed(x.order)
        return [_native.choose_quantization(self.cpu, in_memory_order, locate(self.step.output))]


PRIMITIVES: Table = {nodes.ChooseQuantization: ChooseQuantization, nodes.Quantize: Quantize}
