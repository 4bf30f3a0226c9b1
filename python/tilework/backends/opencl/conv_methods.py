"""Chooses how to convolve: by the `conv_method` hint, and within it by estimated cost."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tilework.backends.conv_methods import chosen, winograd_refusal
from tilework.backends.opencl.convolution import (
    Convolution,
    DepthwiseConvolution,
    DirectConvolution,
    GemmConvolution,
)
from tilework.backends.opencl.matrix import cheapest
from tilework.backends.opencl.primitive import Target
from tilework.backends.opencl.winograd import TILES, WinogradConvolution, winograd_choice
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Step
from tilework.graph.dims import Sizes

_PRIMITIVES: dict[str, type[Convolution]] = {
    "depthwise": DepthwiseConvolution,
    "direct": DirectConvolution,
    "gemm": GemmConvolution,
    "winograd": WinogradConvolution,
}


class Convolutions:
    """The factory's entry, which stands for a primitive for each method."""

    def __call__(self, step: Step, target: Target) -> Convolution:
        return _PRIMITIVES[step.chosen.method](step, target)

    def choose(self, step: Step, target: Target, nominal: Sizes) -> Choice:
        best = partial(cheapest, step)
        return chosen(step, _METHODS, lambda offer: offer(step, target, nominal), best)


def _gemm(step: Step, target: Target, nominal: Sizes) -> list[Choice]:
    return [GemmConvolution.choose(step, target, nominal)]


def _direct(step: Step, target: Target, nominal: Sizes) -> list[Choice]:
    assert isinstance(step.op, nodes.Conv)
    depthwise = step.inputs[1].shape[:2] == (step.op.groups, 1)
    return [
        (DepthwiseConvolution if depthwise else DirectConvolution).choose(step, target, nominal)
    ]


def _winograd(step: Step, target: Target, nominal: Sizes) -> list[Choice] | str:
    assert isinstance(step.op, nodes.Conv)
    if max(*step.op.window.dilation, step.op.groups) > 1:
        return "on OpenCL it needs one group and no dilation"
    return winograd_refusal(step, TILES) or [
        winograd_choice(step, target, nominal, tile)
        for tile in TILES[nominal[step.inputs[1].shape[2]]]
    ]


# The first wins a tie.
_METHODS: dict[str, Callable[[Step, Target, Sizes], list[Choice] | str]] = {
    "gemm": _gemm,
    "direct": _direct,
    "winograd": _winograd,
}
