"""Steps that only move data."""

from __future__ import annotations

from collections.abc import Sequence

from tilework import _native
from tilework.backends import copies
from tilework.backends.cpu.primitive import CpuPrimitive, Table
from tilework.backends.interface import Locate
from tilework.graph import nodes
from tilework.graph.dataflow import Layout
from tilework.graph.dims import Sizes


class Copies(CpuPrimitive[nodes.Op]):
    name = "copy"
    takes_bytes = True

    def keeps_images_apart(self) -> bool:
        return copies.keeps_images_apart(self.op)

    def layout(self) -> Layout:
        return copies.layout(self.step)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        pairs = copies.pairs(self.step, locate, sizes)
        return [_native.copy(self.cpu, x, to) for x, to in pairs]


PRIMITIVES: Table = {**dict.fromkeys(copies.OPS, Copies)}
