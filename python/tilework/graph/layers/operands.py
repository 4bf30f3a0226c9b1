"""How layers and converters bring their operands into shape and type."""

from __future__ import annotations

import numpy as np

from tilework.errors import ModelError, UnsupportedError
from tilework.graph import arguments, nodes
from tilework.graph.core import Core
from tilework.graph.dims import Dim, product
from tilework.graph.dtypes import FLOAT64, INT64, DType
from tilework.graph.tensor import Operand, Tensor

UNBOUNDED = arguments.LARGEST_SIZE + 1  # No axis is that long, so such a bound is an open end.
MOST_SIZES = 1024


def given(first: Operand, second: Operand, optional: Operand | None) -> list[Operand]:
    return [first, second] if optional is None else [first, second, optional]


def as_type(core: Core, x: Operand, dtype: DType) -> Tensor:
    """With a cast only if it needs one."""
    x = core.operand(x, dtype)
    return x if x.dtype == dtype else core.add_op(nodes.Cast(dtype), [x])


def as_indices(core: Core, x: Operand) -> Tensor:
    x = core.operand(x, INT64)
    if x.dtype.kind not in "iu":
        raise ModelError(f"expected integers for the indices, got {x.dtype}")
    return as_type(core, x, INT64)


def as_bound(core: Core, bound: object) -> Dim:
    if isinstance(bound, (int, np.integer)) and abs(int(bound)) >= UNBOUNDED:
        return UNBOUNDED if bound > 0 else -UNBOUNDED
    return core.dim(bound)


def channels_first(core: Core, x: Operand) -> Tensor:
    x = core.operand(x)
    if x.ndim < 3:
        raise ModelError(f"expected an input (batch, channels, ...), got shape {x.shape}")
    return x


def along(core: Core, vector: Tensor, axis: int, rank: int) -> Tensor:
    """Shaped so that it broadcasts along that axis."""
    return core.add_op(nodes.Reshape((*vector.shape, *[1] * (rank - 1 - axis))), [vector])


def arange(core: Core, length: Dim, start: Dim = 0, step: Dim = 1) -> Tensor:
    return core.add_op(nodes.Range(start, step, length), [])


def read_sizes(core: Core, x: Tensor, stem: str, signed: bool = False) -> list[Dim]:
    """A named size for each element of integers, or for the bits of each float64."""
    count = product(x.shape)
    if not isinstance(count, int) or count > MOST_SIZES:
        raise UnsupportedError(f"expected a fixed and small number of sizes, got shape {x.shape}")
    sizes: list[Dim] = [core.new_size(stem, signed) for _ in range(count)]
    core.add_node(nodes.ReadSizes(tuple(sizes)), [x if x.dtype == FLOAT64 else as_indices(core, x)])
    return sizes
