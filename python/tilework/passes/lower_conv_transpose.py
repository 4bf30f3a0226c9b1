"""Transposed convolution as ordinary ones, which so get every method and precision.

Along an axis with stride s and dilation d, tap k takes input i to output i*s + k*d. So the outputs
of one phase (their position modulo s) are a stride-1 convolution with every few taps, reversed.
Neighbouring phases with as many taps are extra output channels of one convolution, and one step
interleaves them. No tap is ever padded with a zero, which would turn a NaN beside it into another.

    3 taps, stride 2      output  0   1   2      3   4
                          phase 0 w0      w2 w0      w2 w0
                          phase 1     w1         w1
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tilework.graph import nodes
from tilework.graph.dataflow import Value
from tilework.graph.dims import Dim, Sizes
from tilework.passes.emitter import Emitter


@dataclass(frozen=True)
class _Phases:
    """A run of phases along one axis. Those that no tap reaches have only the bias."""

    count: int
    first_tap: int = 0
    taps: int = 0  # Of each.
    delay: int = 0  # The periods from an input to the output that its first tap makes.


class _Axis:
    def __init__(self, op: nodes.ConvTranspose, axis: int, size: Dim) -> None:
        window = op.window
        kernel, stride, dilation = window.kernel[axis], window.stride[axis], window.dilation[axis]
        common = math.gcd(stride, dilation)
        self.tap_step = min(stride // common, kernel)  # Between the taps of a phase.
        self.dilation = dilation // common
        self.runs = _runs(kernel, stride, dilation, self.tap_step)

        # Every run makes the same periods: those that survive the crop, and any that it needs to
        # keep its margins from being negative.
        reached = [run for run in self.runs if run.taps]
        before, after = window.margins[axis]
        overhang = window.span(axis) + op.output_padding[axis] - after - 1
        self._skipped = min(before // stride, *map(self._reach, reached))
        self._extra = max(overhang // stride, *(run.delay for run in reached))
        self.periods = size + self._extra - self._skipped
        self.crop = before - self._skipped * stride, self._extra * stride + stride - 1 - overhang

    def margins(self, run: _Phases) -> tuple[int, int]:
        return self._reach(run) - self._skipped, self._extra - run.delay

    def _reach(self, run: _Phases) -> int:
        return run.delay + (run.taps - 1) * self.dilation


def _runs(kernel: int, stride: int, dilation: int, tap_step: int) -> list[_Phases]:
    runs: list[_Phases] = []
    done = 0
    for phase, tap in sorted((tap * dilation % stride, tap) for tap in range(tap_step)):
        own = _Phases(1, tap, len(range(tap, kernel, tap_step)), tap * dilation // stride)
        if phase > done:
            runs.append(_Phases(phase - done))
        if runs and (runs[-1].taps, runs[-1].delay) == (own.taps, own.delay):
            runs[-1] = replace(runs[-1], count=runs[-1].count + 1)
        else:
            runs.append(own)
        done = phase + 1
    return runs if done == stride else [*runs, _Phases(stride - done)]


def lower_conv_transpose(
    emit: Emitter, op: nodes.ConvTranspose, x: Value, w: Value, bias: Value | None = None
) -> list[Value]:
    axes = [_Axis(op, axis, size) for axis, size in enumerate(x.shape[2:])]
    groups, outputs = op.groups, w.shape[1]

    def phases(runs: Sequence[_Phases]) -> Value:
        count = math.prod(run.count for run in runs)
        shifts = bias and _repeated(emit, bias, groups, count)
        if not all(run.taps for run in runs):
            shape = x.shape[0], groups * count * outputs, *(axis.periods for axis in axes)
            each = shifts and emit.reshape(shifts, (*shifts.shape, *[1] * len(axes)))
            return emit(nodes.Expand(shape), each or emit.scalar(0))
        window = nodes.Window(
            tuple(run.taps for run in runs),
            stride=(1,) * len(axes),
            dilation=tuple(axis.dilation for axis in axes),
            margins=tuple(map(_Axis.margins, axes, runs)),
        )
        filters = _filters(emit, w, groups, axes, runs)
        return emit(nodes.Conv(window, groups), x, filters, epilogue=emit.bias(shifts))

    parts = list(map(phases, itertools.product(*(axis.runs for axis in axes))))
    if parts[0].shape == emit.source.output.shape and max(op.window.stride) == 1:
        return parts
    counts = tuple(tuple(run.count for run in axis.runs) for axis in axes)
    return [emit(nodes.Interleave(groups, counts, tuple(axis.crop for axis in axes)), *parts)]


def _filters(
    emit: Emitter, w: Value, groups: int, axes: list[_Axis], runs: Sequence[_Phases]
) -> Value:
    """Those of the convolution that makes a run of phases along each axis."""
    channels, outputs, *kernel = Sizes({}).shape(w.shape)
    depth, steps = channels // groups, dict(enumerate(axis.tap_step for axis in axes))
    # Each axis is folded into (tap of a phase, phase). What pads it to that is never picked.
    w = emit.extend(w, {2 + i: -kernel[i] % step for i, step in steps.items()})
    folded = (size for i, step in steps.items() for size in (w.shape[2 + i] // step, step))
    w = emit.reshape(w, (groups, depth, outputs, *folded))
    places = range(3, len(w.shape), 2)
    for place, run in zip(places, runs, strict=True):
        taps, own = nodes.Span(run.taps - 1, run.taps, -1), nodes.Span(run.first_tap, run.count)
        w = emit.slice(w, {place: taps, place + 1: own})
    w = emit.transpose(w, (0, *(place + 1 for place in places), 2, 1, *places))
    count = groups * math.prod(run.count for run in runs) * outputs
    return emit.reshape(w, (count, depth, *(run.taps for run in runs)))


def _repeated(emit: Emitter, bias: Value, groups: int, phases: int) -> Value:
    outputs = bias.shape[0] // groups
    each = emit.slice(emit.reshape(bias, (groups, 1, outputs)), {1: nodes.Span(0, phases, 0)})
    return emit.reshape(each, (groups * phases * outputs,))
