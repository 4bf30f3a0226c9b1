"""Chooses how to convolve: by the `conv_method` hint, and within it by estimated cost."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tilework.backends.conv_methods import chosen, winograd_refusal
from tilework.backends.interface import Function
from tilework.backends.opencl.convolution import (
    Convolution,
    DepthwiseConvolution,
    DirectConvolution,
    GemmConvolution,
)
from tilework.backends.opencl.function import Target
from tilework.backends.opencl.matrix import cheapest
from tilework.backends.opencl.winograd import TILES, WinogradConvolution
from tilework.graph import nodes
from tilework.graph.dataflow import Step
from tilework.graph.dims import Sizes


def choose_convolution(step: Step, target: Target, nominal: Sizes) -> Function:
    conv = step.op
    assert isinstance(conv, nodes.Conv)
    best = partial(cheapest, step)
    return chosen(step, _METHODS, lambda offer: offer(step, conv, target, nominal), best)


def _gemm(step: Step, conv: nodes.Conv, target: Target, nominal: Sizes) -> list[Convolution]:
    return [GemmConvolution(step, target, nominal)]


def _direct(step: Step, conv: nodes.Conv, target: Target, nominal: Sizes) -> list[Convolution]:
    depthwise = step.inputs[1].shape[:2] == (conv.groups, 1)
    return [(DepthwiseConvolution if depthwise else DirectConvolution)(step, target, nominal)]


def _winograd(
    step: Step, conv: nodes.Conv, target: Target, nominal: Sizes
) -> list[Convolution] | str:
    return winograd_refusal(step, conv) or [
        WinogradConvolution(step, target, nominal, tile) for tile in TILES[conv.window.kernel[0]]
    ]


# The first wins a tie.
_METHODS: dict[str, Callable[[Step, nodes.Conv, Target, Sizes], list[Convolution] | str]] = {
    "gemm": _gemm,
    "direct": _direct,
    "winograd": _winograd,
}
