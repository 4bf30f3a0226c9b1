"""Winograd convolution: three transforms round one batched GEMM, all in FP32. A last kernel sums
directly the outputs whose error would not be bounded by their own windows."""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable
from typing import NamedTuple, cast

import numpy as np
from numpy.polynomial import polynomial

from tilework.backends.interface import Locate
from tilework.backends.opencl import structs
from tilework.backends.opencl.convolution import Convolution
from tilework.backends.opencl.elementwise import copy
from tilework.backends.opencl.function import Target
from tilework.backends.opencl.gemm import multiply, prepare_rhs
from tilework.backends.opencl.matrix import ProductFunction
from tilework.backends.opencl.output import Output
from tilework.backends.opencl.problem import Problem
from tilework.backends.opencl.programs import Defines
from tilework.backends.opencl.stream import Arguments, Recording
from tilework.backends.opencl.structs import TYPE_NAMES, Matrices, divisor, ints
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Step
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import FLOAT16, FLOAT32, INT32, Array

# The sides of the output tiles, by the side of the filter.
TILES = {3: (2, 4), 5: (4,), 7: (2,)}
# Beside 0 and infinity, by the side of the input tile. They are those of `cook_toom.h`.
_POINTS = {4: (1,), 6: (0.625, 1.5), 8: (0.5, 1, 2)}


class Transforms(NamedTuple):
    filters: Array
    inputs: Array
    outputs: Array


@functools.cache
def cook_toom(outputs: int, taps: int) -> Transforms:
    """Evaluates both polynomials at the points, and interpolates by Lagrange's formula."""
    side = outputs + taps - 1
    points = np.array([0, *(sign * p for p in _POINTS[side] for sign in (1, -1))], float)

    def evaluation(terms: int) -> Array:
        return np.vstack([np.vander(points, terms, increasing=True), np.eye(terms)[-1]])

    others = [polynomial.polyfromroots(np.delete(points, i)) for i in range(side - 1)]
    scales = [polynomial.polyval(point, p) for point, p in zip(points, others, strict=True)]
    inputs = np.vstack([*(np.append(p, 0) for p in others), polynomial.polyfromroots(points)])
    return Transforms(evaluation(taps) / np.c_[[*scales, 1]], inputs, evaluation(outputs).T)


