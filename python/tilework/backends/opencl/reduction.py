"""Pooling, reductions and softmax."""

from __future__ import annotations

import math

from tilework.backends import layouts
from tilework.backends.interface import Locate
from tilework.backends.layouts import CHANNELS_LAST
from tilework.backends.opencl import structs
from tilework.backends.opencl.device import Device
from tilework.backends.opencl.function import OpenClFunction
from tilework.backends.opencl.programs import Defines
from tilework.backends.opencl.stream import Arguments, Recording
from tilework.backends.opencl.structs import TYPE_NAMES, divisor, floats, ints
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Layout
from tilework.graph.dims import Sizes

_COMBINATIONS = {"sum": "ADD", "mean": "ADD", "maximum": "LARGEST", "minimum": "SMALLEST"}


class Pool(OpenClFunction[nodes.Pool]):
    kernel = "pool"

    def layout(self) -> Layout:
        return Layout(CHANNELS_LAST, [CHANNELS_LAST])

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        x, out = locate(self.step.inputs[0]), locate(self.step.output)
        channels = x.shape[1]
        width = math.gcd(channels, recording.device.vector_bytes // x.dtype.itemsize, 16)
        defines = {
            **_types(x, out),
            "STEP": width,
            "AVERAGE": self.op.function != "maximum",
            "COUNT_PADDING": self.op.function == "average_with_padding",
        }
        items = math.prod(out.shape) // width
        window = structs.window(self.op.window, x.shape[2:], out.shape[2:])
        arguments: Arguments = [x, out, window, divisor(channels // width), ints(items)]
        recording.launch("pool", defines, arguments, [items])


class Softmax(OpenClFunction[nodes.Softmax]):
    kernel = "softmax"

    def layout(self) -> Layout:
        return layouts.softmax(self.step, self.op)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        x, out = locate(self.step.inputs[0]), locate(self.step.output)
        length = x.shape[self.op.axis]
        rows = math.prod(x.shape) // length
        size, spacing = _teams(recording.device, rows, length, 1)
        arguments: Arguments = [x, out, ints(rows), ints(length), ints(size, spacing)]
        recording.launch("softmax", _types(x, out), arguments, [rows * size])


class Reduce(OpenClFunction[nodes.Reduce]):
    kernel = "reduce"

    def layout(self) -> Layout:
        self._axes = layouts.ReducedAxes(self.step.inputs[0], self.op)
        return self._axes.layout

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        x, out = self._axes.regions(locate(self.step.inputs[0]), locate(self.step.output))
        outer, terms, inner = x.shape
        size, spacing = _teams(recording.device, outer * inner, terms, inner)
        defines = {**_types(x, out), "COMBINATION": _COMBINATIONS[self.op.function]}
        arguments: Arguments = [
            *(x, out, ints(outer * inner), ints(terms), divisor(inner), ints(size, spacing)),
            floats(terms if self.op.function == "mean" else 1),
        ]
        recording.launch("reduce", defines, arguments, [outer * inner * size])


def _teams(device: Device, results: int, terms: int, inner: int) -> tuple[int, int]:
    """The size and spacing of `common/teams.cl`. Neighbours read neighbouring elements: along a
    row they are one team, and across rows a team grows only while the device has room."""
    on_gpu = device.kind != "cpu"
    room = device.units * (2048 if on_gpu else 1)
    size = 1
    while 2 * size <= min(terms // 4, device.group) and (
        results * size < room or (on_gpu and inner == 1 and size < 32)
    ):
        size *= 2
    return size, 1 if inner == 1 else device.group // size


def _types(x: Region, out: Region) -> Defines:
    return {"IN_TYPE": TYPE_NAMES[x.dtype], "OUT_TYPE": TYPE_NAMES[out.dtype]}
