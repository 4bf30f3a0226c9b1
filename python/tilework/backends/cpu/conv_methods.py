"""Chooses how to convolve: by the `conv_method` hint, and within it by estimated cost."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tilework import _native
from tilework.backends.conv_methods import chosen, winograd_refusal
from tilework.backends.cpu.convolution import (
    Convolution,
    DirectConvolution,
    GemmConvolution,
    WinogradConvolution,
)
from tilework.backends.cpu.machine import Machine, Microkernel
from tilework.backends.cpu.matrix import cheapest, microkernels
from tilework.backends.interface import Function
from tilework.graph import nodes
from tilework.graph.dataflow import Step
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BFLOAT16, FLOAT16, FLOAT32, INT8, INT32

# The direct kernel copies all that a window spans, so wide gaps are left to the GEMM method.
_WIDEST_DIRECT_GAP = 64
# The side of the largest Winograd tile that keeps a layer within 5e-3, by the type of its weights.
_LARGEST_TILE = {BFLOAT16: 4, FLOAT16: 6, FLOAT32: 8}


def choose_convolution(step: Step, machine: Machine, nominal: Sizes) -> Function:
    conv = step.op
    assert isinstance(conv, nodes.Conv)
    best = partial(cheapest, step, machine)
    return chosen(step, _METHODS, lambda offer: offer(step, conv, machine, nominal), best)


def _microkernels(step: Step, machine: Machine, nominal: Sizes) -> list[Microkernel]:
    return microkernels(step, machine, nominal[step.inputs[1].shape[1]])


def _gemm(step: Step, conv: nodes.Conv, machine: Machine, nominal: Sizes) -> list[Convolution]:
    return [
        GemmConvolution(step, machine, nominal, k, "gemm")
        for k in _microkernels(step, machine, nominal)
    ]


def _direct(
    step: Step, conv: nodes.Conv, machine: Machine, nominal: Sizes
) -> list[Convolution] | str:
    if conv.window.taps == 1 and conv.groups == 1:
        kernels = _microkernels(step, machine, nominal)
        return [GemmConvolution(step, machine, nominal, k, "direct 1x1") for k in kernels]
    if max(*conv.window.dilation, *conv.window.stride) > _WIDEST_DIRECT_GAP:
        return f"it needs stride and dilation of at most {_WIDEST_DIRECT_GAP}"
    if step.on_integers:
        largest = 255 * (128 if step.inputs[1].dtype == INT8 else 255)
        if (
            step.output.dtype == INT32
            or conv.window.taps * nominal[step.inputs[1].shape[1]] * largest > 2**24
        ):
            return "its sums would not be exact"
    return [DirectConvolution(step, machine, nominal)]


def _winograd(
    step: Step, conv: nodes.Conv, machine: Machine, nominal: Sizes
) -> list[Convolution] | str:
    window = conv.window
    tiles = [t for t in machine.cpu.winograd_kernels if window.kernel == (t.taps, t.taps)]
    if reason := winograd_refusal(step, conv):
        return reason

    # The transforms magnify rounding errors, the more so the larger the tile, and they would
    # overflow an FP16 input.
    def stable(kernel: Microkernel, tile: _native.WinogradKernel) -> bool:
        size = tile.outputs + tile.taps - 1
        return size <= _LARGEST_TILE[kernel.weight_type] and kernel.a_type != FLOAT16

    # Larger filters have no tile that is stable in 16 bits, whatever the step's own type.
    kernels = _microkernels(step, machine, nominal) if window.taps == 9 else [machine.fp32_kernel]
    return [
        WinogradConvolution(step, machine, nominal, kernel, tile)
        for tile in tiles
        for kernel in kernels
        if stable(kernel, tile)
    ]


# Each gives its ways to run the step, or the reason why it has none. The first wins a tie.
_METHODS: dict[str, Callable[[Step, nodes.Conv, Machine, Sizes], list[Convolution] | str]] = {
    "direct": _direct,
    "gemm": _gemm,
    "winograd": _winograd,
}
