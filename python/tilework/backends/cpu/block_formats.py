"""Weights in blocks on the CPU: the kernel whose format holds a scheme, and the way in and out."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tilework import _native
from tilework.backends.cpu.cost import round_up
from tilework.backends.cpu.machine import Machine, Microkernel
from tilework.backends.packers import PackedOperand, packed_once
from tilework.backends.region import NUMPY_TYPES
from tilework.graph.block_weights import Blocks, BlockWeights, Scheme
from tilework.graph.dataflow import Choice, Constant, Step
from tilework.graph.dtypes import FLOAT32, INT8, UINT8, Array, DType
from tilework.graph.weights import Lazy, loading, row_ranges

_Offset = _native.BlockOffset


def block_choice(step: Step, port: int, machine: Machine) -> Choice | None:
    """If the operand is in blocks that some format holds. The notes say how, or that none does."""
    if not (weights := step.inputs[port].blocks):
        return None
    scheme, kernel = weights.scheme, _block_kernel(weights, machine)
    if kernel is None:
        step.notes.append(f"held as floats: no format has blocks of {scheme.block}")
        return None
    step.notes.append(
        f"{scheme.name} weights, {_bits_of_each(kernel, weights.shape[1]):.3g} bits each"
    )
    if port == 0:
        return Choice(f"gather from {scheme.name}", FLOAT32, "packed", (kernel.key,))
    if kernel.native.rounds_a:
        step.notes.append(f"activations rounded to 8 bits, as {scheme.rounds_by} allows")
    elif scheme.rounds_by:
        step.notes.append(f"activations not rounded: {machine.isa} has no kernel for that")
    else:
        step.notes.append("activations not rounded: neither the file nor an option allows it")
    precision = INT8 if kernel.native.rounds_a else FLOAT32
    return Choice(f"gemm {scheme.name} {kernel}", precision, "gemm", (kernel.key,))


def _block_kernel(weights: BlockWeights, machine: Machine) -> Microkernel | None:
    """That of the smallest format that holds them exactly. It rounds activations if it may."""
    scheme, depth = weights.scheme, weights.shape[1]

    def rank(kernel: Microkernel) -> tuple[float, bool]:
        return _bits_of_each(kernel, depth), not kernel.native.rounds_a

    kernels = [
        kernel
        for kernel in machine.block_kernels.values()
        if _holds(kernel.scheme, scheme, depth) and (scheme.rounds_by or not kernel.native.rounds_a)
    ]
    return min(kernels, key=rank, default=None) if all(weights.shape) else None


def _holds(held: _native.BlockScheme, scheme: Scheme, depth: int) -> bool:
    offsets = {
        _Offset.none: not scheme.has_minimums and scheme.zero_point == 2 ** (held.bits - 1),
        _Offset.zero_point: not scheme.has_minimums,
        _Offset.minimum: scheme.has_minimums and scheme.zero_point == 0,
    }
    splits = not scheme.super_block and (scheme.block % held.block == 0 or scheme.block >= depth)
    return (
        held.bits >= scheme.bits
        and held.super_block == scheme.super_block
        and (splits or held.block == scheme.block)
        and NUMPY_TYPES[held.scale_type].itemsize >= scheme.scale_type.itemsize
        and offsets[held.offset]
    )


def _bits_of_each(kernel: Microkernel, depth: int) -> float:
    """With its share of the scales, and of a row's padding."""
    held = kernel.scheme
    scale_bits, terms = (
        8 * NUMPY_TYPES[held.scale_type].itemsize,
        1 + (held.offset == _Offset.minimum),
    )
    bits = held.bits + terms * scale_bits / (held.super_block or held.block)
    bits += 8 * ((held.offset == _Offset.zero_point) + terms * bool(held.super_block)) / held.block
    return bits * round_up(depth, kernel.native.format.kr) / depth


