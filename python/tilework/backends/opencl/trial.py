"""Checks and times methods on made-up operands."""

from __future__ import annotations

import functools
import time

import numpy as np

from tilework.backends.opencl.gemm import Method, Windows, multiply
from tilework.backends.opencl.output import Output
from tilework.backends.opencl.packing import Packing, pack
from tilework.backends.opencl.problem import Problem
from tilework.backends.opencl.stream import Recording, Stream, check_size
from tilework.backends.opencl.structs import Matrices
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dtypes import FLOAT32, Array, DType

_LEAST_SECONDS = 1e-3


class Trial:
    """The operands are small integers, so every right result is exact. An implicit A is one long
    row of pixels under a window."""

    def __init__(self, stream: Stream, problem: Problem) -> None:
        self._stream, self._problem, self._taps = stream, problem, max(problem.taps, 1)
        batches, rows, columns, depth = problem[:4]
        check_size(batches * max(rows * depth, rows * columns, self._taps * depth * columns))
        random = np.random.default_rng(0)

        def integers(*shape: int) -> Array:
            return random.integers(-2, 3, shape, np.int8).astype(FLOAT32)

        self._a = integers(batches, rows + self._taps - 1, depth)
        self._b = integers(batches, self._taps, depth, columns)
        self._bias = integers(columns)
        self._a_region = stream.upload(self._a.astype(problem.a_type))
        self._b_as = functools.cache(functools.partial(_uploaded_filters, stream, self._b))
        self._bias_region = stream.upload(self._bias)
        self._packed: dict[Packing, Region] = {}
        self._out = stream.allocate(problem.a_type, (batches, rows, columns))

    def is_right(self, method: Method) -> bool:
        dtype, expected = self._out.dtype, self._expected
        self._out = self._stream.upload(np.full(expected.shape, np.nan, dtype))
        self.recording(method).replay()
        got = self._stream.read(self._out.slot, dtype, expected.size)
        return np.array_equal(got, expected.ravel())

    def seconds(self, method: Method, rounds: int = 3) -> float:
        """Launched back to back, as in a network."""
        recording = self.recording(method)

        def timed(calls: int) -> float:
            start = time.perf_counter()
            self._stream.native.replay(recording.launches * calls)
            self._stream.finish()
            return (time.perf_counter() - start) / calls

        timed(1)
        calls = int(_LEAST_SECONDS / timed(1)) + 1
        for _ in range(2 if self._stream.replays else 0):  # The second records a graph.
            timed(calls)
        return min(timed(calls) for _ in range(rounds))

    def recording(self, method: Method) -> Recording:
        recording, once, problem = Recording(self._stream), Recording(self._stream), self._problem
        if packing := method.packing:
            if not problem.constant_b or packing not in self._packed:
                # Weights mostly come in FP32, so a model needs no other program to pack its own.
                packer, dtype = (
                    (once, FLOAT32) if problem.constant_b else (recording, problem.b_type)
                )
                source = Matrices(self._b_as(dtype).with_last_axes_swapped())
                self._packed[packing] = pack(packer, packing, source, self._taps)
            b = self._packed[packing]
        else:
            b = self._b_as(problem.b_type)
        windows = None
        if problem.taps:
            pixels = self._a.shape[1]
            windows = Windows(nodes.Window((1, problem.taps)), (1, pixels), (1, problem.rows))
        output = Output(self._out, bias=self._bias_region, activation=nodes.Activation("relu"))
        a = Matrices(self._a_region)
        multiply(recording, method, a, b, output, windows, problem.constant_b)
        once.replay()  # Last, so that the programs are built side by side.
        return recording

    @functools.cached_property
    def _expected(self) -> Array:
        rows = self._problem.rows
        sums = sum(self._a[:, tap : tap + rows] @ self._b[:, tap] for tap in range(self._taps))
        expected: Array = np.maximum(sums + self._bias, 0).astype(self._problem.a_type)
        return expected


def _uploaded_filters(stream: Stream, filters: Array, dtype: DType) -> Region:
    b = stream.upload(filters.astype(dtype).transpose(0, 2, 3, 1))
    return b.with_axes(b.shape[:3], b.strides[:3])  # The taps lie side by side.
