"""Where the last bit of a result matters, so that its arithmetic must not be regrouped.

floor(x / 41) is 0 if 41 times the reciprocal falls just short of 1, and (x + 12582912) - 12582912
rounds x only if each sum is rounded.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tilework.graph.dataflow import Step, Value
from tilework.graph.dims import product
from tilework.graph.dtypes import is_float
from tilework.graph.nodes import Role
from tilework.graph.weights import SMALL_CONSTANT

# Adding this rounds the other term to 2^-15, which is more than regrouping may hide.
LEAST_ROUNDING_ADDEND = 256.0
LARGEST_REGROUPED = 2.0**32  # Regrouping the arithmetic around more could change the result.
_LEAST_MASK = 2.0**64


def results_that_are_rounded(steps: Sequence[Step]) -> set[Value]:
    """Those of the steps that round, and all that reaches one with no long sum between."""
    found: set[Value] = set()
    for step in reversed(steps):
        if _rounds(step):
            found.update(step.outputs)
        sums = step.op.role in (Role.PRODUCT, Role.REDUCTION) and not step.op.keeps_range
        if not sums and not found.isdisjoint(step.outputs):
            found.update(step.operands())
    return found


def _rounds(step: Step) -> bool:
    if not any(is_float(x.dtype) for x in step.inputs):
        return False
    if step.op.kind in ("add", "subtract"):
        return any(map(_is_rounding_addend, step.inputs))
    return step.op.rounds


def _is_rounding_addend(value: Value) -> bool:
    size = product(value.shape)
    if value.constant is None or not isinstance(size, int) or size > SMALL_CONSTANT:
        return False
    magnitudes = np.abs(value.constant.load().astype(np.float64))
    return bool(np.any((magnitudes >= LEAST_ROUNDING_ADDEND) & (magnitudes < _LEAST_MASK)))
