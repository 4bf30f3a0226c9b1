"""Pooling, reductions, softmax and normalisation."""

from __future__ import annotations

import math
from dataclasses import replace

from tilework.backends import layouts
from tilework.backends.interface import Locate
from tilework.backends.layouts import CHANNELS_LAST
from tilework.backends.opencl import structs
from tilework.backends.opencl.primitive import OpenClPrimitive
from tilework.backends.opencl.programs import Defines
from tilework.backends.opencl.stream import Arguments, Recording
from tilework.backends.opencl.structs import TYPE_NAMES, divisor, floats, ints
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Layout
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import FLOAT32

# Few results of many terms are reduced in shares first, if each compute unit has so many to read.
_WORTH_TWO_LAUNCHES = 1 << 14
_LEAST_SHARE = 256
_GUARDS = ("none", "masked", "nan")
_COMBINATIONS = {"sum": "ADD", "mean": "ADD", "maximum": "LARGEST", "minimum": "SMALLEST"}


class Pool(OpenClPrimitive[nodes.Pool]):
    kernel = "pool"

    def keeps_images_apart(self) -> bool:
        return True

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


class Softmax(OpenClPrimitive[nodes.Softmax]):
    kernel = "softmax"

    def layout(self) -> Layout:
        return layouts.along_rows(self.step, self.op.axis)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        x, out = locate(self.step.inputs[0]), locate(self.step.output)
        softmax(recording, x, out, x.shape[self.op.axis])


def softmax(
    recording: Recording,
    x: Region,
    out: Region,
    length: int,
    causal_offset: int | None = None,
    guard: str = "none",
) -> None:
    """Along dense rows. The last two arguments are those of `nodes.Attention`."""
    rows = math.prod(x.shape) // length
    size, spacing = _teams(recording, "softmax", _types(x, out), rows, length, 1)
    matrix_rows, visible = (
        (1, length) if causal_offset is None else (x.shape[-2], causal_offset + 1)
    )
    arguments: Arguments = [
        *(x, out, ints(rows), ints(length), ints(size, spacing)),
        *(divisor(matrix_rows), ints(visible), ints(_GUARDS.index(guard))),
    ]
    recording.launch("softmax", _types(x, out), arguments, [rows * size])


class Normalize(OpenClPrimitive[nodes.Normalize]):
    kernel = "normalize_rows"

    def keeps_images_apart(self) -> bool:
        return self.op.axis > 0

    def layout(self) -> Layout:
        return layouts.along_rows(self.step, self.op.axis)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        order, last = self.step.output.order, len(self.step.output.shape) - 1

        def as_rows(region: Region) -> Region:
            rows = region.transposed(order)
            return rows.broadcast((1, *rows.shape))

        x, output = as_rows(locate(self.step.inputs[0])), self.output(locate, as_rows)
        first_row = structs.foldable_from(output.regions, 0, last + 1)
        limit = recording.device.vector_bytes // FLOAT32.itemsize
        for source, *regions in structs.by_outer_axes([x, *output.regions], first_row):
            part = replace(output.over(*regions), row_axes=last + 1 - first_row)
            out = part.matrices
            defines = {
                **part.defines(limit),
                "IN_TYPE": TYPE_NAMES[x.dtype],
                "CENTRE": self.op.centre,
            }
            rows, pieces = out.batches * out.rows, out.columns // part.step(limit)
            teams = _teams(recording, "normalize_rows", defines, rows, pieces, 1)
            arguments = [source, ints(*teams), floats(self.op.eps), *part.arguments()]
            recording.launch(
                "normalize_rows", defines, arguments, [out.rows * teams[0], out.batches]
            )


class Reduce(OpenClPrimitive[nodes.Reduce]):
    kernel = "reduce"

    def keeps_images_apart(self) -> bool:
        return self.op.keepdims and 0 not in self.op.axes

    def layout(self) -> Layout:
        return layouts.ReducedAxes(self.step.inputs[0], self.op).layout

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        axes = layouts.ReducedAxes(self.step.inputs[0], self.op)
        x, out = axes.regions(locate(self.step.inputs[0]), locate(self.step.output))
        _reduce(recording, self.op.function, x, out)


