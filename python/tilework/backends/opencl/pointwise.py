"""The primitives that treat each element alone: arithmetic, and all movement of data."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tilework import _native
from tilework.backends import copies, layouts
from tilework.backends.interface import Locate, Overlap, Primitive
from tilework.backends.opencl.elementwise import copy, evaluate
from tilework.backends.opencl.packing import copied_to_rows
from tilework.backends.opencl.primitive import OpenClPrimitive, Target
from tilework.backends.opencl.stream import Recording
from tilework.backends.opencl.structs import Matrices
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Layout, Step
from tilework.graph.dims import Sizes
from tilework.graph.formulas import as_formula


class Formula(OpenClPrimitive[nodes.Formula | nodes.Activation | nodes.Binary]):
    kernel = "elementwise"

    def keeps_images_apart(self) -> bool:
        return True

    def layout(self) -> Layout:
        return layouts.binary(self.step)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        op, inputs, out = self.op, self.step.inputs, locate(self.step.output)
        if not isinstance(op, nodes.Formula):
            op, inputs = as_formula([self.step])
        evaluate(recording, op.terms, [locate(x).broadcast(out.shape) for x in inputs], out)


class Copies(OpenClPrimitive[nodes.Op]):
    kernel = "copy"

    def keeps_images_apart(self) -> bool:
        return copies.keeps_images_apart(self.op)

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
        self._target, self._to_device = target, step.output.memory is not None

    def layout(self) -> Layout:
        return Layout(self.step.inputs[0].order)

    def overlap(self) -> Overlap | None:
        return self._target.stream.overlap if self._to_device else None

    def by_address(self) -> Primitive | None:
        return AddressedTransfer(self.step, self._target) if self._target.stream.exchange else None

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        x, out = locate(self.step.inputs[0]), locate(self.step.output)
        staging, faults = self._target.staging, self._target.stream.faults
        ends, narrows, continues = self._ends(x, out), out.dtype != x.dtype, locate.first_image > 0
        return [_native.Transfer(staging, faults, *ends, self._to_device, narrows, continues)]

    def _ends(self, x: Region, out: Region) -> tuple[Region, _native.Slot, int]:
        host, (slot, offset, *_) = (x, out) if self._to_device else (out, x)
        assert isinstance(slot, _native.Slot)
        return host, slot, offset


class AddressedTransfer(Transfer):
    """The host has no part in it, so a kernel does any narrowing."""

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        x, out, stream = locate(self.step.inputs[0]), locate(self.step.output), self._target.stream
        narrowing = Recording(stream, lambda dtype, shape: Region.standard(*out[:2], dtype, shape))
        landing = out
        if out.dtype != x.dtype:
            landing = locate.scratch(x.dtype, (1, x.span))
            copied_to_rows(narrowing, Matrices(landing), out.dtype, math.gcd(x.span, 8))
        transfer = _native.AddressedTransfer(
            stream.native, *self._ends(x, landing), self._to_device
        )
        return [transfer, *narrowing.launches]
