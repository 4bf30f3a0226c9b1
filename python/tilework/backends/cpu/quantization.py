"""Quantising that no other step could do on its way out, and tables of bytes."""

from __future__ import annotations

from collections.abc import Sequence

from tilework import _native
from tilework.backends.cpu.primitive import CpuPrimitive, Table
from tilework.backends.interface import Locate
from tilework.graph import nodes
from tilework.graph.dataflow import Layout, Value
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


class LookUp(CpuPrimitive[nodes.LookUp]):
    name = "table"

    def keeps_images_apart(self) -> bool:
        return True

    def layout(self) -> Layout:
        return Layout(self.step.inputs[0].order)

    def may_overwrite(self) -> Sequence[Value]:
        return self.step.inputs[:1]

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        x, table = map(locate, self.step.inputs)
        return [_native.look_up(self.cpu, x, table, locate(self.step.output))]


PRIMITIVES: Table = {
    nodes.LookUp: LookUp,
    nodes.ChooseQuantization: ChooseQuantization,
    nodes.Quantize: Quantize,
}
