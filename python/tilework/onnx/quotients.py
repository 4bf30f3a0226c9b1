"""Reads a short tensor of floats as quotients of sizes, where it is computed from nothing else."""

from __future__ import annotations

from typing import TypeAlias

from tilework.graph import nodes
from tilework.graph.arguments import MAX_RANK
from tilework.graph.core import Core
from tilework.graph.dims import Dim
from tilework.graph.dtypes import FLOAT32, FLOAT64
from tilework.graph.layers.sampling import as_ratio
from tilework.graph.tensor import Tensor, data_of
from tilework.graph.weights import read

Quotient: TypeAlias = tuple[Dim, Dim]

_MOST_TENSORS = 64


def quotients(core: Core, tensor: Tensor) -> list[Quotient] | None:
    ancestors = core.ancestors(tensor)
    needed = {tensor, *(x for node in ancestors for x in node.inputs)}
    if len(needed) > _MOST_TENSORS or any(x.ndim > 1 for x in needed):
        return None
    found = {x: _constant(x) for x in needed}
    for node in ancestors:
        operands = [values for x in node.inputs if (values := found[x])]
        if len(operands) == len(node.inputs):
            found[node.outputs[0]] = _result(node.op, node.outputs[0], operands)
    return found[tensor]


def _constant(x: Tensor) -> list[Quotient] | None:
    data = data_of(x)
    if data is None or max(data.shape, default=1) > MAX_RANK:
        return None
    values = read(data).reshape(-1).tolist()
    if not all(2**-30 < value < 2**30 for value in values):
        return None
    return [as_ratio(value).as_integer_ratio() for value in values]


def _result(op: nodes.Op, y: Tensor, operands: list[list[Quotient]]) -> list[Quotient] | None:
    is_float = y.dtype in (FLOAT32, FLOAT64)
    if isinstance(op, nodes.Range) and op.length == 1:
        return [(op.start, 1)]
    if isinstance(op, (nodes.Concat, nodes.Reshape)) or (isinstance(op, nodes.Cast) and is_float):
        return [quotient for operand in operands for quotient in operand]
    if isinstance(op, nodes.Binary) and is_float and op.function in ("multiply", "divide"):
        count = max(map(len, operands))
        left, right = (x if len(x) == count else x * count for x in operands)
        if op.function == "divide":
            right = [(bottom, top) for top, bottom in right]
        return [(a * c, b * d) for (a, b), (c, d) in zip(left, right, strict=True)]
    return None
