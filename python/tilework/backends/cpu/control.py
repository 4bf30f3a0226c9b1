"""Branches and loops whose sizes are all known, as operators that own their bodies' plans."""

from __future__ import annotations

from collections.abc import Sequence

from tilework import _native
from tilework.backends.cpu.machine import Machine
from tilework.backends.cpu.primitive import CpuPrimitive, Table
from tilework.backends.interface import Locate
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Layout, Step
from tilework.graph.dims import Sizes


class Control(CpuPrimitive[nodes.Control]):
    @classmethod
    def choose(cls, step: Step, machine: Machine, nominal: Sizes) -> Choice:
        return Choice("subplans")

    def layout(self) -> Layout:
        output, *inputs = (
            tuple(range(len(x.shape))) for x in (self.step.outputs[0], *self.step.inputs)
        )
        return Layout(output, inputs)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        inputs = [locate(x) for x in self.step.inputs]
        outputs = [locate(y) for y in self.step.outputs]
        bodies = locate.subplans
        if isinstance(self.op, nodes.Loop):
            return [_native.loop(bodies[0], self.op.carried, inputs, outputs)]
        return [_native.branch(bodies[0], bodies[1], inputs, outputs)]


PRIMITIVES: Table = {nodes.If: Control, nodes.Loop: Control}
