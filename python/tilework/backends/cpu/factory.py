"""The CPU's factory: a primitive for each kind of step."""

from __future__ import annotations

from collections.abc import Collection

from tilework.backends import copies
from tilework.backends.cpu import (
    attention,
    control,
    conv_methods,
    elementwise,
    formula,
    gate,
    lookup,
    matmul,
    movement,
    quantization,
    recurrent,
    reduction,
    rotary,
    sampling,
    signal,
    spatial,
    typed,
)
from tilework.backends.cpu.gathered_product import GatheredProduct, absorbs_product
from tilework.backends.cpu.machine import Machine
from tilework.backends.cpu.primitive import Table
from tilework.backends.interface import Backend, Primitive
from tilework.backends.layouts import channels_last, has_even_rows
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Step, Value
from tilework.graph.dims import Shape, Sizes
from tilework.graph.dtypes import BFLOAT16, BYTES, FLOAT32

_FAMILIES = (
    attention,
    control,
    conv_methods,
    elementwise,
    formula,
    gate,
    lookup,
    matmul,
    movement,
    quantization,
    recurrent,
    reduction,
    rotary,
    sampling,
    signal,
    spatial,
    typed,
)
_PRIMITIVES: Table = {op: maker for family in _FAMILIES for op, maker in family.PRIMITIVES.items()}


class CpuBackend(Backend):
    has_formulas = True
    has_ramps = True
    multiplies_integers = True

    def __init__(self, threads: int | None) -> None:
        self._machine = Machine(threads)
        self.identity = self._machine.identity
        if self._machine.multiplies_bfloat16:
            self.fast_math_storage, self.copies_operands_to = BFLOAT16, (BFLOAT16,)
        products = self._machine.microkernels
        a_types = (products[name].a_type for name in ("int8", "int8 quads") if name in products)
        self.multiplied_bytes = next((dtype for dtype in a_types if dtype in BYTES), None)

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

    def takes_strides(self, step: Step, x: Value, strides: Shape) -> bool:
        op, rank = step.op, len(x.shape)
        if isinstance(op, (nodes.Attention, nodes.CachedAttention)):
            return step.only_reads(x, 3)
        if isinstance(op, (nodes.Normalize, nodes.Rotary)):
            return step.only_reads(x, 1)
        if isinstance(op, (nodes.Conv, nodes.Pool)):
            is_image = x not in step.inputs[1:] and x.shape[2:] and rank == len(step.output.shape)
            return bool(is_image) and has_even_rows(x, strides, channels_last(rank))
        if isinstance(op, nodes.Resample):
            return (
                x is step.output and op.axis == x.order[-2] and has_even_rows(x, strides, x.order)
            )
        if isinstance(op, nodes.Formula):  # Each operand may then lie in its own way.
            return len(step.inputs) < op.most_layouts
        return type(op) in copies.OPS or isinstance(op, (nodes.Activation, nodes.Binary))

    def choose(self, step: Step, nominal: Sizes) -> Choice:
        return _PRIMITIVES[type(step.op)].choose(step, self._machine, nominal)

    def build(self, step: Step) -> Primitive:
        if step.producer and isinstance(step.op, nodes.Gather):
            return GatheredProduct(step, self._machine)
        if step.producer and isinstance(step.op, nodes.Gate):
            return gate.GatedProduct(step, self._machine)
        return _PRIMITIVES[type(step.op)](step, self._machine)

    def absorbs(self, step: Step, producer: Step, nominal: Sizes) -> bool:
        fusions = conv_methods.absorbs_expansion, absorbs_product, gate.absorbs_gated
        return any(absorbs(step, producer, self._machine, nominal) for absorbs in fusions)
