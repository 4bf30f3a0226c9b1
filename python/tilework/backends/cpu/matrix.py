"""What matrix products and convolutions share: packed weights, and the choice by cost."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.lib.stride_tricks import as_strided

from tilework import _native
from tilework.backends.cpu.function import CpuFunction
from tilework.backends.cpu.machine import Machine, Microkernel
from tilework.backends.interface import Locate
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Constant, Step, Value
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BFLOAT16, FLOAT16, FLOAT32, INT8, Array

_Op = TypeVar("_Op", bound=nodes.Op)


class MatrixFunction(CpuFunction[_Op]):
    """Its second input is the weights: packed once if constant, and otherwise on each run."""

    name = "matrix"
    cycles: float  # An estimate, at the nominal sizes.
    needs_fast_math = False
    _packed: _native.Weights | None = None

    @abstractmethod
    def matrices(self, source: Region) -> Region:
        """The weights with the axes that are packed: batches, then those of K, then N."""

    @abstractmethod
    def packer(self, matrices: _native.View) -> _native.Weights: ...

    def weights(self, source: Region) -> _native.Weights:
        return self.packer(self.matrices(source).native())

    @abstractmethod
    def operator(
        self, locate: Locate, weights: _native.Weights, sizes: Sizes
    ) -> _native.Operator: ...

    def pack(self) -> dict[Hashable, int]:
        value = self.step.inputs[1]
        if value.constant is None:
            return {}
        source, key = self._dense_weights(), self._cache_key()
        if not self.is_packed(value.constant):
            array = np.require(value.constant.load(), requirements=["C", "A"])
            value.constant.packings[key] = self.weights(source).packed_from(array)
        packed = value.constant.packings[key]
        assert isinstance(packed, _native.Weights)
        self._packed = packed
        return {packed: packed.nbytes}

    def is_packed(self, weights: Constant) -> bool:
        return self._cache_key() in weights.packings

    def _cache_key(self) -> Hashable:
        return self.kernel, self.packing_key()

    def unpackers(self) -> dict[Value, Callable[[], Array]]:
        return {self.step.inputs[1]: self._unpacked} if self._packed else {}

    def _unpacked(self) -> Array:
        assert self._packed is not None
        source = self._dense_weights()
        array, view = np.empty(source.shape, source.dtype), self.matrices(source)
        strides = [stride * array.itemsize for stride in view.strides]
        as_strided(array, view.shape, strides)[...] = self._packed.unpack().reshape(view.shape)
        return array

    def _dense_weights(self) -> Region:
        value = self.step.inputs[1]
        return Region.standard(0, 0, value.dtype, Sizes({}).shape(value.shape))

    @abstractmethod
    def packing_key(self) -> Hashable:
        """What decides the packed form, besides the weights and the kernel."""

    def may_overwrite(self) -> Sequence[Value]:
        residual = self.step.epilogue.residual
        return [residual] if residual else []

    def weights_for(self, locate: Locate) -> _native.Weights:
        return self._packed or self.weights(locate(self.step.inputs[1]))

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        return [self.operator(locate, self.weights_for(locate), sizes)]


def microkernels(step: Step, machine: Machine, depth: int) -> list[Microkernel]:
    """Those that keep the step's precision, and those that fast math would permit."""
    stored = step.weight_type
    if step.on_integers:
        return [machine.microkernels["int8" if step.inputs[1].dtype == INT8 else "int16"]]

    def serves(kernel: Microkernel) -> bool:
        if kernel.weight_type == BFLOAT16:
            # Under FP32 arithmetic they only save memory, which FP16 weights do already.
            return kernel.a_type == BFLOAT16 or stored == FLOAT32
        return kernel.weight_type == stored and depth % kernel.native.packing.kr == 0

    return [k for k in machine.microkernels.values() if serves(k) and _holds_input(k, step)]


def _holds_input(kernel: Microkernel, step: Step) -> bool:
    """An input that is kept in FP32 may be too large for FP16."""
    return kernel.a_type != FLOAT16 or step.inputs[0].storage == FLOAT16


def cheapest(
    step: Step, machine: Machine, options: Sequence[MatrixFunction[Any]]
) -> MatrixFunction[Any]:
    """The best of the options that the hints permit. Says so if fast math turns out unused."""
    permitted = [f for f in options if step.hints.fast_math or not f.needs_fast_math]
    best = min(permitted, key=lambda function: function.cycles)
    if step.hints.fast_math and not step.on_integers and not best.needs_fast_math:
        lacking = (
            "" if machine.multiplies_bfloat16 else f"{machine.isa} has no fast BF16 arithmetic, so "
        )
        step.notes.append(f"fast math unused: {lacking}it would not be faster")
    return best
