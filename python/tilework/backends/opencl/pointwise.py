"""The functions that treat each element alone: arithmetic, and all movement of data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tilework import _native
from tilework.backends import copies, layouts
from tilework.backends.interface import Function, Locate
from tilework.backends.opencl.elementwise import combine, copy
from tilework.backends.opencl.function import OpenClFunction, Target
from tilework.backends.opencl.stream import Recording
from tilework.graph import nodes
from tilework.graph.dataflow import Layout, Step
from tilework.graph.dims import Sizes


class Activation(OpenClFunction[nodes.Activation]):
    kernel = "elementwise"

    def layout(self) -> Layout:
        return Layout(self.step.inputs[0].order)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        x = locate(self.step.inputs[0])
        combine(recording, "first", x, x, replace(self.output(locate), activation=self.op))


class Binary(OpenClFunction[nodes.Binary]):
    kernel = "elementwise"

    def layout(self) -> Layout:
        return layouts.binary(self.step)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        output = self.output(locate)
        x, y = (locate(value).broadcast(output.out.shape) for value in self.step.inputs)
        combine(recording, self.op.function, x, y, output)


class Copies(OpenClFunction[nodes.Op]):
    kernel = "copy"

    def layout(self) -> Layout:
        return copies.layout(self.step)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        for source, to in copies.pairs(self.step, locate, sizes):
            copy(recording, source, to)


class Transfer(Function):
    kernel = "transfer"

    def __init__(self, step: Step, target: Target, nominal: Sizes) -> None:
        super().__init__(step)
        self._staging = target.staging
        self.precision = step.output.storage

    def layout(self) -> Layout:
        return Layout(self.step.inputs[0].order)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        x, out = locate(self.step.inputs[0]), locate(self.step.output)
        to_device = self.step.output.memory is not None
        host, (slot, offset, *_) = (x, out) if to_device else (out, x)
        assert isinstance(slot, _native.Slot)
        return [_native.Transfer(self._staging, host.native(), slot, offset, to_device)]
