"""What matrix products and convolutions share: packed weights, and the choice by cost."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, TypeVar

from tilework.backends.interface import Locate
from tilework.backends.opencl.function import OpenClFunction
from tilework.backends.opencl.gemm import Method
from tilework.backends.opencl.packing import packed_once, unpacked
from tilework.backends.opencl.problem import Problem
from tilework.backends.opencl.stream import Recording
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Step, Value
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BFLOAT16, Array

_Op = TypeVar("_Op", bound=nodes.Op)


class MatrixFunction(OpenClFunction[_Op]):
    """Its second input is the weights: packed once if constant, and otherwise on each run."""

    seconds: float  # An estimate, at the nominal sizes.
    needs_fast_math = False
    _packed: Region | None = None

    @abstractmethod
    def packing_key(self) -> Hashable:
        """What decides the packed form, besides the weights."""

    @abstractmethod
    def prepare(self, recording: Recording, weights: Region) -> Region:
        """Packs the weights."""

    def pack(self) -> dict[Hashable, int]:
        constant = self.step.inputs[1].constant
        if constant is None:
            return {}
        key = type(self), self.packing_key()
        packed = self._packed = packed_once(self.stream, constant, key, self.prepare)
        return {packed.slot: packed.span * packed.dtype.itemsize}

    def unpackers(self) -> dict[Value, Callable[[], Array]]:
        packed, value = self._packed, self.step.inputs[1]
        if packed is None:
            return {}
        shape = Sizes({}).shape(value.shape)
        return {value: partial(unpacked, self.stream, packed, self.prepare, shape, value.dtype)}

    def weights(self, recording: Recording, locate: Locate) -> Region:
        return self._packed or self.prepare(recording, locate(self.step.inputs[1]))


class ProductFunction(MatrixFunction[_Op]):
    """One that runs a GEMM kernel. The nominal sizes fix the packing of B, and a plan picks among
    the configurations that read it."""

    @abstractmethod
    def problem(self, sizes: Sizes) -> Problem: ...

    def choose(self, nominal: Sizes, name: str, may_narrow: bool) -> None:
        self.seconds, self.method = self.chooser.best(self.problem(nominal), may_narrow)
        self.kernel = f"{name} {self.method}"
        self.precision = self.method.dtype
        self.needs_fast_math = self.precision == BFLOAT16

    def method_for(self, sizes: Sizes) -> Method:
        return self.chooser.best_like(self.method, self.problem(sizes))


def cheapest(step: Step, options: Sequence[MatrixFunction[Any]]) -> MatrixFunction[Any]:
    """Says so if fast math turns out unused."""
    best = min(options, key=lambda function: function.seconds)
    if step.hints.fast_math and not best.needs_fast_math:
        step.notes.append("fast math unused: it would not be faster")
    return best
