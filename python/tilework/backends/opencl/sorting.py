"""Sorts along an axis, as far as the k best. See `merge_runs.cl`."""

from __future__ import annotations

import math

from tilework.backends.interface import Locate
from tilework.backends.opencl.loops import Loops, counting_along
from tilework.backends.opencl.primitive import OpenClPrimitive
from tilework.backends.opencl.stream import Arguments, Recording
from tilework.backends.opencl.structs import divisor, ints
from tilework.backends.opencl.typed import arithmetic
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Layout
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import INT64

_WAYS = 8  # More would save launches, and cost searches.


class TopK(OpenClPrimitive[nodes.TopK]):
    kernel = "merge_runs"

    def layout(self) -> Layout:
        return Layout(self.step.outputs[0].order)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        top_k(recording, self.op, *map(locate, (*self.step.inputs, *self.step.outputs)))


def top_k(
    recording: Recording, op: nodes.TopK, x: Region, positions: Region, values: Region | None = None
) -> None:
    """The results are in standard order, and tell k."""
    axis, length, k = op.axis, x.shape[op.axis], positions.shape[op.axis]

    def shape_of(entries: int) -> tuple[int, ...]:
        return *x.shape[:axis], entries, *x.shape[axis + 1 :]

    def entries_of(span: int) -> int:
        """Of a line, when each run has the best of so many elements."""
        return length // span * min(span, k) + min(length % span, k)

    order = ints(op.largest, op.last_wins, op.largest or not op.nan_wins)
    defines = {**arithmetic("copy", x.dtype, X=x), "WAYS": _WAYS}
    step = math.prod(x.shape[axis + 1 :])
    runs, span = positions, 1
    spares: list[Region] = []  # Two take turns.
    while span == 1 or span < length:
        shape, merged_shape = shape_of(entries_of(span)), shape_of(entries_of(span * _WAYS))
        if is_last := span * _WAYS >= length:
            merged = positions
        else:
            spare = spares.pop(0) if len(spares) == 2 else recording.scratch(INT64, merged_shape)
            spares.append(spare)
            merged = Region.standard(spare.slot, spare.offset_bytes, INT64, merged_shape)
        items = Region.standard(runs.slot, 0, INT64, shape)
        lines = (region.sliced(axis, 0, shape[axis], step=0) for region in (x, merged))
        loops = Loops(items, *lines, counting_along(axis, items))
        round_ = ints(shape[axis]) + divisor(min(span, k)) + ints(min(span * _WAYS, k))
        round_ += ints(x.strides[axis], step, span == 1, is_last and values is not None)
        arguments: Arguments = [x, runs, merged, values or merged, loops.struct(), order, round_]
        recording.launch("merge_runs", {**defines, **loops.defines}, arguments, [loops.items()])
        runs, span = merged, span * _WAYS
