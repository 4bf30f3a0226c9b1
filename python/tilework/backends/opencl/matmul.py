"""Matrix products and fully connected layers."""

from __future__ import annotations

from tilework.backends import layouts
from tilework.backends.interface import Locate
from tilework.backends.opencl import gemm
from tilework.backends.opencl.matrix import ProductPrimitive, best_product, cheapest
from tilework.backends.opencl.packers import RhsPacker
from tilework.backends.opencl.primitive import Target
from tilework.backends.opencl.problem import Problem, matmul_problem
from tilework.backends.opencl.stream import Recording
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Layout, Step
from tilework.graph.dims import Sizes


class MatMul(ProductPrimitive[nodes.MatMul]):
    @classmethod
    def choose(cls, step: Step, target: Target, nominal: Sizes) -> Choice:
        problem, may_narrow = _problem(step, nominal), bool(step.hints.fast_math)
        return cheapest(step, [best_product(step, target, problem, may_narrow)])

    def __init__(self, step: Step, target: Target) -> None:
        super().__init__(step, target)
        view = Region.with_last_axes_swapped if self.op.transpose_b else lambda b: b
        self._b = RhsPacker(step, self.stream, view, self.method)
        self.packers = [self._b]

    def keeps_images_apart(self) -> bool:
        return self._constant_b and len(self.step.inputs[1].shape) == 2

    def product(self, sizes: Sizes) -> Problem:
        return _problem(self.step, sizes)

    def layout(self) -> Layout:
        return layouts.matmul(self.step)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        a, b = locate(self.step.inputs[0]), self._b.weights(recording, locate)
        packed = self._b.packed is not None
        gemm.matmul(recording, self.method_for(locate, sizes), a, b, self.output(locate), packed)


def _problem(step: Step, sizes: Sizes) -> Problem:
    a, b, out = (sizes.shape(x.shape) for x in (*step.inputs, step.output))
    return matmul_problem(a, b, out, step.inputs[0].storage, step.weight_type)