class ChannelMoments(OpenClPrimitive[nodes.ChannelMoments]):
    kernel = "group_moments"

    def layout(self) -> Layout:
        return layouts.channel_moments(self.step)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        x = locate(self.step.inputs[0]).transposed(layouts.channels_last(3))
        batch, _, channels = x.shape
        means, variances = (recording.scratch(FLOAT32, (batch, channels)) for _ in range(2))
        _reduce(recording, "mean", x, means)
        _reduce(recording, "mean", x, variances, centres=means)
        groups, width = batch * self.op.groups, channels // self.op.groups
        teams = _teams(recording, self.kernel, {}, groups, width, 1)
        arguments: Arguments = [
            *(means, variances, *map(locate, self.step.outputs)),
            *(ints(groups), ints(width), ints(*teams), floats(self.op.eps)),
        ]
        recording.launch(self.kernel, {}, arguments, [groups * teams[0]])


def _reduce(
    recording: Recording, function: str, x: Region, out: Region, centres: Region | None = None
) -> None:
    """Along the middle of three axes. With `centres`, it takes the squared distances from them."""
    outer, terms, inner = x.shape
    results, device, unit = outer * inner, recording.device, 1
    shares = terms // _LEAST_SHARE
    if device.kind != "cpu" or inner == 1:  # A CPU walks down columns, which must stay in cache.
        shares = min(_room(recording) // max(results, device.group), shares)
    if shares > 1 and results * terms >= _WORTH_TWO_LAUNCHES * device.units:
        partial = recording.scratch(FLOAT32, (1, shares, results))
        unit = 1 << (terms // shares).bit_length()  # Exact, and keeps a mean's shares finite.
        _reduce_shares(recording, function, x, centres, partial, unit, shares)
        x, centres = partial, None
    _reduce_shares(recording, function, x, centres, out, terms / unit)


def _reduce_shares(
    recording: Recording,
    function: str,
    x: Region,
    centres: Region | None,
    out: Region,
    by: float,
    shares: int = 1,
) -> None:
    """Gives the results of each share of the terms. Those of a mean are divided by `by`."""
    outer, terms, inner = x.shape
    results, share = outer * inner, -(-terms // shares)
    defines = {
        **_types(x, out),
        "COMBINATION": _COMBINATIONS[function],
        "MEAN": function == "mean",
        "DEVIATIONS": centres is not None,
    }
    size, spacing = _teams(recording, "reduce", defines, results * shares, share, inner)
    arguments: Arguments = [
        *(x, centres or out, out, ints(results), ints(terms), ints(share)),
        *(divisor(inner), ints(size, spacing), floats(by)),
    ]
    recording.launch("reduce", defines, arguments, [results * size, shares])


def _room(recording: Recording) -> int:
    """The work-items that the device runs at once."""
    return recording.device.units * (1 if recording.device.kind == "cpu" else 2048)


def _teams(
    recording: Recording, name: str, defines: Defines, results: int, terms: int, inner: int
) -> tuple[int, int]:
    """The size and spacing of `common/teams.cl`. Neighbours read neighbouring elements: along a
    row they are one team, and across rows a team grows only while the device has room."""
    device, group = recording.device, recording.group_for(name, defines)
    on_gpu, room = device.kind != "cpu", _room(recording)
    size = 1
    while 2 * size <= min(terms // 4, group) and (
        results * size < room or (on_gpu and inner == 1 and size < 32)
    ):
        size *= 2
    return size, 1 if inner == 1 else group // size


def _types(x: Region, out: Region) -> Defines:
    return {"IN_TYPE": TYPE_NAMES[x.dtype], "OUT_TYPE": TYPE_NAMES[out.dtype]}
