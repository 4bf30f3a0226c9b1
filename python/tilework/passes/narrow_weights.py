"""Keeps the weights of products and lookups as narrow as their file has them, and in one piece."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.block_derivations import Encoding, FromIntegers
from tilework.graph.dataflow import Constant, Dataflow, Step, Value, needed_for
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BYTES, FLOATS, INT8
from tilework.passes.derive import accessor_of, derive
from tilework.passes.lookups import lookup_axis, lookup_of
from tilework.passes.services import Services

_SHORTEST_ROW = 16  # A format pads shorter ones until they gain nothing.


def absorb_transposes(flow: Dataflow, services: Services) -> Dataflow:
    """Folding one would make a second matrix of tied weights, and floats of those in blocks."""
    makers = {y: step for step in flow.steps for y in step.outputs}
    multiplied: set[Constant] = set()
    for step in flow.steps:
        if isinstance(step.op, nodes.MatMul):
            root, flipped = _behind(step.inputs[1], makers)
            if root.constant and (root.blocks or root.dtype == step.inputs[1].dtype):
                step.op = replace(step.op, transpose_b=step.op.transpose_b != flipped)
                step.inputs[1] = root
                multiplied.add(root.constant)
    for step in flow.steps:
        if (axis := lookup_axis(step)) is not None:
            # Any other table is best folded, so that its rows are dense.
            root, flipped = _behind(step.inputs[0], makers)
            if (root.blocks or root.constant in multiplied) and root.dtype == step.output.dtype:
                step.op, step.inputs[0] = lookup_of(step, axis ^ flipped), root
    return replace(flow, steps=needed_for(flow.outputs.values(), flow.steps))


def keep_integers(flow: Dataflow, services: Services) -> Dataflow:
    """Dequantised weights that meet floats become weights in blocks, a block for each channel."""
    makers = {y: step for step in flow.steps for y in step.outputs}
    for step in flow.steps:
        if isinstance(step.op, nodes.MatMul) and not step.on_integers:
            if rows := _integer_rows(step.inputs[1], 0 if step.op.transpose_b else 1, makers):
                step.op, step.inputs[1] = replace(step.op, transpose_b=True), rows
        elif (axis := lookup_axis(step)) is not None and (
            rows := _integer_rows(step.inputs[0], axis, makers)
        ):
            step.op, step.inputs[0] = lookup_of(step, 0), rows
    return replace(flow, steps=needed_for(flow.outputs.values(), flow.steps))


def _behind(matrix: Value, makers: Mapping[Value, Step]) -> tuple[Value, bool]:
    """What transposes and at most a change of float type made it of, and if its axes swapped."""
    root, flipped = matrix, False
    while len(root.shape) == 2 and (maker := makers.get(root)):
        if isinstance(maker.op, nodes.Transpose):
            flipped ^= maker.op.perm == (1, 0)
        elif not (
            isinstance(maker.op, nodes.Cast)
            and root.dtype == matrix.dtype
            and maker.inputs[0].dtype in FLOATS
        ):
            break
        root = maker.inputs[0]
    return root, flipped


def _integer_rows(matrix: Value, axis: int, makers: Mapping[Value, Step]) -> Value | None:
    """With that axis first, if no scale or zero point varies along the other."""
    root, flipped = _behind(matrix, makers)
    maker, axis = makers.get(root), axis ^ flipped
    if not (maker and isinstance(maker.op, nodes.Dequantize) and len(root.shape) == 2):
        return None
    integers, *terms = maker.inputs
    if not (all(x.constant for x in maker.inputs) and integers.dtype in BYTES):
        return None
    rows, depth = Sizes({}).shape(root.shape[::-1] if axis else root.shape)
    if not rows or depth < _SHORTEST_ROW or any((1, 1, *x.shape)[-1 - axis] != 1 for x in terms):
        return None
    assert integers.constant
    values = integers.constant.load()
    lowest, highest = int(values.min()), int(values.max())
    # The importer holds integers of 4 bits as bytes.
    ranges = (4, -8), (4, 0), (8, -128 if integers.dtype == INT8 else 0)
    zeros = terms[1].constant.load() if terms[1].constant else values
    lowest, highest = min(lowest, zeros.min()), max(highest, zeros.max())
    bits, least = next(
        ((b, x) for b, x in ranges if x <= lowest and highest < x + 2**b), ranges[-1]
    )
    encoding = Encoding((rows, depth), bits, depth, 0, least, is_transposed=axis == 1)
    how = FromIntegers.of(encoding, matrix.dtype, *map(accessor_of, maker.inputs))
    return derive(how, *maker.inputs)
