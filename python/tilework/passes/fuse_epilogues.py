"""Moves scales, biases, residual adds and activations into the step that feeds them.

The producer's result must have no other use. The fused step keeps the producer's hints and takes
the consumer's place in the order, where its new operands are ready.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tilework.graph import nodes
from tilework.graph.dataflow import Constant, Dataflow, Epilogue, Step, Value, needed_for
from tilework.graph.dims import Dim, product
from tilework.graph.dtypes import FLOAT32, Array
from tilework.passes.emitter import Emitter
from tilework.passes.rounding import LARGEST_REGROUPED, results_that_are_rounded
from tilework.passes.services import Services

_CONVOLUTIONS = nodes.Conv, nodes.DeformConv


def fuse_epilogues(flow: Dataflow, services: Services) -> Dataflow:
    uses, rounded = flow.uses(), results_that_are_rounded(flow.steps)
    steps: list[Step] = []
    position: dict[Step, int] = {}  # A step that moves is listed again; its last place counts.
    producers: dict[Value, Step] = {}
    origins: dict[Step, list[str]] = {}

    def add(step: Step) -> None:
        position[step] = len(steps)
        steps.append(step)
        if step.op.takes_epilogue:
            producers[step.output] = step

    for step in flow.steps:
        candidates = [producers[x] for x in step.inputs if x in producers and uses[x] == 1]
        # Matrix steps first, then the latest, whose result is the likeliest to be in cache.
        for producer in sorted(candidates, key=lambda s: (not s.is_matrix, -position[s])):
            emit, is_rounded = Emitter(producer, steps), step.outputs[0] in rounded
            if _absorb(producer, step, emit, exactly=is_rounded):
                producer.outputs = step.outputs
                origins.setdefault(producer, list(producer.origins)).extend(step.origins)
                add(producer)
                break
        else:
            add(step)
    for step, names in origins.items():
        step.origins = tuple(dict.fromkeys(names))
    steps = [s for i, s in enumerate(steps) if position.get(s, i) == i]
    return replace(flow, steps=needed_for(flow.outputs.values(), steps))


def may_join(producer: Step, consumer: Step) -> bool:
    """Not if the consumer is to be spared FP16, perhaps because it would overflow."""
    is_spared = producer.precision is not None and consumer.precision is None
    return producer.target == consumer.target and not is_spared


def _absorb(producer: Step, consumer: Step, emit: Emitter, exactly: bool) -> bool:
    """Extends the producer's epilogue by the consumer, if it can be. `exactly` forbids any change
    in how its arithmetic rounds."""
    if consumer.op.role is not nodes.Role.ELEMENTWISE:
        return False
    x, y, epilogue = producer.output, consumer.output, producer.epilogue
    if epilogue.activation or not may_join(producer, consumer):
        return False
    if producer.on_integers and consumer.op == nodes.Cast(FLOAT32):
        return True
    if x.shape != y.shape or x.dtype != y.dtype:
        return False
    if isinstance(consumer.op, nodes.Activation):
        epilogue.activation = consumer.op
        return True
    if not isinstance(consumer.op, nodes.Binary):
        return False

    function = consumer.op.function
    first, second = consumer.inputs
    if first is not x and function not in ("add", "multiply"):
        return False
    other = second if first is x else first
    factors = _channel_constants(producer, other, divisor=function == "divide")
    bare = replace(epilogue, zero_point=None) == Epilogue()
    if exactly and (function == "divide" or not bare):
        factors = None  # An addend can still be the residual, which is added last and alone.

    def combined(term: Value | None, neutral: float) -> Value:
        assert factors is not None
        return emit(consumer.op, term or emit.scalar(neutral), factors, dtype=FLOAT32)

    if factors and function in ("add", "subtract"):
        epilogue.bias = combined(epilogue.bias, -0.0)
    elif factors and function in ("multiply", "divide") and not epilogue.residual:
        epilogue.scale = combined(epilogue.scale, 1.0)
        epilogue.bias = epilogue.bias and combined(epilogue.bias, 0.0)
    elif (
        function == "multiply"
        and _awaits_scale(producer)
        and (vector := along_channels(producer, other))
    ):
        epilogue.scale = emit(
            nodes.Expand(vector), emit.reshape(other, (product(other.shape),)), dtype=FLOAT32
        )
    elif function in ("add", "subtract") and not epilogue.residual and _adds(producer, other):
        epilogue.residual = other
        epilogue.beta = 1.0 if function == "add" else -1.0
    else:
        return False
    return True


def _awaits_scale(producer: Step) -> bool:
    """Bare integer sums take even a scale that each run computes."""
    terms = producer.epilogue
    return producer.on_integers and not (terms.scale or terms.bias or terms.residual)


def channel_axis(producer: Step) -> int:
    """Of its output, from the end."""
    rank = len(producer.output.shape)
    if isinstance(producer.op, nodes.Normalize):
        return producer.op.axis - rank
    return 1 - rank if isinstance(producer.op, (*_CONVOLUTIONS, nodes.Interleave)) else -1


def along_channels(producer: Step, value: Value) -> tuple[Dim] | None:
    """How many output channels the step has, if the value varies along them alone."""
    axis = channel_axis(producer)
    others = (size for i, size in enumerate(value.shape, -len(value.shape)) if i != axis)
    return (producer.output.shape[axis],) if all(size == 1 for size in others) else None


def channel_numbers(producer: Step, value: Value) -> Array | None:
    """The value as one number for each of the step's output channels, if it is that."""
    if isinstance(producer.op, nodes.Binary) or value.constant is None:
        return None
    [channels] = along_channels(producer, value) or [None]
    if not isinstance(channels, int):
        return None
    return np.broadcast_to(value.constant.load().reshape(-1), channels).astype(FLOAT32)


def _channel_constants(producer: Step, value: Value, divisor: bool) -> Value | None:
    """Extreme numbers stay out: regrouping the arithmetic around them could change the result."""
    if (numbers := channel_numbers(producer, value)) is None:
        return None
    magnitudes = np.abs(numbers)
    if not np.all(magnitudes < LARGEST_REGROUPED) or (
        divisor and np.any(magnitudes < 1 / LARGEST_REGROUPED)
    ):
        return None
    return Value(numbers.shape, FLOAT32, Constant(numbers.view))


def _adds(producer: Step, residual: Value) -> bool:
    """A convolution sees all its pixels as one axis, so the residual has them all or none."""
    if not isinstance(producer.op, _CONVOLUTIONS):
        return True
    wanted = producer.output.shape
    shape = (1,) * (len(wanted) - len(residual.shape)) + residual.shape
    pixels = (shape[0], *shape[2:])
    return pixels in ((1,) * len(pixels), (wanted[0], *wanted[2:]))
