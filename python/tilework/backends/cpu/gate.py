"""Gates, by themselves or on a product's sums while those are in cache."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tilework import _native
from tilework.backends import layouts
from tilework.backends.cpu.formula import in_registers
from tilework.backends.cpu.machine import Machine
from tilework.backends.cpu.matmul import MatMul
from tilework.backends.cpu.primitive import CpuPrimitive, Table, native_activation
from tilework.backends.interface import Locate
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Epilogue, Layout, Step, Value
from tilework.graph.dims import Sizes


class Gate(CpuPrimitive[nodes.Gate]):
    name = "gate"

    def layout(self) -> Layout:
        return layouts.along_rows(self.step, len(self.step.output.shape) - 1)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        half, out = self.op.half, locate(self.step.output)
        activated = nodes.Term(self.op.activation, (half,))
        terms = in_registers([activated, nodes.Term(nodes.Binary("multiply"), (2, 1 - half))], 2)
        halves = [_half(locate(self.step.inputs[0]), half) for half in range(2)]
        return [_native.formula(self.cpu, terms, halves, out)]


def absorbs_gated(step: Step, producer: Step, machine: Machine, nominal: Sizes) -> bool:
    if not (isinstance(step.op, nodes.Gate) and isinstance(producer.op, nodes.MatMul)):
        return False
    width, terms = step.output.shape[-1], producer.epilogue
    return (
        isinstance(width, int)
        and width % machine.chosen_for(producer).format.nr == 0  # Each half is whole panels.
        and len(producer.inputs[1].shape) == 2
        and replace(terms, alpha=1.0, scale=None, bias=None, beta=1.0) == Epilogue()
    )


class GatedProduct(Gate):
    def __init__(self, step: Step, machine: Machine) -> None:
        super().__init__(step, machine)
        assert step.producer
        self._product = MatMul(step.producer, machine)
        self.packers = self._product.packers

    def reads(self) -> Sequence[Value]:
        return self._product.reads()

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        kernel, a, weights, _ = self._product.factors(locate, sizes)
        terms, out = self._product.step.epilogue, locate(self.step.output)

        def output(half: int) -> _native.Output:
            scale, bias = (_half(locate(x), half) if x else None for x in (terms.scale, terms.bias))
            op = self.op.activation if half == self.op.half else nodes.Activation("identity")
            return _native.Output(
                out, terms.alpha, scale, bias, 1.0, None, native_activation(op), None
            )

        return [_native.gated_product(self.cpu, kernel, a, weights, output(0), output(1))]


def _half(x: Region, half: int) -> Region:
    width = x.shape[-1] // 2
    return x.sliced(-1, half * width, width)


PRIMITIVES: Table = {nodes.Gate: Gate}
