"""What the primitives on the GEMM engine share: the choice of a microkernel by cost."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from tilework.backends.cpu.block_formats import BlockPacker
from tilework.backends.cpu.machine import Machine, Microkernel
from tilework.backends.cpu.packer import CpuPacker, Matrices, RowPacker, transposed
from tilework.backends.cpu.primitive import CpuPrimitive
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Step, Value
from tilework.graph.dims import product
from tilework.graph.dtypes import BFLOAT16, FLOAT16, FLOAT32, INT8, DType
from tilework.graph.weights import stored_type

_Op = TypeVar("_Op", bound=nodes.Op)

_MOST_WIDENED_WEIGHTS = 2**19  # Held in 16 bits, to spare a kernel the widening of each load.
_MOST_HEAVY_PAIRS = 0.025  # Then a third of the blocks have one, and widening is as fast.


class MatrixPrimitive(CpuPrimitive[_Op]):
    def may_overwrite(self) -> Sequence[Value]:
        residual = self.step.epilogue.residual
        return [residual] if residual else []


def matrix_packer(
    step: Step, port: int, machine: Machine, by_rows: bool
) -> CpuPacker | BlockPacker:
    """For the step's choice. `by_rows` says that the matrices are (N, K)."""
    value, format = step.inputs[port], machine.chosen_for(step).format
    if format.scheme:
        return BlockPacker(step, port, machine.cpu, format)
    is_one = len(value.shape) == 2 and value.constant and all(value.shape)
    if by_rows and is_one and not step.on_integers:
        return RowPacker(step, port, machine.cpu, format)
    return CpuPacker(step, port, machine.cpu, format, transposed if by_rows else Matrices)


def narrow_type(weights: Value) -> DType | None:
    """The 16-bit type that holds them exactly, if their file has them so."""
    data = weights.constant and weights.constant.data
    return stored_type(data) if data and stored_type(data) != data.dtype else None


def choice_of(name: str, kernel: Microkernel, cycles: float) -> Choice:
    """For a step on the GEMM engine. `Machine.chosen_for` gives the microkernel back."""
    narrow = kernel.weight_type == BFLOAT16
    return Choice(
        f"{name} {kernel}", kernel.weight_type, "gemm", (kernel.native.name,), cycles, narrow
    )


def microkernels(step: Step, machine: Machine, depth: int) -> list[Microkernel]:
    """Those that keep the step's precision, and those that fast math would permit."""
    stored = (isinstance(step.op, nodes.MatMul) and narrow_type(step.inputs[1])) or step.weight_type
    if step.on_integers:
        return [_integer_kernel(step, machine)]

    def serves(kernel: Microkernel) -> bool:
        if kernel is machine.dots_kernel:
            return False
        if kernel.weight_type == BFLOAT16:
            # Under FP32 arithmetic they only save memory, which FP16 weights do already.
            return kernel.a_type == BFLOAT16 or stored != FLOAT16
        return kernel.weight_type == stored and depth % kernel.native.format.kr == 0

    return [k for k in machine.microkernels.values() if serves(k) and _holds_input(k, step)]


def _integer_kernel(step: Step, machine: Machine) -> Microkernel:
    kernel = machine.microkernels["int8" if step.inputs[1].dtype == INT8 else "int16"]
    quads = machine.microkernels.get(f"{kernel.native.name} quads")
    if quads and quads.isa == kernel.isa and _seldom_saturates(step):
        return quads
    size = product(step.inputs[1].shape)
    is_small = isinstance(size, int) and size <= _MOST_WIDENED_WEIGHTS
    return machine.microkernels["int16"] if kernel.a_type.itemsize == 2 and is_small else kernel


def _seldom_saturates(step: Step) -> bool:
    """Inputs whose zero is their type's least value have been rectified, so most are small."""
    zero_point = step.epilogue.zero_point
    least = -128 if step.inputs[0].storage == INT8 else 0
    is_rectified = zero_point and zero_point.constant and zero_point.constant.load() == least
    return bool(is_rectified) or _has_few_heavy_pairs(step)


def _has_few_heavy_pairs(step: Step) -> bool:
    """Whether few neighbours along K add up to more than 128, which costs a second pass."""
    if not (constant := step.inputs[1].constant):
        return False
    axis = (-1 if step.op.transpose_b else -2) if isinstance(step.op, nodes.MatMul) else 1
    weights = np.moveaxis(constant.load(), axis, 0)
    heavy = np.abs(np.add(weights[:-1:2], weights[1::2], dtype=np.int16)) > 128
    return bool(np.count_nonzero(heavy) <= _MOST_HEAVY_PAIRS * heavy.size)


def _holds_input(kernel: Microkernel, step: Step) -> bool:
    """An input that is kept in FP32 may be too large for FP16."""
    return kernel.a_type != FLOAT16 or step.inputs[0].storage == FLOAT16


def cheapest(step: Step, machine: Machine, options: Sequence[Choice]) -> Choice:
    """The best of the options that the hints permit. Says so if fast math turns out unused."""
    permitted = [c for c in options if step.hints.fast_math or not c.needs_fast_math]
    best = min(permitted, key=lambda choice: choice.cost)
    if step.hints.fast_math and not step.on_integers and not best.needs_fast_math:
        lacking = (
            "" if machine.multiplies_bfloat16 else f"{machine.isa} has no fast BF16 arithmetic, so "
        )
        step.notes.append(f"fast math unused: {lacking}it would not be faster")
    weights = step.inputs[1].constant and step.inputs[1].constant.data
    if weights and weights.dtype == FLOAT16 and best.precision == FLOAT32:
        step.notes.append('float16 weights widened: precision="float16" would keep them')
    return (
        replace(best, precision=INT8) if step.on_integers and step.inputs[1].dtype == INT8 else best
    )
