"""The convolution algorithms. All read and write channels-last images."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import TypedDict

from tilework import _native
from tilework.backends import layouts
from tilework.backends.cpu import cost
from tilework.backends.cpu.function import native_window
from tilework.backends.cpu.machine import Machine, Microkernel
from tilework.backends.cpu.matrix import MatrixFunction
from tilework.backends.interface import Function, Locate
from tilework.backends.layouts import CHANNELS_LAST
from tilework.backends.region import NATIVE_TYPES, Region
from tilework.graph import nodes
from tilework.graph.dataflow import Layout, Step, Value
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BFLOAT16, FLOAT16, FLOAT32, INT8, Array


class _Images(TypedDict):
    """What every method's operator takes."""

    window: _native.Window
    x: _native.View
    output: _native.Output


class Convolution(MatrixFunction[nodes.Conv]):
    def __init__(self, step: Step, machine: Machine, nominal: Sizes) -> None:
        super().__init__(step, machine, nominal)
        batch, outputs, height, width = nominal.shape(step.output.shape)
        self.problem = cost.ConvProblem(
            self.op.window,
            self.op.groups,
            depth=nominal[step.inputs[1].shape[1]],
            group_outputs=outputs // self.op.groups,
            batch=max(batch, 1),
            height=max(height, 1),
            width=max(width, 1),
            constant_filters=step.inputs[1].constant is not None,
        )

    def layout(self) -> Layout:
        return layouts.convolution(self.step)

    def packing_key(self) -> Hashable:
        return self.op.groups

    def matrices(self, source: Region) -> Region:
        return source.transposed((2, 3, 1, 0))

    def images(self, locate: Locate) -> _Images:
        x = locate(self.step.inputs[0])
        return _Images(
            window=native_window(self.op.window, x),
            x=x.transposed(CHANNELS_LAST).native(),
            output=self.output(locate, CHANNELS_LAST),
        )


class GemmConvolution(Convolution):
    """The GEMM engine, with each window as a row. A 1x1 filter makes this a direct convolution:
    the microkernel reads the pixels where they lie."""

    def __init__(
        self, step: Step, machine: Machine, nominal: Sizes, kernel: Microkernel, method: str
    ) -> None:
        super().__init__(step, machine, nominal)
        self._microkernel = kernel.native
        self.kernel = f"{method} {kernel}"
        self.precision = kernel.weight_type
        self.needs_fast_math = kernel.weight_type == BFLOAT16
        self.cycles = cost.gemm_convolution_cycles(kernel, self.problem)

    def matrices(self, source: Region) -> Region:
        filters, width = super().matrices(source), self.problem.group_outputs
        return filters.with_axes(
            (self.op.groups, *filters.shape[:3], width),
            (width * source.strides[0], *filters.strides),
        )

    def packer(self, matrices: _native.View) -> _native.Weights:
        return _native.Weights(self.cpu, self._microkernel.packing, matrices, 3)

    def operator(self, locate: Locate, weights: _native.Weights, sizes: Sizes) -> _native.Operator:
        kernel, images = self._microkernel, self.images(locate)
        return _native.gemm_convolution(self.cpu, kernel, weights=weights, **images)

    def feeds(self, window: nodes.Window) -> bool:
        """Whether it should run within a depthwise convolution with that window."""
        step, own, kernel = self.step, self.op.window, self._microkernel
        x, y = step.inputs[0], step.output
        native = _native.Window(window.kernel, window.stride, window.dilation, (0, 0), (0, 0))
        return (
            own.taps == self.op.groups == max(own.stride) == 1
            and x.shape[2:] == y.shape[2:]
            and not (step.epilogue.residual or y.quantization)
            and self._packed is not None
            and NATIVE_TYPES[x.storage] == kernel.a_type
            and self.problem.depth % kernel.packing.kr == 0
            and _native.serves_expansion(self.cpu, kernel, native)
            and cost.expansion_pays(self.problem, window, kernel.packing.nr, self.cpu.l2_bytes)
        )

    def expansion(self, locate: Locate) -> _native.Expansion:
        assert self._packed is not None
        x = locate(self.step.inputs[0]).transposed(CHANNELS_LAST)
        pixel = locate.scratch(self.step.output.storage, (self.problem.group_outputs,))
        terms = self.output(locate, out=pixel)
        return _native.Expansion(self._microkernel, x.native(), self._packed, terms)


