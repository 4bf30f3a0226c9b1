"""A gather along the rows of a product, which makes only the columns that it picks from."""

from __future__ import annotations

from collections.abc import Sequence

from tilework import _native
from tilework.backends.cpu.machine import Machine
from tilework.backends.cpu.matmul import MatMul
from tilework.backends.cpu.typed import Gather
from tilework.backends.interface import Locate
from tilework.backends.typed import spread_indices
from tilework.graph import nodes
from tilework.graph.dataflow import Epilogue, Step, Value
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import FLOAT32

_FEWEST_ROWS = 16  # Of a matrix. Fewer are better merged with those of the others.


def absorbs_product(step: Step, producer: Step, machine: Machine, nominal: Sizes) -> bool:
    if not (isinstance(step.op, nodes.Gather) and isinstance(producer.op, nodes.MatMul)):
        return False
    a, sums, how = producer.inputs[0], producer.output, step.op.how
    rows, depth, columns = nominal.shape((*a.shape[-2:], sums.shape[-1]))
    return (
        how.data_axes == (*range(len(sums.shape) - 1), -1)
        and step.output.shape[:-1] == sums.shape[:-1]
        and producer.epilogue == Epilogue()
        and sums.storage == step.output.storage == FLOAT32
        and a.quantization is None
        and not producer.inputs[1].blocks
        and rows >= _FEWEST_ROWS
        and depth * columns * FLOAT32.itemsize <= machine.cpu.l2_bytes // 2
    )


class GatheredProduct(Gather):
    def __init__(self, step: Step, machine: Machine) -> None:
        super().__init__(step, machine)
        assert step.producer
        self._product = MatMul(step.producer, machine)
        self.packers = self._product.packers

    def reads(self) -> Sequence[Value]:
        return [*self._product.reads(), self.step.inputs[1]]

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        out = locate(self.step.output)
        spread = spread_indices(self.op.how, locate(self.step.inputs[1]), out.shape)
        indices = spread.with_axes(out.shape, spread.strides[:-1])
        factors = self._product.factors(locate, sizes)
        return [_native.gathered_product(self.cpu, *factors, indices, self.step.label, out)]
