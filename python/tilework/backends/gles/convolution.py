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
from tilework.backends.interface import Function, Locate
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Layout, Step, Value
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


class Convolution(Function):
    _packed: Region | None = None

    def __init__(self, step: Step, memory: Memory, nominal: Sizes) -> None:
        super().__init__(step)
        self._memory, self._op = memory, cast(nodes.Conv, step.op)
        self._filters = nominal.shape(step.inputs[1].shape)
        self.precision, self._paired = step.weight_type, False
        kind = "fp16" if self.precision == FLOAT16 else "fp32"
        if self._op.groups > 1:
            self._shader, self.kernel = "conv_depthwise", f"direct depthwise {kind} gles"
        elif self._op.window.taps == 1 and self.precision == FLOAT16:
            self._shader, self._paired = "conv_1x1_fp16", pairs_weights(self._filters[1])
            self.kernel = f"direct 1x1 fp16 {'paired' if self._paired else 'single'} gles"
        else:
            self._shader, self.kernel = "conv_direct", f"direct {kind} gles"
        self._packed_shape = packed_shape(self._filters, self._paired)

    def layout(self) -> Layout:
        return layouts.convolution(self.step)

    def pack(self) -> dict[Hashable, int]:
        constant, memory = self.step.inputs[1].constant, self._memory
        if constant is None:
            return {}
        size = math.prod(self._packed_shape) * self.precision.itemsize
        if (key := (memory.device, self.precision, self._packed_shape)) not in constant.packings:
            array = constant.load()
            source = Region.standard(memory.hold(array), 0, array.dtype, array.shape)
            packed = Region.standard(memory.allocate(size), 0, self.precision, self._packed_shape)
            memory.device.call(self._packing(source, packed))
            constant.packings[key] = packed
        self._packed = cast(Region, constant.packings[key])
        return {self._packed.slot: size}

    def unpackers(self) -> dict[Value, Callable[[], Array]]:
        return {self.step.inputs[1]: self._unpacked} if self._packed else {}

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        memory, weights, operators = self._memory, self._packed, []
        if weights is None:
            weights = locate.scratch(self.precision, self._packed_shape)
            operators.append(memory.operator(self._packing(locate(self.step.inputs[1]), weights)))
        command, numbers = self._convolving(locate, weights), self.step.epilogue.numbers
        last = (
            memory.operator_with(locate(numbers), command) if numbers else memory.operator(command)
        )
        return [*operators, last]

    def _packing(self, source: Region, packed: Region) -> Command:
        uniforms = {"filter_shape": source.shape, "filter_strides": source.strides}
        tensors = {"INPUT": source, "OUTPUT": packed}
        defines = {"PAIRED": self._paired}
        return dispatch(
            self._memory, "pack_filters", defines, tensors, uniforms, packed.span // LANES, LANES
        )

    def _unpacked(self) -> Array:
        assert self._packed is not None
        flat = self._memory.read(self._packed.slot, self.precision, self._packed.span)
        filters = flat.reshape(self._packed_shape).transpose(2, 1, 3, 0)[: self._filters[0]]
        return np.ascontiguousarray(filters, self.step.inputs[1].dtype).reshape(self._filters)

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
        work = LANES * PIXELS * math.prod(self._filters[1:])
        command = dispatch(self._memory, self._shader, defines, tensors, uniforms, blocks, work)
        numbers = terms.alpha, terms.beta, activation.a, activation.b
        return lambda *own: command(*own, *numbers[len(own) :])