class DirectConvolution(Convolution):
    """Slides the filters over the image, with a lane for each output channel of any group."""

    _expanding: GemmConvolution | None = None

    def __init__(self, step: Step, machine: Machine, nominal: Sizes) -> None:
        super().__init__(step, machine, nominal)
        # FP16 holds centred bytes exactly.
        self.precision = INT8 if step.on_integers else step.weight_type
        self._packing = self.cpu.direct_packing(
            NATIVE_TYPES[FLOAT16 if step.on_integers else self.precision]
        )
        depthwise = self.problem.depth == 1 and self.op.groups > 1
        variant = "depthwise " if depthwise else "grouped " if self.op.groups > 1 else ""
        tile = f"{self.cpu.direct_pixels}x{self._packing.nr}"
        self.kernel = (
            f"direct {variant}{self.precision.name.replace('float', 'fp')} {machine.isa} {tile}"
        )
        self.cycles = cost.direct_cycles(self._packing, self.cpu.direct_pixels, self.problem)

    def packer(self, matrices: _native.View) -> _native.Weights:
        return _native.Weights(self.cpu, self._packing, matrices, 3)

    def absorb(self, maker: Function) -> bool:
        if (
            self.problem.depth == self.problem.group_outputs == 1
            and self.precision == FLOAT32
            and isinstance(maker, GemmConvolution)
            and maker.feeds(self.op.window)
        ):
            self._expanding = maker
        return self._expanding is not None

    def reads(self) -> Sequence[Value]:
        own = super().reads()
        return [*self._expanding.reads(), *own[1:]] if self._expanding else own

    def operator(self, locate: Locate, weights: _native.Weights, sizes: Sizes) -> _native.Operator:
        if not self._expanding:
            groups, images = self.op.groups, self.images(locate)
            return _native.direct_convolution(self.cpu, groups=groups, weights=weights, **images)
        window = native_window(self.op.window, locate(self._expanding.step.inputs[0]))
        expansion, output = self._expanding.expansion(locate), self.output(locate, CHANNELS_LAST)
        return _native.expanded_depthwise(self.cpu, expansion, window, weights, output)


class WinogradConvolution(Convolution):
    """It holds the plain filters too, for the tiles that its transforms would spoil."""

    def __init__(
        self,
        step: Step,
        machine: Machine,
        nominal: Sizes,
        kernel: Microkernel,
        tile: _native.WinogradKernel,
    ) -> None:
        super().__init__(step, machine, nominal)
        self._microkernel = kernel.native
        self._tile = tile
        self._plain = GemmConvolution(step, machine, nominal, machine.fp32_kernel, "gemm")
        self.kernel = f"winograd F({tile.outputs}x{tile.outputs},{tile.taps}x{tile.taps}) {kernel}"
        self.precision = kernel.weight_type
        self.needs_fast_math = tile.taps > 3 or kernel.weight_type != FLOAT32
        self.cycles = cost.winograd_cycles(kernel, tile, self.problem)

    def packer(self, matrices: _native.View) -> _native.Weights:
        return _native.Weights(self.cpu, self._microkernel.packing, matrices, 1, self._tile)

    def pack(self) -> dict[Hashable, int]:
        filters = self.step.inputs[1].constant
        if filters and not self.is_packed(filters):
            filters.hold()
        return super().pack() | self._plain.pack()

    def unpackers(self) -> dict[Value, Callable[[], Array]]:
        return self._plain.unpackers()

    def operator(self, locate: Locate, weights: _native.Weights, sizes: Sizes) -> _native.Operator:
        return _native.winograd_convolution(
            self.cpu,
            self._microkernel,
            self._tile,
            weights=weights,
            plain_kernel=self._plain._microkernel,
            filters=self._plain.weights_for(locate),
            **self.images(locate),
        )
