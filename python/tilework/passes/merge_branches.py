"""Makes one convolution of branches that convolve one image and are added up.

RepVGG and MobileOne are trained so: a large filter, small ones and the image itself, each under a
norm. All that is linear, so the scaled filters can be added instead of the results.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tilework.graph import nodes
from tilework.graph.dataflow import Constant, Dataflow, Epilogue, Step, Value, needed_for
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import FLOAT32, Array
from tilework.passes.fuse_epilogues import channel_numbers, may_join
from tilework.passes.rounding import LARGEST_REGROUPED, results_that_are_rounded
from tilework.passes.services import Services

_Place = tuple[slice, ...]  # Of a small window's taps within a large one's.


@dataclass(frozen=True)
class _Sum:
    """Of an image and its convolutions, each with a factor for each channel, and of offsets."""

    like: Step  # A convolution of that image, to the shape of the sum.
    branches: dict[Step | None, Array]  # None stands for the image.
    offsets: Array
    origins: tuple[str, ...] = ()

    def scaled(self, factors: Array) -> _Sum:
        branches = {branch: own * factors for branch, own in self.branches.items()}
        return replace(self, branches=branches, offsets=self.offsets * factors)

    def plus(self, other: _Sum) -> _Sum:
        both = {b: self.branches.get(b, 0) + own for b, own in other.branches.items()}
        offsets, origins = self.offsets + other.offsets, self.origins + other.origins
        return _Sum(self.like, self.branches | both, offsets, origins)


def merge_branches(flow: Dataflow, services: Services) -> Dataflow:
    uses = flow.uses()
    if not (sums := _sums_at_forks(flow.steps, uses)):
        return flow
    rounded = results_that_are_rounded(flow.steps)
    steps: list[Step] = []
    for step in flow.steps:
        y = step.outputs[0]
        if y not in rounded and (total := _sum_after(step, sums)):
            total = replace(total, origins=total.origins + step.origins)
            if uses[y] == 1 or not any(total.branches):  # No convolution is to run twice.
                sums.setdefault(y, total)
            if merged := _merged(total, y):
                steps.append(merged)
                continue
        steps.append(step)
    return replace(flow, steps=needed_for(flow.outputs.values(), steps))


def _sums_at_forks(steps: Sequence[Step], uses: Counter[Value]) -> dict[Value, _Sum]:
    """For each image that has several readers: its convolutions, and itself."""
    constants = Counter(x.constant for step in steps for x in step.inputs)
    sums: dict[Value, _Sum] = {}
    for step in steps:
        if _is_branch(step) and uses[x := step.inputs[0]] > 1:
            # Filters that are shared would be held twice.
            if constants[step.inputs[1].constant] == 1 and uses[step.output] == 1:
                sums[step.output] = _sum_of_branch(step)
            if x.shape == step.output.shape:
                ones = np.ones(Sizes({})[x.shape[1]])
                sums[x] = _Sum(step, {None: ones}, np.zeros_like(ones))
    return sums


def _is_branch(step: Step) -> bool:
    if not isinstance(step.op, nodes.Conv) or step.op.window.same:
        return False
    (x, filters), terms = step.inputs, step.epilogue
    return (
        x.dtype == filters.dtype == FLOAT32
        and max(step.op.window.dilation) == 1
        and all(each.constant for each in (filters, *terms.operands().values()))
        and not (filters.blocks or 0 in filters.shape)
        and replace(terms, bias=None) == Epilogue()
    )


def _sum_of_branch(conv: Step) -> _Sum:
    ones, bias = np.ones(Sizes({})[conv.inputs[1].shape[0]]), conv.epilogue.bias
    offsets = ones * (bias.constant.load() if bias and bias.constant else 0)
    return _Sum(conv, {conv: ones}, offsets, conv.origins)


def _sum_after(step: Step, sums: dict[Value, _Sum]) -> _Sum | None:
    if not isinstance(step.op, nodes.Binary):
        return None
    function, (a, b), y = step.op.function, step.inputs, step.output
    if a not in sums and function in ("add", "multiply"):
        a, b = b, a
    first, second = sums.get(a), sums.get(b)
    if not first or (y.shape, y.dtype) != (a.shape, a.dtype):
        return None
    if not all(may_join(each.like, step) for each in (first, second) if each):
        return None
    sign = {"add": 1, "subtract": -1}.get(function)
    if second:
        is_alike = second.like.inputs[0] is first.like.inputs[0] and b.shape == a.shape
        return first.plus(second.scaled(np.array(sign))) if sign and is_alike else None
    numbers = channel_numbers(first.like, b)
    if numbers is None or not np.all(np.abs(numbers) < LARGEST_REGROUPED):
        return None
    if sign:
        return replace(first, offsets=first.offsets + sign * numbers)
    total = first.scaled(numbers) if function == "multiply" else None
    is_modest = total and np.all(np.abs([*total.branches.values()]) < LARGEST_REGROUPED)
    return total if is_modest else None


def _merged(total: _Sum, y: Value) -> Step | None:
    convs = [branch for branch in total.branches if branch]
    # A bare shortcut costs an epilogue next to nothing, and there it keeps its precision.
    if len(convs) + bool(np.any(total.branches.get(None, 1) != 1)) < 2:
        return None
    widest = max(convs, key=lambda conv: _op(conv).window.taps)
    if any(_settings(conv) != _settings(widest) for conv in convs):
        return None
    op, parts = _op(widest), []
    for branch, factors in total.branches.items():
        if (place := _place(branch, op.window)) is None:
            return None
        parts.append((branch.inputs[1].constant if branch else None, factors, place))
    x, shape = widest.inputs[0], Sizes({}).shape(widest.inputs[1].shape)
    filters = Value(shape, FLOAT32, Constant(partial(_added_filters, shape, parts)))
    bias = Value(shape[:1], FLOAT32, Constant(total.offsets.astype(FLOAT32).view))
    return replace(
        widest,
        inputs=[x, filters],
        outputs=[y],
        epilogue=Epilogue(bias=bias),
        origins=tuple(dict.fromkeys(widest.origins + total.origins)),
    )


def _op(conv: Step) -> nodes.Conv:
    assert isinstance(conv.op, nodes.Conv)
    return conv.op


def _settings(conv: Step) -> tuple[object, ...]:
    return _op(conv).groups, conv.hints, conv.precision, conv.weights


def _place(branch: Step | None, wide: nodes.Window) -> _Place | None:
    """Where the branch's taps lie in that window, if they all do."""
    own = _op(branch).window if branch else nodes.Window.read(1, 1, 0, 1, rank=wide.rank)
    starts = [
        outer - inner for (outer, _), (inner, _) in zip(wide.margins, own.margins, strict=True)
    ]
    place = tuple(
        slice(start, start + size) for start, size in zip(starts, own.kernel, strict=True)
    )
    fits = all(
        taps.start >= 0 and taps.stop <= size for taps, size in zip(place, wide.kernel, strict=True)
    )
    return place if fits and own.stride == wide.stride else None


def _added_filters(
    shape: tuple[int, ...], parts: Sequence[tuple[Constant | None, Array, _Place]]
) -> Array:
    total, outputs = np.zeros(shape), np.arange(shape[0])
    for filters, factors, place in parts:
        factors = factors.reshape(-1, *[1] * len(place))
        taps = total[(slice(None), slice(None), *place)]
        if filters:
            taps += filters.load() * factors[:, None]
        else:  # Each output takes the input of its own number, which lies in its group.
            taps[outputs, outputs % shape[1]] += factors
    return total.astype(FLOAT32)
