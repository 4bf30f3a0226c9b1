"""Writes new steps on behalf of an existing one."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tilework.graph import nodes
from tilework.graph.dataflow import Constant, Epilogue, Step, Value
from tilework.graph.dims import Shape
from tilework.graph.dtypes import FLOAT32, DType


@dataclass
class Emitter:
    """Appends to `steps`. Rearrangements that would change nothing are left out."""

    source: Step
    steps: list[Step]

    def __call__(
        self,
        op: nodes.Op,
        *inputs: Value,
        dtype: DType | None = None,
        epilogue: Epilogue | None = None,
    ) -> Value:
        """The result has the type of the source's unless `dtype` is given."""
        step = self.source.helper(
            op, inputs, self.source.outputs[0].dtype if dtype is None else dtype
        )
        step.epilogue = epilogue or step.epilogue
        self.steps.append(step)
        return step.output

    def scalar(self, number: float, dtype: DType = FLOAT32) -> Value:
        return Value((), dtype, _scalar(float(number).hex(), dtype))

    def bias(self, bias: Value | None = None) -> Epilogue:
        return Epilogue(bias=bias and self.cast(bias, FLOAT32))

    def cast(self, x: Value, dtype: DType) -> Value:
        return x if x.dtype == dtype else self(nodes.Cast(dtype), x, dtype=dtype)

    def reshape(self, x: Value, shape: Shape) -> Value:
        return x if x.shape == shape else self(nodes.Reshape(shape), x, dtype=x.dtype)

    def transpose(self, x: Value, perm: tuple[int, ...]) -> Value:
        return self(nodes.Transpose(perm), x, dtype=x.dtype)

    def concat(self, parts: Sequence[Value], axis: int) -> Value:
        return parts[0] if len(parts) == 1 else self(nodes.Concat(axis), *parts)

    def slice(self, x: Value, spans: Mapping[int, nodes.Span]) -> Value:
        """Axes without a span stay whole."""
        whole = tuple(nodes.Span(0, size) for size in x.shape)
        wanted = tuple(spans.get(axis, span) for axis, span in enumerate(whole))
        return x if wanted == whole else self(nodes.Slice(wanted), x, dtype=x.dtype)

    def extend(self, x: Value, zeros: Mapping[int, int]) -> Value:
        """Appends that many zeros along each given axis."""
        widths = tuple((0, zeros.get(axis, 0)) for axis in range(len(x.shape)))
        if not any(zeros.values()):
            return x
        return self(nodes.Pad(widths), x, self.scalar(0.0), dtype=x.dtype)


@functools.lru_cache(maxsize=64)
def _scalar(text: str, dtype: DType) -> Constant:
    """One constant for each number, so that equal steps on it fold into one."""
    return Constant(np.array(float.fromhex(text), dtype).view)