class WinogradConvolution(Convolution, ProductFunction[nodes.Conv]):
    """It holds the filters twice: as they are, for the direct sums, and transformed."""

    _transformed: Region | None = None

    def __init__(self, step: Step, target: Target, nominal: Sizes, tile: int) -> None:
        super().__init__(step, target, nominal)
        taps = self.op.window.kernel[0]
        self._tile, self._side, self._transforms = tile, tile + taps - 1, cook_toom(tile, taps)
        self.choose(nominal, f"winograd F({tile}x{tile},{taps}x{taps})", may_narrow=False)
        self.needs_fast_math = taps > 3 or step.weight_type == FLOAT16
        problem = self.problem(nominal)
        for channels in (self.depth, self.outputs):
            elements = problem.rows * channels * (problem.batches + tile * tile)
            self.seconds += self.chooser.costs.copying(elements * FLOAT32.itemsize)
        image = problem.rows * tile * tile * self.depth  # The repair reads it again.
        self.seconds += self.chooser.costs.copying(image * FLOAT32.itemsize)

    def problem(self, sizes: Sizes) -> Problem:
        tiles = math.prod(self._grid(sizes))
        shape = self._side**2, tiles, self.outputs, self.depth
        return Problem(*shape, FLOAT32, FLOAT32, constant_b=self.constant_filters)

    def packing_key(self) -> Hashable:
        return None

    def prepare(self, recording: Recording, weights: Region) -> Region:
        filters = recording.scratch(FLOAT32, (*weights.shape[2:], self.depth, self.outputs))
        copy(recording, weights.transposed((2, 3, 1, 0)), filters)
        return filters

    def pack(self) -> dict[Hashable, int]:
        sizes, constant = super().pack(), self.step.inputs[1].constant
        if constant is None or self._packed is None:
            return sizes
        if (key := (self._packed, self._tile, self.method.packing)) not in constant.packings:
            recording = Recording(self.stream)
            transformed = self._transform(recording, self._packed)
            recording.replay()
            self.stream.finish()
            constant.packings[key] = transformed
        held = self._transformed = cast(Region, constant.packings[key])
        return {**sizes, held.slot: held.span * held.dtype.itemsize}

    def _transform(self, recording: Recording, filters: Region) -> Region:
        count = self.depth * self.outputs
        transformed = recording.scratch(FLOAT32, (self._side**2, self.depth, self.outputs))
        defines = {**_matrix(self._transforms.filters), "STEP": 1}
        recording.launch("winograd_filters", defines, [filters, transformed, ints(count)], [count])
        return prepare_rhs(recording, self.method, transformed)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        pixels, windows, output = self.operands(locate, 1)
        batch, *grid = self._grid(sizes)
        tiles, positions, moves = batch * math.prod(grid), self._side**2, (self._tile, self._tile)
        # A tile of vectors has to fit the registers.
        widest = recording.device.vector_bytes // (4 if self._side == 4 else 8)

        width = math.gcd(self.depth, widest)
        pieces, a = self.depth // width, recording.scratch(FLOAT32, (positions, tiles, self.depth))
        margins = self.op.window.margins_for(windows.image)
        reads = structs.window(nodes.Window(moves, moves, margins=margins), windows.image, grid)
        defines = {
            **_matrix(self._transforms.inputs),
            "IN_TYPE": TYPE_NAMES[pixels.region.dtype],
            "STEP": width,
        }
        spoiled = recording.scratch(INT32, (tiles,))
        arguments: Arguments = [
            pixels.region,
            a,
            spoiled,
            reads,
            divisor(pieces),
            ints(tiles * pieces),
        ]
        recording.launch("winograd_input", defines, arguments, [tiles * pieces])

        sums = recording.scratch(FLOAT32, (positions, tiles, self.outputs))
        filters = self.weights(recording, locate)
        b = self._transformed or self._transform(recording, filters)
        multiply(recording, self.method_for(sizes), Matrices(a), b, Output(sums))

        pieces = self.outputs // output.step(widest)
        writes = structs.window(nodes.Window(moves, moves), windows.positions, grid)
        defines = {**_matrix(self._transforms.outputs), **output.defines(widest)}
        arguments = [sums, spoiled, writes, divisor(pieces), ints(tiles * pieces)]
        recording.launch(
            "winograd_output", defines, arguments + output.arguments(), [tiles * pieces]
        )
        self._repair(recording, pixels.region, filters, spoiled, [reads, writes], output)

    def _repair(
        self,
        recording: Recording,
        image: Region,
        filters: Region,
        spoiled: Region,
        windows: list[bytes],
        output: Output,
    ) -> None:
        device, name = recording.device, "winograd_repair"
        widest = device.vector_bytes // FLOAT32.itemsize
        readers, group = (1, 1) if device.kind == "cpu" else (4, device.group)
        defines = {
            **output.defines(widest),
            "IN_TYPE": TYPE_NAMES[image.dtype],
            "IN_STEP": math.gcd(self.depth, widest),
            "READERS": readers,
            "TILE": self._tile,
            "TAPS": self.op.window.kernel[0],
        }
        defines["GROUP"] = group = recording.fitted(name, defines, GROUP=group)["GROUP"]
        sizes = ints(self.depth), divisor(self.outputs // output.step(widest))
        arguments = [image, filters, spoiled, *windows, *sizes, *output.arguments()]
        recording.launch(name, defines, arguments, [spoiled.shape[0] * group], [group])

    def _grid(self, sizes: Sizes) -> tuple[int, ...]:
        batch, _, *image = sizes.shape(self.step.output.shape)
        return batch, *(-(-size // self._tile) for size in image)


def _matrix(matrix: Array) -> Defines:
    numbers = ", ".join(f"{float(number).hex()}f" for number in matrix.astype(FLOAT32).flat)
    return {"TO": matrix.shape[0], "FROM": matrix.shape[1], "COEFFICIENTS": numbers}
