"""The CPU's factory: a primitive for each kind of step."""

from __future__ import annotations

from collections.abc import Collection

from tilework.backends import copies
from tilework.backends.cpu import elementwise, movement, quantization, reduction, sampling, typed
from tilework.backends.cpu.attention import Attention
from tilework.backends.cpu.conv_methods import Convolutions, absorbs_expansion
from tilework.backends.cpu.machine import Machine
from tilework.backends.cpu.matmul import MatMul
from tilework.backends.cpu.recurrent import Recurrent
from tilework.backends.interface import Backend, Maker, Primitive
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Step, Value
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BFLOAT16, FLOAT32

_PRIMITIVES: dict[type[nodes.Op], Maker[Machine]] = {
    **dict.fromkeys(copies.OPS, movement.Copies),
    nodes.Activation: elementwise.Activation,
    nodes.Attention: Attention,
    nodes.Binary: elementwise.Binary,
    nodes.ChooseQuantization: quantization.ChooseQuantization,
    nodes.Conv: Convolutions(),
    nodes.Gather: typed.Gather,
    nodes.Map: typed.Map,
    nodes.MatMul: MatMul,
    nodes.NonZero: typed.NonZero,
    nodes.Normalize: reduction.Normalize,
    nodes.Pool: reduction.Pool,
    nodes.Quantize: quantization.Quantize,
    nodes.Range: typed.Range,
    nodes.Recurrent: Recurrent,
    nodes.Reduce: reduction.Reduce,
    nodes.Resample: sampling.Resample,
    nodes.ResizeTaps: sampling.ResizeTaps,
    nodes.RoiAlign: sampling.RoiAlign,
    nodes.Accumulate: typed.Accumulate,
    nodes.Scatter: typed.Scatter,
    nodes.Softmax: reduction.Softmax,
    nodes.Suppression: sampling.Suppression,
    nodes.TopK: typed.TopK,
}


class CpuBackend(Backend):
    multiplies_integers = True

    def __init__(self, threads: int | None) -> None:
        self._machine = Machine(threads)
        self.fast_math_storage = BFLOAT16 if self._machine.multiplies_bfloat16 else None

    def refusal(self, step: Step) -> str | None:
        known = step.is_view or type(step.op) in (*_PRIMITIVES, nodes.Dequantize)
        return None if known else f"the CPU has no kernel for {step.op.kind}"

    def takes_quantized(self, step: Step) -> Collection[Value]:
        if step.is_matrix or isinstance(step.op, nodes.Normalize):
            ends = [step.epilogue.residual, step.output]
            return [x for x in ends if x and x.dtype == FLOAT32 and x not in step.inputs]
        values, maker = [*step.operands(), *step.outputs], _PRIMITIVES.get(type(step.op))
        on_floats = all(x.dtype == FLOAT32 for x in values)
        return values if on_floats and getattr(maker, "takes_bytes", False) else ()

    def choose(self, step: Step, nominal: Sizes) -> Choice:
        return _PRIMITIVES[type(step.op)].choose(step, self._machine, nominal)

    def build(self, step: Step) -> Primitive:
        return _PRIMITIVES[type(step.op)](step, self._machine)

    def absorbs(self, step: Step, producer: Step, nominal: Sizes) -> bool:
        return absorbs_expansion(step, producer, self._machine, nominal)
