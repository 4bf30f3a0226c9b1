"""The CPU's factory: a function for each kind of step."""

from __future__ import annotations

from collections.abc import Callable, Collection

from tilework.backends import copies
from tilework.backends.cpu import elementwise, movement, quantization, reduction, sampling, typed
from tilework.backends.cpu.attention import Attention
from tilework.backends.cpu.conv_methods import choose_convolution
from tilework.backends.cpu.machine import Machine
from tilework.backends.cpu.matmul import choose_matmul
from tilework.backends.interface import Backend, Function
from tilework.graph import nodes
from tilework.graph.dataflow import Step, Value
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BFLOAT16, FLOAT32

_FUNCTIONS: dict[type[nodes.Op], Callable[[Step, Machine, Sizes], Function]] = {
    **dict.fromkeys(copies.OPS, movement.Copies),
    nodes.Activation: elementwise.Activation,
    nodes.Attention: Attention,
    nodes.Binary: elementwise.Binary,
    nodes.ChooseQuantization: quantization.ChooseQuantization,
    nodes.Conv: choose_convolution,
    nodes.Gather: typed.Gather,
    nodes.Map: typed.Map,
    nodes.MatMul: choose_matmul,
    nodes.NonZero: typed.NonZero,
    nodes.Normalize: reduction.Normalize,
    nodes.Pool: reduction.Pool,
    nodes.Quantize: quantization.Quantize,
    nodes.Range: typed.Range,
    nodes.Reduce: reduction.Reduce,
    nodes.Resample: sampling.Resample,
    nodes.ResizeTaps: sampling.ResizeTaps,
    nodes.RoiAlign: sampling.RoiAlign,
    nodes.Scan: typed.Scan,
    nodes.Scatter: typed.Scatter,
    nodes.Softmax: reduction.Softmax,
    nodes.Suppression: sampling.Suppression,
    nodes.TopK: typed.TopK,
}
_ON_BYTES: tuple[type[nodes.Op], ...] = (
    *copies.OPS,
    nodes.Activation,
    nodes.Binary,
    nodes.Pool,
    nodes.Reduce,
)


class CpuBackend(Backend):
    multiplies_integers = True

    def __init__(self, threads: int | None) -> None:
        self._machine = Machine(threads)
        self.fast_math_storage = BFLOAT16 if self._machine.multiplies_bfloat16 else None

    def refusal(self, step: Step) -> str | None:
        known = step.is_view or type(step.op) in (*_FUNCTIONS, nodes.Dequantize)
        return None if known else f"the CPU has no kernel for {step.op.kind}"

    def takes_quantized(self, step: Step) -> Collection[Value]:
        if step.is_matrix or isinstance(step.op, nodes.Normalize):
            values = [step.epilogue.residual, step.output]
            return [x for x in values if x and x.dtype == FLOAT32 and x not in step.inputs]
        values = [*step.operands(), step.output]
        floats = [x for x in values if x and x.dtype == FLOAT32]
        return floats if isinstance(step.op, _ON_BYTES) and floats == values else ()

    def function(self, step: Step, nominal: Sizes) -> Function:
        return _FUNCTIONS[type(step.op)](step, self._machine, nominal)
