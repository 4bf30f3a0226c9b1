"""The orders in memory that kernels want, on any back end."""

from __future__ import annotations

import functools
import math
from itertools import pairwise

from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Layout, Order, Step, Value
from tilework.graph.dims import Shape


@functools.cache
def channels_last(rank: int) -> Order:
    return (0, *range(2, rank), 1)


CHANNELS_LAST = channels_last(4)


def binary(step: Step) -> Layout:
    """Follows the fullest operand, and among equals one whose order some step has chosen."""
    standard = step.output.order

    def weight(value: Value) -> tuple[int, bool]:
        return sum(size != 1 for size in value.shape), value.order != standard

    order = max((x for x in step.operands() if len(x.shape) == len(standard)), key=weight).order
    return Layout(order, [_aligned(order, x) for x in step.inputs], _residual_order(step, order))


def convolution(step: Step) -> Layout:
    order = channels_last(len(step.output.shape))
    return Layout(order, [order], _residual_order(step, order))


def channel_moments(step: Step) -> Layout:
    return Layout(step.outputs[0].order, [channels_last(3)])


def matmul(step: Step) -> Layout:
    def rows_dense(value: Value) -> Order:
        return with_innermost(value.order, len(value.shape) - 1)

    residual = step.epilogue.residual
    return Layout(
        step.output.order, [rows_dense(step.inputs[0])], rows_dense(residual) if residual else None
    )


def attention(step: Step) -> Layout:
    """The result lies as the queries do, so heads that were split by a view are joined by one."""
    dense = [with_innermost(x.order, len(x.shape) - 1) for x in step.inputs]
    order = dense[0] if len(dense[0]) == len(step.output.shape) else step.output.order
    return Layout(order, [None, None, None, *dense[3:]])


def along_rows(step: Step, axis: int) -> Layout:
    """For a kernel that takes a whole axis at once."""
    order = with_innermost(step.inputs[0].order, axis)
    return Layout(order, [order], _residual_order(step, order))


def standard(step: Step) -> Layout:
    return Layout(step.output.order, [tuple(range(len(x.shape))) for x in step.inputs])


class ReducedAxes:
    """A kernel sees (outer, terms, inner), so the reduced axes must be neighbours in memory."""

    def __init__(self, x: Value, op: nodes.Reduce) -> None:
        kept = [axis for axis in x.order if axis not in op.axes]
        long = [x.order.index(axis) for axis in op.axes if x.shape[axis] != 1]
        self._outer = [axis for axis in kept if x.order.index(axis) < min(long, default=0)]
        self._reduced = [axis for axis in x.order if axis in op.axes]
        order = (*self._outer, *self._reduced, *kept[len(self._outer) :])
        result = order if op.keepdims else tuple(map(sorted(kept).index, kept))
        self.layout = Layout(result, [order])

    def regions(self, x: Region, out: Region) -> tuple[Region, Region]:
        outer = math.prod(x.shape[axis] for axis in self._outer)
        terms = math.prod(x.shape[axis] for axis in self._reduced)
        inner = math.prod(out.shape) // outer
        return (
            x.with_axes((outer, terms, inner), (terms * inner, inner, 1)),
            out.with_axes((outer, inner), (inner, 1)),
        )


def has_even_rows(x: Value, strides: Shape, order: Order) -> bool:
    """Whether the last axis of `order` is dense, and the others step through its rows as one."""
    long = [axis for axis in order[:-1] if x.shape[axis] != 1]
    return strides[order[-1]] == 1 and all(
        strides[outer] == strides[inner] * x.shape[inner] for outer, inner in pairwise(long)
    )


def _aligned(order: Order, operand: Value) -> Order:
    """The order for an operand of fewer axes that broadcasts against a tensor in `order`."""
    missing = len(order) - len(operand.shape)
    return tuple(axis - missing for axis in order if axis >= missing)


def _residual_order(step: Step, order: Order) -> Order | None:
    residual = step.epilogue.residual
    return _aligned(order, residual) if residual else None


def with_innermost(order: Order, innermost: int) -> Order:
    return tuple(sorted(order, key=lambda axis: axis == innermost))
