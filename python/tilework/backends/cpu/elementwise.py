"""Activations and broadcasting arithmetic."""

from __future__ import annotations

from collections.abc import Sequence

from tilework import _native
from tilework.backends import layouts
from tilework.backends.cpu.primitive import CpuPrimitive, Table
from tilework.backends.interface import Locate
from tilework.graph import nodes
from tilework.graph.dataflow import Layout, Value
from tilework.graph.dims import Sizes


class Activation(CpuPrimitive[nodes.Activation]):
    name = "activation"
    takes_bytes = True

    def keeps_images_apart(self) -> bool:
        return True

    def layout(self) -> Layout:
        return Layout(self.step.inputs[0].order)

    def activation(self) -> nodes.Activation:
        return self.op

    def may_overwrite(self) -> Sequence[Value]:
        return self.step.inputs

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        return [_native.unary(self.cpu, locate(self.step.inputs[0]), self.output(locate))]


class Binary(CpuPrimitive[nodes.Binary]):
    name = "elementwise"
    takes_bytes = True

    def keeps_images_apart(self) -> bool:
        return True

    def layout(self) -> Layout:
        return layouts.binary(self.step)

    def may_overwrite(self) -> Sequence[Value]:
        return self.reads()

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        shape = locate(self.step.output).shape
        a, b = (locate(x).broadcast(shape) for x in self.step.inputs)
        kind = _native.BinaryKind[self.op.function]
        return [_native.binary(self.cpu, kind, a, b, self.output(locate))]


PRIMITIVES: Table = {nodes.Activation: Activation, nodes.Binary: Binary}
