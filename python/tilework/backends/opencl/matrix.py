"""What the primitives that run a GEMM kernel share: the choice by cost."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Hashable, Sequence
from typing import TypeVar, cast

from tilework.backends.interface import Locate
from tilework.backends.opencl.gemm import Method
from tilework.backends.opencl.primitive import OpenClPrimitive, Target
from tilework.backends.opencl.problem import Problem
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Step
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BFLOAT16

_Op = TypeVar("_Op", bound=nodes.Op)


class ProductPrimitive(OpenClPrimitive[_Op]):
    """The nominal sizes fix the packing of B, and a plan picks among the configurations that read
    it."""

    def __init__(self, step: Step, target: Target) -> None:
        super().__init__(step, target)
        self.method = cast(Method, step.chosen.settings[0])
        self._constant_b = step.inputs[1].constant is not None

    @abstractmethod
    def product(self, sizes: Sizes) -> Problem: ...

    def problem(self, sizes: Sizes) -> Problem:
        return self.product(sizes)._replace(constant_b=self._constant_b)

    def method_for(self, locate: Locate, sizes: Sizes) -> Method:
        """For those rows that it is shown."""
        problem, y = self.problem(sizes), self.step.output
        rows = problem.rows * math.prod(locate(y).shape) // math.prod(sizes.shape(y.shape))
        return self.chooser.best_like(self.method, problem._replace(rows=rows))


def best_product(
    step: Step, target: Target, problem: Problem, may_narrow: bool, *settings: Hashable
) -> Choice:
    constant = step.inputs[1].constant is not None
    seconds, method = target.chooser.best(problem._replace(constant_b=constant), may_narrow)
    narrow = method.dtype == BFLOAT16
    return Choice(f"gemm {method}", method.dtype, "gemm", (method, *settings), seconds, narrow)


def cheapest(step: Step, options: Sequence[Choice]) -> Choice:
    """Says so if fast math turns out unused."""
    best = min(options, key=lambda choice: choice.cost)
    if step.hints.fast_math and not best.needs_fast_math:
        step.notes.append("fast math unused: it would not be faster")
    return best
