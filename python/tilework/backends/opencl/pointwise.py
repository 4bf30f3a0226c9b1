"""The primitives that treat each element alone: arithmetic, and all movement of data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tilework import _native
from tilework.backends import copies, layouts
from tilework.backends.interface import Locate, Primitive
from tilework.backends.opencl.elementwise import combine, copy
from tilework.backends.opencl.primitive import OpenClPrimitive, Target
from tilework.backends.opencl.stream import Recording
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Layout, Step
from tilework.graph.dims import Sizes


class Activation(OpenClPrimitive[nodes.Activation]):
    kernel = "elementwise"

    def layout(self) -> Layout:
        return Layout(self.step.inputs[0].order)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        x = locate(self.step.inputs[0])
        combine(recording, "first", x, x, replace(self.output(locate), activation=self.op))


class Binary(OpenClPrimitive[nodes.Binary]):
    kernel = "elementwise"

    def layout(self) -> Layout:
        return layouts.binary(self.step)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        output = self.output(locate)
        x, y = (locate(value).broadcast(output.out.shape) for value in self.step.inputs)
        combine(recording, self.op.function, x, y, output)


class Copies(OpenClPrimitive[nodes.Op]):
    kernel = "copy"

    def layout(self) -> Layout:
        return copies.layout(self.step)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        for source, to in copies.pairs(self.step, locate, sizes):
            copy(recording, source, to)


class Transfer(Primitive):
    @classmethod
    def choose(cls, step: Step, target: Target, nominal: Sizes) -> Choice:
        return Choice("transfer", step.output.storage)

    def __init__(self, step: Step, target: Target) -> None:
        super().__init__(step)
        self._staging, self._faults = target.staging, target.stream.faults

    def layout(self) -> Layout:
        return Layout(self.step.inputs[0].order)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        x, out = locate(self.step.inputs[0]), locate(self.step.output)
        to_device = self.step.output.memory is not None
        host, (slot, offset, *_) = (x, out) if to_device else (out, x)
        assert isinstance(slot, _native.Slot)
        ends = host, slot, offset
        return [
            _native.Transfer(self._staging, self._faults, *ends, to_device, out.dtype != x.dtype)
        ]
