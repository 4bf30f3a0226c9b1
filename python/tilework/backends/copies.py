"""Steps that only move data, as lists of strided copies for any back end."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from tilework.backends.interface import Locate
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Layout, Step
from tilework.graph.dims import Sizes

_Pairs: TypeAlias = Iterator[tuple[Region, Region]]


def layout(step: Step) -> Layout:
    """Follows an input whose order some step has chosen."""
    standard = step.output.order
    orders = (x.order for x in step.inputs if len(x.order) == len(standard))
    return Layout(next((order for order in orders if order != standard), standard))


def keeps_images_apart(op: nodes.Op) -> bool:
    if isinstance(op, nodes.Pad):
        return op.widths[:1] == ((0, 0),)
    if isinstance(op, nodes.Concat):
        return op.axis > 0
    return isinstance(op, (nodes.Cast, nodes.Interleave))


def pairs(step: Step, locate: Locate, sizes: Sizes) -> list[tuple[Region, Region]]:
    """Sources and destinations, in the order that they must be copied. A part of a
    concatenation may be in its place already."""
    inputs = [locate(x) for x in step.inputs]
    found = OPS[type(step.op)](step.op, inputs, locate(step.output), sizes)
    return [(source, to) for source, to in found if all(to.shape) and source != to]


def _cast(op: nodes.Cast, inputs: list[Region], out: Region, sizes: Sizes) -> _Pairs:
    yield inputs[0], out


def _bit_cast(op: nodes.BitCast, inputs: list[Region], out: Region, sizes: Sizes) -> _Pairs:
    bits = np.dtype(f"uint{8 * op.to.itemsize}")
    yield inputs[0]._replace(dtype=bits), out._replace(dtype=bits)


def _expand(op: nodes.Expand, inputs: list[Region], out: Region, sizes: Sizes) -> _Pairs:
    yield inputs[0].broadcast(out.shape), out


def _slice(op: nodes.Slice, inputs: list[Region], out: Region, sizes: Sizes) -> _Pairs:
    [x] = inputs
    for axis, (start, length, step) in enumerate(op.spans):
        x = x.sliced(axis, sizes[start], sizes[length], step)
    yield x, out


def _concat(op: nodes.Concat, inputs: list[Region], out: Region, sizes: Sizes) -> _Pairs:
    start = 0
    for x in inputs:
        yield x, out.sliced(op.axis, start, x.shape[op.axis])
        start += x.shape[op.axis]


def _interleave(op: nodes.Interleave, inputs: list[Region], out: Region, sizes: Sizes) -> _Pairs:
    """Both sides are seen as (batch, group, *phases, channel, *periods), before any crop."""
    rank, width = len(op.runs), out.shape[1] // op.groups
    strides = [sum(runs) for runs in op.runs]
    image, channel, *pixel = out.strides
    apart = image, channel * width, *pixel, channel, *map(operator.mul, pixel, strides)
    for x, runs in zip(inputs, op.phases(), strict=True):
        source = x.unfolded(1, (op.groups, *map(len, runs), width))
        whole = out.with_axes(source.shape, apart)
        for parts in itertools.product(*map(_uncropped, runs, strides, x.shape[2:], op.crops)):
            part, to = source, whole
            for axis, (phases, periods) in enumerate(parts):
                own, shift = phases.start - runs[axis].start, phases.start - op.crops[axis][0]
                along = 3 + rank + axis, periods.start, len(periods)
                part = part.sliced(2 + axis, own, len(phases)).sliced(*along)
                to = to.sliced(2 + axis, shift, len(phases)).sliced(*along)
            yield part, to


def _uncropped(
    run: range, stride: int, periods: int, crop: tuple[int, int]
) -> Iterator[tuple[range, range]]:
    """Splits a run where the crop ends within a period. Gives phases, and the periods they keep."""
    before, after = crop
    cuts = {cut for cut in (before % stride, -after % stride) if cut in run}
    for first, end in itertools.pairwise(sorted({run.start, *cuts, run.stop})):
        kept = range(-((first - before) // stride), periods - (first + after) // stride)
        yield range(first, end), kept


def _pad(op: nodes.Pad, inputs: list[Region], out: Region, sizes: Sizes) -> _Pairs:
    """Fills the middle, then grows it an axis at a time."""
    x, value = inputs
    widths = [sizes.shape(pair) for pair in op.widths]

    def grown(axes: int) -> Region:
        region = out
        for axis in range(axes, len(out.shape)):
            region = region.sliced(axis, widths[axis][0], x.shape[axis])
        return region

    yield x, grown(0)
    for axis, (before, after) in enumerate(widths):
        region, end = grown(axis + 1), before + x.shape[axis]
        sources = {  # (start, step) for the margin before and the one after.
            "edge": ((before, 0), (end - 1, 0)),
            "reflect": ((2 * before, -1), (end - 2, -1)),
            "wrap": ((end - before, 1), (before, 1)),
        }.get(op.mode)
        for side, (start, width) in enumerate(((0, before), (end, after))):
            margin = region.sliced(axis, start, width)
            if sources is None:
                yield value.broadcast(margin.shape), margin
            else:
                yield region.sliced(axis, sources[side][0], width, sources[side][1]), margin


OPS: dict[type[nodes.Op], Callable[[Any, list[Region], Region, Sizes], _Pairs]] = {
    nodes.BitCast: _bit_cast,
    nodes.Cast: _cast,
    nodes.Concat: _concat,
    nodes.Expand: _expand,
    nodes.Interleave: _interleave,
    nodes.Pad: _pad,
    nodes.Slice: _slice,
}
