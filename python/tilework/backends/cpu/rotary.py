"""Rotary position embedding."""

from __future__ import annotations

from collections.abc import Sequence

from tilework import _native
from tilework.backends import layouts
from tilework.backends.cpu.primitive import CpuPrimitive, Table
from tilework.backends.interface import Locate
from tilework.graph import nodes
from tilework.graph.dataflow import Layout
from tilework.graph.dims import Sizes


class Rotary(CpuPrimitive[nodes.Rotary]):
    name = "rotary"

    def layout(self) -> Layout:
        x, cos, _ = self.step.inputs
        order, angles = (layouts.with_innermost(v.order, len(v.shape) - 1) for v in (x, cos))
        return Layout(order, [order, angles, angles])

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        x, *angles = map(locate, self.step.inputs)
        cos, sin = (each.broadcast((*x.shape[:-1], each.shape[-1])) for each in angles)
        out = locate(self.step.output)
        return [_native.rotary(self.cpu, self.op.interleaved, x, cos, sin, out)]


PRIMITIVES: Table = {nodes.Rotary: Rotary}
