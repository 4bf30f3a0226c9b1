"""Matrix products and fully connected layers."""

from __future__ import annotations

from collections.abc import Hashable

from tilework.backends import layouts
from tilework.backends.interface import Function, Locate
from tilework.backends.opencl import gemm
from tilework.backends.opencl.function import Target
from tilework.backends.opencl.matrix import ProductFunction, cheapest
from tilework.backends.opencl.problem import Problem, matmul_problem
from tilework.backends.opencl.stream import Recording
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Layout, Step
from tilework.graph.dims import Sizes


def choose_matmul(step: Step, target: Target, nominal: Sizes) -> Function:
    return cheapest(step, [MatMul(step, target, nominal)])


class MatMul(ProductFunction[nodes.MatMul]):
    def __init__(self, step: Step, target: Target, nominal: Sizes) -> None:
        super().__init__(step, target, nominal)
        self._constant_b = step.inputs[1].constant is not None
        self.choose(nominal, "gemm", may_narrow=bool(step.hints.fast_math))

    def problem(self, sizes: Sizes) -> Problem:
        a, b, out = (sizes.shape(x.shape) for x in (*self.step.inputs, self.step.output))
        problem = matmul_problem(a, b, out, self.step.inputs[0].storage, self.step.weight_type)
        return problem._replace(constant_b=self._constant_b)

    def layout(self) -> Layout:
        return layouts.matmul(self.step)

    def packing_key(self) -> Hashable:
        return self.op, self.method.packing, self.method.dtype

    def prepare(self, recording: Recording, weights: Region) -> Region:
        b = weights.with_last_axes_swapped() if self.op.transpose_b else weights
        return gemm.prepare_rhs(recording, self.method, b)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        a, b = locate(self.step.inputs[0]), self.weights(recording, locate)
        gemm.matmul(recording, self.method_for(sizes), a, b, self.output(locate))
