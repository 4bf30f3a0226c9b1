"""Direct convolution: general, depthwise, and 1x1 on FP16 weights."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import cast

import numpy as np

from tilework import _native
from tilework.backends import layouts
from tilework.backends.gles.memory import Command, Memory
from tilework.backends.gles.shaders import dispatch
from tilework.backends.interface import Locate, Primitive
from tilework.backends.packers import Packer
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Layout, Step
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import FLOAT16, Array

LANES = 4  # The output channels of an invocation.
PIXELS = 4  # Its output pixels.


def pairs_weights(depth: int) -> bool:
    """A word of the input then holds the same two channels as one of the weights."""
    return depth % 2 == 0


def packed_shape(filters: Sequence[int], paired: bool) -> tuple[int, ...]:
    """See pack_filters.comp."""
    outputs, depth, rows, columns = filters
    step = 2 if paired else 1
    return rows * columns, depth // step, -(-outputs // LANES) * LANES, step


class _Filters(Packer[Region]):
    def __init__(self, step: Step, memory: Memory, paired: bool) -> None:
        super().__init__(step, 1)
        self._memory, self._paired, self._dtype = memory, paired, step.chosen.precision
        self.shape = packed_shape(self.dense.shape, paired)

    def key(self) -> Hashable:
        return self._memory.device, self._dtype, self.shape

    def pack(self, weights: Array) -> Region:
        slot = self._memory.allocate(math.prod(self.shape) * self._dtype.itemsize)
        packed = Region.standard(slot, 0, self._dtype, self.shape)
        source = self.dense._replace(slot=self._memory.hold(weights))
        self._memory.device.call(self.command(source, packed))
        return packed

    def unpack(self, packed: Region) -> Array:
        flat, dense = self._memory.read(packed.slot, packed.dtype, packed.span), self.dense
        filters = flat.reshape(self.shape).transpose(2, 1, 3, 0)[: dense.shape[0]]
        return np.ascontiguousarray(filters, dense.dtype).reshape(dense.shape)

    def nbytes(self, packed: Region) -> int:
        return packed.span * packed.dtype.itemsize

    def command(self, source: Region, packed: Region) -> Command:
        uniforms = {"filter_shape": source.shape, "filter_strides": source.strides}
        tensors = {"INPUT": source, "OUTPUT": packed}
        defines = {"PAIRED": self._paired}
        return dispatch(
            self._memory, "pack_filters", defines, tensors, uniforms, packed.span // LANES, LANES
        )


def direct_choice(step: Step, nominal: Sizes) -> Choice:
    """Its method is the shader, and its setting whether the weights are paired."""
    conv, dtype = cast(nodes.Conv, step.op), step.weight_type
    kind = "fp16" if dtype == FLOAT16 else "fp32"
    if conv.groups > 1:
        return Choice(f"direct depthwise {kind} gles", dtype, "conv_depthwise", (False,))
    if conv.window.taps == 1 and dtype == FLOAT16:
        paired = pairs_weights(nominal[step.inputs[1].shape[1]])
        name = f"direct 1x1 fp16 {'paired' if paired else 'single'} gles"
        return Choice(name, dtype, "conv_1x1_fp16", (paired,))
    return Choice(f"direct {kind} gles", dtype, "conv_direct", (False,))


class Convolution(Primitive):
    def __init__(self, step: Step, memory: Memory) -> None:
        super().__init__(step)
        self._memory, self._op = memory, cast(nodes.Conv, step.op)
        self._shader, self._paired = step.chosen.method, bool(step.chosen.settings[0])
        self._filters = _Filters(step, memory, self._paired)
        self.packers = [self._filters]

    def layout(self) -> Layout:
        return layouts.convolution(self.step)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        memory, filters, operators = self._memory, self._filters, []
        if (weights := filters.packed) is None:
            weights = locate.scratch(self.step.chosen.precision, filters.shape)
            operators.append(memory.operator(filters.command(locate(filters.value), weights)))
        command, numbers = self._convolving(locate, weights), self.step.epilogue.numbers
        last = (
            memory.operator_with(locate(numbers), command) if numbers else memory.operator(command)
        )
        return [*operators, last]

    def _convolving(self, locate: Locate, weights: Region) -> Callable[..., None]:
        """The command takes any of a run's own `Epilogue.numbers`."""
        x, out, terms = locate(self.step.inputs[0]), locate(self.step.output), self.step.epilogue
        window, activation = self._op.window, terms.activation or nodes.Activation("identity")
        residual = locate(terms.residual).broadcast(out.shape) if terms.residual else None
        (top, _), (left, _) = window.margins_for(x.shape[2:])
        tensors = {
            "INPUT": x,
            "WEIGHTS": weights,
            "OUTPUT": out,
            "SCALE": locate(terms.scale) if terms.scale else None,
            "BIAS": locate(terms.bias) if terms.bias else None,
            "RESIDUAL": residual,
        }
        # A residual has all the pixels or none.
        pixel_stride = (
            min(filter(None, (residual.strides[0], *residual.strides[2:])), default=0)
            if residual
            else 0
        )
        uniforms = {
            "input_shape": x.shape,
            "output_shape": out.shape,
            "taps": window.kernel,
            "stride": window.stride,
            "dilation": window.dilation,
            "padding": (top, left),
            "residual_strides": (pixel_stride, residual.strides[1] if residual else 0),
        }
        defines: dict[str, int | str] = {
            "ACTIVATION": f"apply_{activation.function}",
            "PAIRED": self._paired,
            "PIXELS": PIXELS,
        }
        blocks = -(-out.shape[1] // LANES) * -(-out.shape[0] * math.prod(out.shape[2:]) // PIXELS)
        work = LANES * PIXELS * math.prod(self._filters.dense.shape[1:])
        command = dispatch(self._memory, self._shader, defines, tensors, uniforms, blocks, work)
        numbers = terms.alpha, terms.beta, activation.a, activation.b
        return lambda *own: command(*own, *numbers[len(own) :])
