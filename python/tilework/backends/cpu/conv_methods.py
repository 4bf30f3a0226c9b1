"""Chooses how to convolve: by the `conv_method` hint, and within it by estimated cost."""

from __future__ import annotations

from collections.abc import Callable

from tilework.backends.cpu.convolution import Convolution, DirectConvolution, GemmConvolution
from tilework.backends.cpu.machine import Machine
from tilework.backends.cpu.matrix import cheapest, microkernels
from tilework.backends.interface import Function
from tilework.errors import UnsupportedError
from tilework.graph import nodes
from tilework.graph.dataflow import Step
from tilework.graph.dims import Sizes

# The direct kernel copies all that a window spans, so wide gaps are left to the GEMM method.
_WIDEST_DIRECT_GAP = 64


def choose_convolution(step: Step, machine: Machine, nominal: Sizes) -> Function:
    conv, method = step.op, step.hints.conv_method
    assert isinstance(conv, nodes.Conv)
    if method in _METHODS:
        options = _METHODS[method](step, conv, machine, nominal)
        if not isinstance(options, str):
            return cheapest(step, machine, options)
        if step.explicit.conv_method:
            raise UnsupportedError(f"conv_method={method!r} cannot serve it: {options}")
        step.notes.append(f"{method} unused: {options}")
    offers = (offer(step, conv, machine, nominal) for offer in _METHODS.values())
    return cheapest(step, machine, [f for o in offers if not isinstance(o, str) for f in o])


def _gemm(step: Step, conv: nodes.Conv, machine: Machine, nominal: Sizes) -> list[Convolution]:
    return [GemmConvolution(step, machine, nominal, k, "gemm") for k in microkernels(step, machine)]


def _direct(
    step: Step, conv: nodes.Conv, machine: Machine, nominal: Sizes
) -> list[Convolution] | str:
    if conv.window.taps == 1 and conv.groups == 1:
        kernels = microkernels(step, machine)
        return [GemmConvolution(step, machine, nominal, k, "direct 1x1") for k in kernels]
    if max(*conv.window.dilation, *conv.window.stride) > _WIDEST_DIRECT_GAP:
        return f"it needs stride and dilation of at most {_WIDEST_DIRECT_GAP}"
    return [DirectConvolution(step, machine, nominal)]


# Each gives its ways to run the step, or the reason why it has none. The first wins a tie.
_METHODS: dict[str, Callable[[Step, nodes.Conv, Machine, Sizes], list[Convolution] | str]] = {
    "direct": _direct,
    "gemm": _gemm,
}