class BlockPacker(PackedOperand[_native.Weights]):
    """A range of rows at a time. A block that is longer than the format's repeats its terms."""

    def __init__(
        self, step: Step, port: int, cpu: _native.Cpu, format: _native.WeightFormat
    ) -> None:
        super().__init__(step, port)
        assert format.scheme
        self._cpu, self._format, self._held = cpu, format, format.scheme

    def weights(self, locate: object) -> _native.Weights:
        assert self.packed
        return self.packed

    def load(self, constant: Constant, read: Callable[[], Array]) -> None:
        assert isinstance(constant.data, BlockWeights)
        pack = partial(self._pack_blocks, constant.data)
        self.packed = packed_once(constant, self._format, pack, self.adopt)

    def adopt(self, buffer: _native.Buffer) -> _native.Weights:
        matrix = self.dense.with_last_axes_swapped()
        return _native.Weights(self._cpu, self._format, matrix, 1).packed_in(buffer)

    def accessor(self, packed: _native.Weights) -> Lazy:
        blocks = self.value.blocks
        assert blocks
        read_blocks = partial(self._read_blocks, packed, blocks.scheme)
        return BlockWeights(blocks.shape, blocks.dtype, blocks.scheme, lambda: read_blocks)

    def nbytes(self, packed: _native.Weights) -> int:
        return packed.nbytes

    def _pack_blocks(self, weights: BlockWeights) -> _native.Weights:
        (rows, depth), scheme, held = weights.shape, weights.scheme, self._held
        packed = _native.Weights.allocate(self._cpu, self._format, depth, rows)
        repeats, count = self._repeats(scheme), -(-depth // held.block)

        def split(term: Array | None) -> Array | None:
            return term if term is None or repeats == 1 else term.repeat(repeats, 1)[:, :count]

        def arrays(blocks: Blocks) -> list[Any]:
            offsets = blocks.minimums if scheme.has_minimums else blocks.zero_points
            if offsets is None and held.offset == _Offset.zero_point:
                offsets = np.full(blocks.scales.shape, scheme.zero_point, UINT8)
            terms = blocks.codes, split(blocks.scales), split(offsets), *blocks[-2:]
            pairs = zip(terms, self._terms(), strict=True)
            return [
                None if x is None else np.require(x, dtype, ["C", "A"]) for x, (_, dtype) in pairs
            ]

        with loading():
            read_blocks = weights.open_blocks()
            for start, stop in row_ranges(weights.shape):
                packed.write_blocks(start, *arrays(read_blocks(start, stop)))
        return packed

    def _read_blocks(
        self, packed: _native.Weights, scheme: Scheme, start: int, stop: int
    ) -> Blocks:
        arrays: list[Any] = [
            np.empty((stop - start, n), dtype) if n else None for n, dtype in self._terms()
        ]
        packed.read_blocks(start, *arrays)
        codes, scales, offsets, *factors = arrays
        firsts = np.s_[:, :: self._repeats(scheme)]
        return Blocks(
            codes,
            scales[firsts].astype(scheme.scale_type),
            offsets[firsts] if scheme.zero_point is None else None,
            offsets[firsts].astype(scheme.scale_type) if scheme.has_minimums else None,
            *factors,
        )

    def _repeats(self, scheme: Scheme) -> int:
        return -(-min(scheme.block, self.dense.shape[1]) // self._held.block)

    def _terms(self) -> list[tuple[int, DType]]:
        """How many of each the format takes for a row, and their type."""
        held, depth = self._held, self.dense.shape[1]
        blocks = -(-depth // held.block)
        scales = -(-depth // (held.super_block or held.block)), NUMPY_TYPES[held.scale_type]
        has_minimums, factors = held.offset == _Offset.minimum, blocks * bool(held.super_block)
        zero_points = blocks * (held.offset == _Offset.zero_point), UINT8
        offsets = scales if has_minimums else zero_points
        return [(depth, UINT8), scales, offsets, (factors, INT8), (factors * has_minimums, INT8)]
