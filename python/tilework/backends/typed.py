"""What the operators on any type of element share, on any back end."""

from __future__ import annotations

from tilework.backends.interface import Locate
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Step
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import FLOAT64, DType, is_float


def computing_type(step: Step) -> DType:
    """Of a `Map`: that of its operands, unless an integer is raised to a float."""
    last, first = step.inputs[-1].dtype, step.inputs[0].dtype
    if step.op.kind == "power":
        return FLOAT64 if is_float(last) and not is_float(first) else first
    return last


def spread_indices(how: nodes.Indexing, indices: Region, items: tuple[int, ...]) -> Region:
    """With the axes of the items, and then one for the indexed axes."""
    strides = [indices.strides[axis] if axis >= 0 else 0 for axis in how.index_axes]
    return indices.with_axes(
        (*items, len(how.indexed)), (*strides, indices.strides[-1] if how.tuples else 0)
    )


def with_axis_last(axis: int, step: Step, locate: Locate) -> list[Region]:
    """The step's input and results."""
    perm = [*(other for other in range(len(step.inputs[0].shape)) if other != axis), axis]
    return [locate(value).transposed(perm) for value in (step.inputs[0], *step.outputs)]


def scanned_regions(op: nodes.Accumulate, step: Step, locate: Locate) -> list[Region]:
    """The input and output, such that the scan runs forwards along their last axis."""
    regions = with_axis_last(op.axis, step, locate)
    if op.reverse:
        return [x.sliced(-1, x.shape[-1] - 1, x.shape[-1], -1) for x in regions]
    return regions


def range_terms(op: nodes.Range, sizes: Sizes) -> tuple[int, int]:
    """The start and the step, which wrap as int64 arithmetic would have."""
    start, step = ((sizes[term] + 2**63) % 2**64 - 2**63 for term in (op.start, op.step))
    return start, step
