"""Moves what follows a product's activation into its epilogue, if that is a ramp.

A ramp is a line for each channel that may bend at zero. PReLU is one, and so is a batch norm. Here
it has three rows: the slope below zero, the slope above, and the offset.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tilework.graph import nodes
from tilework.graph.dataflow import Constant, Dataflow, Step, Value, needed_for
from tilework.graph.dtypes import FLOAT32, Array
from tilework.graph.formulas import as_formula, is_arithmetic
from tilework.passes.fuse_epilogues import channel_axis, channel_numbers, may_join
from tilework.passes.rounding import LARGEST_REGROUPED, results_that_are_rounded
from tilework.passes.services import Services

_IDENTITY, _ZERO = np.array([[1], [1], [-0.0]]), np.zeros((3, 1))


@dataclass(eq=False)
class _Tail:
    """The element-wise steps that depend on one product's result, and on nothing else."""

    product: Step
    ramps: dict[Value, Array]
    unread: int  # How many uses of those values are still to come.
    origins: tuple[str, ...]


def fuse_ramps(flow: Dataflow, services: Services) -> Dataflow:
    uses, rounded = flow.uses(), results_that_are_rounded(flow.steps)
    tails: dict[Value, _Tail] = {}
    steps: list[Step] = []
    for step in flow.steps:
        y, read = step.outputs[0], [tails[x] for x in step.operands() if x in tails]
        if step.is_matrix and services.backend(step.target).has_ramps and not step.on_integers:
            if isinstance(channels := y.shape[channel_axis(step)], int) and channels:
                tails[y] = _Tail(step, {y: _IDENTITY}, uses[y], step.origins)
        elif read and y not in rounded and (ramp := _ramp_of(step, read[0])) is not None:
            tail = tails[y] = read[0]
            tail.ramps[y] = ramp
            tail.unread += uses[y] - len(read)
            tail.origins = tuple(dict.fromkeys(tail.origins + step.origins))
            # A flat side would make NaN of an infinity, where a rectifier makes 0.
            if tail.unread == uses[y] and ramp[:2].any(1).all():
                steps.append(_product_until(y, tail))
                continue
        steps.append(step)
    return replace(flow, steps=needed_for(flow.outputs.values(), steps))


def _product_until(y: Value, tail: _Tail) -> Step:
    channels = y.shape[channel_axis(tail.product)]
    assert isinstance(channels, int)
    numbers = np.broadcast_to(tail.ramps[y], (3, channels)).astype(FLOAT32, order="C")
    ramp = Value(numbers.shape, FLOAT32, Constant(numbers.view))
    epilogue = replace(tail.product.epilogue, ramp=ramp)
    return replace(tail.product, outputs=[y], epilogue=epilogue, origins=tail.origins)


def _ramp_of(step: Step, tail: _Tail) -> Array | None:
    if not _may_follow(tail.product, step):
        return None
    formula, inputs = as_formula([step])
    ramps = []
    for x in inputs:
        if x in tail.ramps:
            ramps.append(tail.ramps[x])
        elif (numbers := channel_numbers(tail.product, x)) is not None:
            ramps.append(_level(numbers))
        else:
            return None
    for op, operands in formula.terms:
        with np.errstate(all="ignore"):
            ramp = _applied(op, ramps[operands[0]], ramps[operands[-1]])
        if ramp is None or not np.all(np.abs(ramp) < LARGEST_REGROUPED):
            return None
        ramps.append(ramp)
    return ramps[-1]


def _may_follow(product: Step, step: Step) -> bool:
    if not (is_arithmetic(step) and may_join(product, step)):
        return False
    x, y = product.output, step.output
    is_plain = all(v.dtype == x.dtype and not v.quantization for v in (x, *step.operands(), y))
    return is_plain and x.shape == y.shape


def _applied(op: nodes.Op, a: Array, b: Array) -> Array | None:
    if isinstance(op, nodes.Activation):
        if op.function == "linear":
            return _scaled(a, np.array([op.a])) + _level(np.array([op.b]))
        kind, b = "maximum" if op.function == "relu" else None, _ZERO
    else:
        kind = op.kind
    if kind in ("add", "subtract"):
        return a + b if kind == "add" else a - b
    if kind != "divide" and b[:2].any():
        a, b = b, a
    if b[:2].any():
        return None
    if kind in ("multiply", "divide"):
        return _scaled(a, b[2] if kind == "multiply" else 1 / b[2])
    if kind in ("maximum", "minimum") and not (a[2].any() or b.any()) and np.ptp(a[:2]) == 0:
        stays = (a[0, 0] > 0) == (kind == "maximum")
        return _scaled(a, np.array([[not stays], [stays], [1]]))
    return None


def _level(offsets: Array) -> Array:
    return np.stack([np.zeros(len(offsets)), np.zeros(len(offsets)), offsets])


def _scaled(ramp: Array, factors: Array) -> Array:
    """An absent offset stays -0, which changes no sum."""
    return np.where(ramp == 0, ramp, ramp * factors)
