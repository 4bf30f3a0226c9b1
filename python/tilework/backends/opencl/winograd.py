"""Winograd convolution: three transforms round one batched GEMM, all in FP32. A last kernel sums
directly the outputs whose error would not be bounded by their own windows."""

from __future__ import annotations

import functools
import math
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
from numpy.polynomial import polynomial

from tilework.backends.interface import Locate
from tilework.backends.opencl import structs
from tilework.backends.opencl.convolution import Convolution
from tilework.backends.opencl.elementwise import copy
from tilework.backends.opencl.gemm import Method, multiply, prepare_rhs
from tilework.backends.opencl.matrix import ProductPrimitive, best_product
from tilework.backends.opencl.output import Output
from tilework.backends.opencl.packers import OpenClPacker
from tilework.backends.opencl.primitive import Target
from tilework.backends.opencl.problem import Problem
from tilework.backends.opencl.programs import Defines
from tilework.backends.opencl.stream import Arguments, Recording, Stream
from tilework.backends.opencl.structs import TYPE_NAMES, Matrices, divisor, ints
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Step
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


class WinogradConvolution(Convolution, ProductPrimitive[nodes.Conv]):
    """It holds the filters twice: as they are, for the direct sums, and transformed."""

    def __init__(self, step: Step, target: Target) -> None:
        super().__init__(step, target)
        self._tile, taps = cast(int, step.chosen.settings[1]), self.op.window.kernel[0]
        self._side, self._transforms = self._tile + taps - 1, cook_toom(self._tile, taps)
        self._plain = _PlainFilters(step, 1, self.stream, _taps_first)
        self._transformed = _TransformedFilters(step, self.stream, self._tile, self.method)
        self.packers = [self._plain, self._transformed]

    def product(self, sizes: Sizes) -> Problem:
        return _problem(self.step, self._tile, sizes)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        pixels, windows, output = self.operands(locate, 1)
        batch, grid = locate(self.step.output).shape[0], _grid(self.step, self._tile, sizes)[1:]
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
        filters, b = (p.weights(recording, locate) for p in (self._plain, self._transformed))
        multiply(recording, self.method_for(locate, sizes), Matrices(a), b, Output(sums))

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


class _PlainFilters(OpenClPacker):
    def record(self, recording: Recording, weights: Region) -> Region:
        return _dense_copy(recording, weights)

    def record_inverse(self, recording: Recording, packed: Region, weights: Region) -> None:
        copy(recording, packed, weights)


class _TransformedFilters(OpenClPacker):
    has_inverse = False

    def __init__(self, step: Step, stream: Stream, tile: int, method: Method) -> None:
        super().__init__(step, 1, stream, _taps_first, tile, method.packing)
        self._tile, self._method = tile, method

    def record(self, recording: Recording, weights: Region) -> Region:
        taps, _, *matrix = weights.shape
        transform, count = cook_toom(self._tile, taps).filters, math.prod(matrix)
        transformed = recording.scratch(FLOAT32, (len(transform) ** 2, *matrix))
        arguments: Arguments = [_dense_copy(recording, weights), transformed, ints(count)]
        recording.launch("winograd_filters", {**_matrix(transform), "STEP": 1}, arguments, [count])
        return prepare_rhs(recording, self._method, transformed)


def winograd_choice(step: Step, target: Target, nominal: Sizes, tile: int) -> Choice:
    problem, taps = _problem(step, tile, nominal), nominal[step.inputs[1].shape[2]]
    product = best_product(step, target, problem, False, tile)
    # Each transform reads and writes its side of the product, and the repair reads the image again.
    pixels, both = problem.rows * tile * tile, problem.rows * (problem.batches + tile * tile)
    moved = both * problem.depth, both * problem.columns, pixels * problem.depth
    return replace(
        product,
        kernel=f"winograd F({tile}x{tile},{taps}x{taps}) {product.settings[0]}",
        method="winograd",
        cost=product.cost + sum(target.chooser.costs.copying(n * FLOAT32.itemsize) for n in moved),
        needs_fast_math=taps > 3 or step.weight_type == FLOAT16,
    )


def _problem(step: Step, tile: int, sizes: Sizes) -> Problem:
    outputs, depth, taps, _ = sizes.shape(step.inputs[1].shape)
    tiles = math.prod(_grid(step, tile, sizes))
    return Problem((tile + taps - 1) ** 2, tiles, outputs, depth, FLOAT32, FLOAT32)


def _grid(step: Step, tile: int, sizes: Sizes) -> tuple[int, ...]:
    batch, _, *image = sizes.shape(step.output.shape)
    return batch, *(-(-size // tile) for size in image)


def _taps_first(filters: Region) -> Region:
    return filters.transposed((2, 3, 1, 0))


def _dense_copy(recording: Recording, x: Region) -> Region:
    dense = recording.scratch(FLOAT32, x.shape)
    copy(recording, x, dense)
    return dense


def _matrix(matrix: Array) -> Defines:
    numbers = ", ".join(f"{float(number).hex()}f" for number in matrix.astype(FLOAT32).flat)
    return {"TO": matrix.shape[0], "FROM": matrix.shape[1], "COEFFICIENTS": numbers}
