"""Attention on heads of any size, a block of queries at a time: two GEMMs round a softmax."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence

from tilework.backends import layouts
from tilework.backends.interface import Locate
from tilework.backends.opencl import gemm
from tilework.backends.opencl.output import Output
from tilework.backends.opencl.primitive import OpenClPrimitive, Target
from tilework.backends.opencl.problem import Problem, matmul_problem
from tilework.backends.opencl.reduction import softmax
from tilework.backends.opencl.stream import Allocate, Recording
from tilework.backends.opencl.typed import map_elements
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Layout, Step
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import FLOAT32, DType

# A block has about this many scores, so memory stays linear in the length of the sequence.
BLOCK_SCORES = 1 << 24
_ROW_MULTIPLE = 64


class AttentionByProducts(OpenClPrimitive[nodes.Attention]):
    @classmethod
    def choose(cls, step: Step, target: Target, nominal: Sizes) -> Choice:
        first, _ = _problems(step, nominal, step.output.dtype)
        method = target.chooser.best(first, bool(step.hints.fast_math)).method
        return Choice(f"attention {method}", method.dtype, "products")

    def layout(self) -> Layout:
        return layouts.attention(self.step)

    def record(self, recording: Recording, locate: Locate, sizes: Sizes) -> None:
        q, k, v, *masks = map(locate, self.step.inputs)
        out, op, keys = locate(self.step.output), self.op, k.shape[-2]
        *batches, queries, _ = out.shape
        q = q.broadcast((*batches, queries, q.shape[-1]))
        masks = [x.broadcast((*batches, queries, keys)) for x in masks]
        first, second = (
            self.chooser.best(p).method
            for p in _problems(self.step, sizes, self.step.chosen.precision)
        )
        columns = gemm.prepare_rhs(recording, first, k.with_last_axes_swapped())
        values = gemm.prepare_rhs(recording, second, v)

        @functools.cache
        def shared(turn: int, dtype: DType, shape: tuple[int, ...]) -> Region:
            return locate.scratch(dtype, shape)

        def as_in_every_block() -> Allocate:
            turns = itertools.count()
            return lambda dtype, shape: shared(next(turns), dtype, shape)

        height = _block_rows(self.step, sizes)
        for start in range(0, queries, height):
            rows = min(height, queries - start)
            recording.scratch = as_in_every_block()
            scores = recording.scratch(FLOAT32, (*batches, rows, keys))
            if keys:
                mask, test, fill = attention_masks(op, [x.sliced(-2, start, rows) for x in masks])
                output = Output(scores, mask, alpha=op.scale)
                gemm.matmul(recording, first, q.sliced(-2, start, rows), columns, output)
                if test and fill:
                    map_elements(recording, "where", FLOAT32, [test, fill, scores], scores)
                offset = None if op.causal_offset is None else sizes[op.causal_offset] + start
                softmax(recording, scores, scores, keys, offset, op.guard)
            gemm.matmul(recording, second, scores, values, Output(out.sliced(-2, start, rows)))


def attention_masks(op: nodes.Attention, masks: Sequence[Region]) -> list[Region | None]:
    """What is added to the scores, where they are replaced, and by what."""
    added, replacing = (masks[:-2], masks[-2:]) if op.fills else (masks, (None, None))
    return [added[0] if added else None, *replacing]


def _block_rows(step: Step, sizes: Sizes) -> int:
    *batches, queries, _ = sizes.shape(step.output.shape)
    row = max(math.prod(batches) * sizes[step.inputs[1].shape[-2]], 1)
    return min(queries, max(BLOCK_SCORES // row // _ROW_MULTIPLE, 1) * _ROW_MULTIPLE)


def _problems(step: Step, sizes: Sizes, b_type: DType) -> list[Problem]:
    q, k, v = step.inputs[:3]
    *batches, _, columns = sizes.shape(step.output.shape)
    rows, keys = (*batches, _block_rows(step, sizes)), sizes[k.shape[-2]]
    problems = (
        matmul_problem(
            sizes.shape(q.shape), sizes.shape(k.shape), (*rows, keys), q.storage, b_type
        ),
        matmul_problem((keys,), sizes.shape(v.shape), (*rows, columns), FLOAT32, b_type),
    )
    return [problem._replace(constant_b=False) for problem in problems]
