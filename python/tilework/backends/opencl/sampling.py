"""Resizing."""

from __future__ import annotations

from tilework.backends.interface import Locate
from tilework.backends.opencl.loops import Loops
from tilework.backends.opencl.primitive import OpenClPrimitive
from tilework.backends.opencl.stream import Arguments, Recording
from tilework.backends.opencl.structs import TYPE_NAMES, ints, widest_vector
from tilework.graph import nodes
from tilework.graph.dataflow import Layout
from tilework.graph.dims import Sizes


class Resample(OpenClPrimitive[nodes.Resample]):
    kernel = "resample"

    def layout(self) -> Layout:
        return Layout(self.step.inputs[0].order)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        x, out, axis = locate(self.step.inputs[0]), locate(self.step.output), self.op.axis
        taps = locate(self.step.inputs[1])
        count = taps.shape[1]
        along = [other == axis for other in range(len(out.shape))]
        loops = Loops(
            out,
            x.sliced(axis, 0, out.shape[axis], 0),
            taps.with_axes(out.shape, [count * moves for moves in along]),
        )
        limit = recording.device.vector_bytes // max(x.dtype.itemsize, out.dtype.itemsize)
        step = min(widest_vector(region, limit) for region in loops.regions[:2])
        defines = {
            **loops.defines,
            "STEP": step,
            "IN_TYPE": TYPE_NAMES[x.dtype],
            "OUT_TYPE": TYPE_NAMES[out.dtype],
        }
        arguments: Arguments = [
            out,
            x,
            taps,
            loops.struct(step),
            ints(count),
            ints(x.strides[axis]),
        ]
        recording.launch("resample", defines, arguments, [loops.items(step)])
