"""The steps whose addresses come from a tensor. See `common/indices.cl`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from tilework import _native
from tilework.backends.interface import Locate
from tilework.backends.opencl.elementwise import copy
from tilework.backends.opencl.loops import Loops, counting_along
from tilework.backends.opencl.primitive import OpenClPrimitive, Target
from tilework.backends.opencl.sorting import top_k
from tilework.backends.opencl.stream import Arguments, Recording
from tilework.backends.opencl.structs import ints
from tilework.backends.opencl.typed import WHOLE_NAMES, arithmetic
from tilework.backends.region import Region
from tilework.backends.typed import spread_indices
from tilework.graph import nodes
from tilework.graph.dataflow import Layout, Step
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import INT64

_Op = TypeVar("_Op", nodes.Gather, nodes.Scatter)
_INT32 = np.dtype(np.int32)


class _Indexed(OpenClPrimitive[_Op]):
    """Its first launch checks the indices."""

    def __init__(self, step: Step, target: Target) -> None:
        super().__init__(step, target)
        self._finder = next(target.stream.fault_finders)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        first, *others = super().launch(locate, sizes)
        assert isinstance(first, _native.Launch)
        faults = self.stream.faults
        return [_native.WatchedLaunch(first, faults, self._finder, self.step.label), *others]

    def indices(self, locate: Locate, items: tuple[int, ...]) -> Region:
        """Where the first index of each item is."""
        spread = spread_indices(self.op.how, locate(self.step.inputs[1]), items)
        return spread.with_axes(items, spread.strides[:-1])

    def indexing(self, locate: Locate, data: Region) -> Arguments:
        how, indices = self.op.how, locate(self.step.inputs[1])
        axes = (n for axis in how.indexed for n in (data.shape[axis], data.strides[axis]))
        indexed = ints(self._finder, indices.strides[-1] if how.tuples else 0, *axes)
        return [indices, indexed, Region.standard(self.stream.faults.slot, 0, INT64, (1,))]

    def walked(self, data: Region, items: tuple[int, ...]) -> Region:
        """Where each item is in the data, but for its indices."""
        return data.with_axes(
            items, [data.strides[axis] if axis >= 0 else 0 for axis in self.op.how.data_axes]
        )


class Gather(_Indexed[nodes.Gather]):
    kernel = "gather"

    def layout(self) -> Layout:
        return Layout(self.step.output.order)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        data, out = locate(self.step.inputs[0]), locate(self.step.output)
        loops = Loops(out, self.walked(data, out.shape), self.indices(locate, out.shape))
        defines = {
            **loops.defines,
            "TYPE": WHOLE_NAMES[out.dtype.itemsize],
            "DEPTH": len(self.op.how.indexed),
        }
        arguments = [out, data, loops.struct(), *self.indexing(locate, data)]
        recording.launch("gather", defines, arguments, [loops.items()])


class Scatter(_Indexed[nodes.Scatter]):
    """It sorts the indices, so that updates of one element are applied in their order."""

    kernel = "scatter"

    def layout(self) -> Layout:
        data, _, updates = self.step.inputs
        return Layout(data.order, [None, None, tuple(range(len(updates.shape)))])

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        data, updates, out = map(locate, (*self.step.inputs[::2], self.step.output))
        if not all(updates.shape):
            copy(recording, data, out)
            return
        # Only along the axes that walk no axis of the data can two updates meet. They become one.
        how = self.op.how
        meeting = [axis for axis, walked in enumerate(how.data_axes) if walked < 0]
        axis, end = (meeting[0], meeting[-1] + 1) if meeting else (0, 0)

        def in_lines(x: Region) -> Region:
            shape = *x.shape[:axis], math.prod(x.shape[axis:end]), *x.shape[end:]
            step = math.prod(x.shape[end:]) * any(x.strides[axis:end])
            return x.with_axes(shape, (*x.strides[:axis], step, *x.strides[end:]))

        unsorted = in_lines(self._offsets(recording, locate, out, updates.shape))
        offsets, positions = (recording.scratch(t, unsorted.shape) for t in (_INT32, INT64))
        top_k(recording, nodes.TopK(axis, 0, largest=False), unsorted, positions, offsets)
        copy(recording, data, out)

        items, walked = in_lines(updates), in_lines(self.walked(out, updates.shape))
        loops = Loops(items, walked, offsets.broadcast(items.shape), counting_along(axis, items))
        function = "second" if self.op.function == "copy" else self.op.function
        defines = {**loops.defines, **arithmetic(function, out.dtype, OUT=out)}
        line = ints(items.shape[axis], items.strides[axis], offsets.strides[axis])
        arguments: Arguments = [out, updates, offsets, positions, loops.struct(), line]
        recording.launch("scatter", defines, arguments, [loops.items()])

    def _offsets(
        self, recording: Recording, locate: Locate, out: Region, items: tuple[int, ...]
    ) -> Region:
        """Once for all the items that share their indices."""
        how = self.op.how
        axes = zip(items, how.index_axes, strict=True)
        offsets = recording.scratch(_INT32, tuple(n if own >= 0 else 1 for n, own in axes))
        loops = Loops(offsets, self.indices(locate, offsets.shape))
        arguments = [offsets, loops.struct(), *self.indexing(locate, out)]
        defines = {**loops.defines, "DEPTH": len(how.indexed)}
        recording.launch("scatter_offsets", defines, arguments, [loops.items()])
        return offsets
