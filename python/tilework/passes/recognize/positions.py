"""`positions >= 0`, which is how exporters give a mask a row for each query.

As a broadcast of True it costs nothing, and the mask need not grow to the square of the sequence.
"""

from __future__ import annotations

import numpy as np

from tilework.graph import nodes
from tilework.graph.dataflow import Constant, Step, Value
from tilework.graph.dims import never_negative
from tilework.graph.dtypes import BOOL
from tilework.passes.recognize.search import Found, Search


def always_true(step: Step, search: Search, helpers: list[Step]) -> Found | None:
    if step.op != nodes.Map("less_equal"):
        return None
    bound, positions = step.inputs
    while sources := search.operands(positions, "reshape"):
        [positions] = sources
    maker = search.maker(positions)
    if not maker or not isinstance(maker.op, nodes.Range) or not bound.constant or bound.shape:
        return None
    if not never_negative(maker.op.step) or not never_negative(
        maker.op.start - int(bound.constant.load())
    ):
        return None
    return Found(nodes.Expand(step.output.shape), [Value((), BOOL, Constant(np.array(True).view))])
