"""Chooses how to convolve: by the `conv_method` hint, and within it by estimated cost."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import cast

from tilework import _native
from tilework.backends.conv_methods import chosen, winograd_refusal
from tilework.backends.cpu import cost, integer_winograd, row_winograd
from tilework.backends.cpu.convolution import (
    Convolution,
    DirectConvolution,
    DirectOnBytes,
    ExpandedDepthwise,
    GemmConvolution,
    WinogradConvolution,
    direct_format,
)
from tilework.backends.cpu.cost import ConvProblem
from tilework.backends.cpu.machine import Machine, Microkernel
from tilework.backends.cpu.matrix import cheapest, choice_of, microkernels
from tilework.backends.cpu.primitive import Table
from tilework.backends.region import NATIVE_TYPES
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Step
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BFLOAT16, FLOAT16, FLOAT32, INT8, INT32

# The direct kernel copies all that a window spans, so wide gaps are left to the GEMM method.
_WIDEST_DIRECT_GAP = 64
# Below this the transforms cost more than they save, so a hint for a whole model must not apply.
_NARROWEST_WINOGRAD_GROUP = 16
# The side of the largest Winograd tile that keeps a layer within 5e-3, by the type of its weights.
_LARGEST_TILE = {BFLOAT16: 4, FLOAT16: 6, FLOAT32: 8}
_SHORT_NAMES = {FLOAT32: "fp32", FLOAT16: "fp16", BFLOAT16: "bf16", INT8: "int8"}

_PRIMITIVES: dict[str, type[Convolution]] = {
    "direct": DirectConvolution,
    "direct on bytes": DirectOnBytes,
    "gemm": GemmConvolution,
    "winograd": WinogradConvolution,
    "integer winograd": integer_winograd.IntegerWinograd,
}


class Convolutions:
    """The factory's entry, which stands for a primitive for each method."""

    def __call__(self, step: Step, machine: Machine) -> Convolution:
        kind = ExpandedDepthwise if step.producer else _PRIMITIVES[step.chosen.method]
        if kind is WinogradConvolution and row_winograd.suits(cast(nodes.Conv, step.op).window):
            kind = row_winograd.RowWinograd
        return kind(step, machine)

    def choose(self, step: Step, machine: Machine, nominal: Sizes) -> Choice:
        problem, best = ConvProblem.of(step, nominal), partial(cheapest, step, machine)
        return chosen(step, _METHODS, lambda offer: offer(step, problem, machine), best)


def absorbs_expansion(step: Step, producer: Step, machine: Machine, nominal: Sizes) -> bool:
    """Whether the producer is a 1x1 layer that should run within this depthwise one."""
    if not (isinstance(step.op, nodes.Conv) and isinstance(producer.op, nodes.Conv)):
        return False
    if (step.chosen.method, producer.chosen.method) != ("direct", "gemm"):
        return False
    depthwise, expand = ConvProblem.of(step, nominal), ConvProblem.of(producer, nominal)
    (x, _), y, kernel = producer.inputs, producer.output, machine.chosen_for(producer)
    format = direct_format(FLOAT32, machine)
    assert format
    return (
        _slides_in_place(depthwise)
        and step.chosen.precision == FLOAT32
        and expand.window.taps == expand.groups == max(expand.window.stride) == 1
        and x.shape[2:] == y.shape[2:]
        and step.output.lies_in(y.order)
        and not (producer.epilogue.residual or producer.on_integers or y.quantization)
        and expand.constant_filters
        and NATIVE_TYPES[x.storage] == kernel.a_type
        and expand.depth % kernel.format.kr == 0
        and kernel.format.nr % format.nr == 0
        and cost.expansion_pays(expand, depthwise.window, kernel.format.nr, machine.cpu.l2_bytes)
    )


def _slides_in_place(conv: ConvProblem) -> bool:
    """Whether the depthwise kernels serve it, which read an image where it lies."""
    window = conv.window
    is_plane = conv.is_depthwise and window.rank == 2
    return is_plane and _native.depthwise_serves(
        window.kernel[1], window.stride[1], window.dilation[1]
    )


def _gemm(step: Step, conv: ConvProblem, machine: Machine, name: str = "gemm") -> list[Choice]:
    kernels = microkernels(step, machine, conv.depth)
    offers = [choice_of(name, k, cost.gemm_convolution_cycles(k, conv)) for k in kernels]
    dots, is_plain = machine.dots_kernel, step.inputs[0].storage == FLOAT32
    if dots and is_plain and machine.fp32_kernel in kernels:
        lanes = dots.native.format.kr
        if conv.group_outputs < lanes and conv.depth % lanes == 0:
            offers.append(choice_of(name, dots, cost.dots_cycles(dots, conv)))
    return offers


