"""Fourier transforms, statistics of signals, and random numbers."""

from __future__ import annotations

from collections.abc import Sequence

from tilework import _native
from tilework.backends import layouts
from tilework.backends.cpu.machine import Machine
from tilework.backends.cpu.primitive import CpuPrimitive, Table
from tilework.backends.interface import Locate
from tilework.graph import nodes
from tilework.graph.dataflow import Layout, Step
from tilework.graph.dims import Sizes


class Fourier(CpuPrimitive[nodes.Fourier]):
    name = "fft"

    def layout(self) -> Layout:
        return Layout(self.step.output.order)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        op, out = self.op, locate(self.step.output)
        x, *windows = map(locate, self.step.inputs)
        axis, length = op.axis, sizes[op.length]
        if op.hop is not None:  # The frames are a view whose rows overlap.
            shape, strides = list(x.shape), list(x.strides)
            shape[axis : axis + 1] = out.shape[axis], length
            strides.insert(axis, strides[axis] * sizes[op.hop])
            x, axis = x.with_axes(shape, strides), axis + 1
        *others, parts = (other for other in range(len(out.shape)) if other != axis)
        signals, spectra = (r.transposed((*others, axis, parts)) for r in (x, out))
        window = windows[0] if windows else None
        return [_native.fourier(self.cpu, length, op.inverse, signals, window, spectra)]


class ChannelMoments(CpuPrimitive[nodes.ChannelMoments]):
    name = "moments"

    def layout(self) -> Layout:
        return layouts.channel_moments(self.step)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        x = locate(self.step.inputs[0]).transposed(layouts.channels_last(3))
        means, factors = (locate(y) for y in self.step.outputs)
        return [_native.channel_moments(self.cpu, self.op.eps, self.op.groups, x, means, factors)]


class RandomUniform(CpuPrimitive[nodes.RandomUniform]):
    name = "philox"

    def __init__(self, step: Step, machine: Machine) -> None:
        super().__init__(step, machine)
        seed = self.op.seed
        self._stream = machine.random_streams.setdefault(seed, _native.RandomStream(seed))

    def layout(self) -> Layout:
        return layouts.standard(self.step)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        return [_native.random_uniform(self.cpu, self._stream, locate(self.step.output))]


class PickClasses(CpuPrimitive[nodes.PickClasses]):
    name = "search"

    def layout(self) -> Layout:
        return layouts.standard(self.step)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        totals, shares, out = (locate(x) for x in (*self.step.inputs, self.step.output))
        return [_native.pick_classes(self.cpu, totals, shares, out, self.step.label)]


PRIMITIVES: Table = {
    nodes.ChannelMoments: ChannelMoments,
    nodes.Fourier: Fourier,
    nodes.PickClasses: PickClasses,
    nodes.RandomUniform: RandomUniform,
}