def _direct(step: Step, conv: ConvProblem, machine: Machine) -> list[Choice] | str:
    if conv.window.taps == 1 and conv.groups == 1:
        return _gemm(step, conv, machine, "direct 1x1")
    if max(*conv.window.dilation, *conv.window.stride) > _WIDEST_DIRECT_GAP:
        return f"it needs stride and dilation of at most {_WIDEST_DIRECT_GAP}"
    if step.on_integers:
        if in_bytes := _direct_on_bytes(step, conv, machine):
            return [in_bytes]
        largest = 255 * (128 if step.inputs[1].dtype == INT8 else 255)
        if step.output.dtype == INT32 or conv.window.taps * conv.depth * largest > 2**24:
            return "its sums would not be exact"
    precisions = [INT8 if step.on_integers else step.weight_type]
    if not (step.on_integers or _native.SLOW_BFLOAT16) and conv.depth % 2 == 0:
        precisions.append(BFLOAT16)
    variant = "" if conv.groups == 1 else "depthwise " if conv.depth == 1 else "grouped "
    pixels = machine.cpu.direct_pixels
    return [
        Choice(
            f"direct {variant}{_SHORT_NAMES[each]} {machine.isa} {pixels}x{format.nr}",
            each,
            "direct",
            cost=cost.direct_cycles(format, pixels, conv),
            needs_fast_math=each == BFLOAT16,
        )
        for each in precisions
        if (format := direct_format(each, machine))
    ]


def _direct_on_bytes(step: Step, conv: ConvProblem, machine: Machine) -> Choice | None:
    kernels, window, (x, filters) = machine.cpu.on_bytes, conv.window, step.inputs
    if (
        not kernels
        or window.rank != 2
        or (NATIVE_TYPES[x.storage], filters.dtype) != (kernels.a_type, INT8)
    ):
        return None
    format, pixels = kernels.direct_format, machine.cpu.direct_pixels
    if _slides_in_place(conv) and window.kernel[0] <= window.kernel[1]:
        name, cycles = f"depthwise int8 in bytes {machine.isa} 1x{format.nr}", 0.0
    elif conv.depth % format.kr == 0 and step.output.dtype != INT32:
        variant = "" if conv.groups == 1 else "grouped "
        name = f"{variant}int8 in bytes {machine.isa} {pixels}x{format.nr}"
        cycles = cost.direct_cycles(format, pixels, conv)
    else:
        return None
    return Choice(f"direct {name}", INT8, "direct on bytes", cost=cycles)


def _winograd(step: Step, conv: ConvProblem, machine: Machine) -> list[Choice] | str:
    if conv.groups > 1 and min(conv.depth, conv.group_outputs) < _NARROWEST_WINOGRAD_GROUP:
        return f"it needs one group, or {_NARROWEST_WINOGRAD_GROUP} channels in each"
    if step.on_integers:
        return integer_winograd.offers(step, conv, machine)
    if row_winograd.suits(conv.window):
        return row_winograd.offers(step, conv, machine)
    if reason := winograd_refusal(step, {t.taps for t in machine.cpu.winograd_kernels}):
        return reason

    # The transforms magnify rounding errors, the more so the larger the tile, and they would
    # overflow an FP16 input.
    def stable(kernel: Microkernel, tile: _native.WinogradKernel) -> bool:
        size = tile.outputs + tile.taps - 1
        return size <= _LARGEST_TILE[kernel.weight_type] and kernel.a_type != FLOAT16

    def choice(kernel: Microkernel, tile: _native.WinogradKernel) -> Choice:
        m, r = tile.outputs, tile.taps
        name, cycles = f"winograd F({m}x{m},{r}x{r})", cost.winograd_cycles(kernel, tile, conv)
        return replace(
            choice_of(name, kernel, cycles),
            method="winograd",
            settings=(kernel.native.name, m, r),
            needs_fast_math=r > 3 or kernel.weight_type != FLOAT32,
        )

    # Larger filters have no tile that is stable in 16 bits, whatever the step's own type.
    small = conv.window.kernel[-1] <= 3
    kernels = microkernels(step, machine, conv.depth) if small else [machine.fp32_kernel]
    if conv.taps_across_slices > 1:  # Each is a segment of K, which cannot be padded.
        kernels = [k for k in kernels if conv.depth % k.native.format.kr == 0]
    tiles = [t for t in machine.cpu.winograd_kernels if conv.window.kernel[-1] == t.taps]
    return [choice(kernel, tile) for tile in tiles for kernel in kernels if stable(kernel, tile)]


# Each gives its ways to run the step, or the reason why it has none. The first wins a tie.
_METHODS: dict[str, Callable[[Step, ConvProblem, Machine], list[Choice] | str]] = {
    "direct": _direct,
    "gemm": _gemm,
    "winograd": _winograd,
}


PRIMITIVES: Table = {nodes.Conv: Convolutions()}
