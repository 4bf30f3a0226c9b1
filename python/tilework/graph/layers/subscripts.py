"""NumPy's basic indexing."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tilework.errors import ModelError, shown
from tilework.graph import nodes
from tilework.graph.core import Core
from tilework.graph.dims import Dim, Expression, choose, greatest
from tilework.graph.hints import NodeOptions
from tilework.graph.layers.calls import layer
from tilework.graph.layers.movement import reshape, span_of
from tilework.graph.layers.operands import as_bound
from tilework.graph.tensor import Tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack


@layer(composite=True, keeps_range=True)
def index(core: Core, x: Tensor, key: object, **options: Unpack[NodeOptions]) -> Tensor:
    """`x[key]`, with integers, slices, None and an ellipsis."""
    spans: list[nodes.Span] = []
    picked: list[int] = []
    shape: list[Dim] = []
    for entry in _spelled_out(key, x.ndim):
        if entry is None:
            shape.append(1)
        elif isinstance(entry, slice):
            spans.append(_stretch(core, x.shape[len(spans)], entry))
            shape.append(spans[-1].length)
        else:
            position, size = core.dim(entry), x.shape[len(spans)]
            picked.append(len(spans))
            spans.append(nodes.Span(choose(position, position + size, position), 1))
    if picked or spans != [nodes.Span(0, size) for size in x.shape]:
        x = core.add_op(nodes.Slice(tuple(spans), tuple(picked)), [x])
        return x if x.shape == tuple(shape) else reshape(core, x, shape)
    return reshape(core, x, shape)


def _spelled_out(key: object, rank: int) -> list[object]:
    """With an entry for each axis, and no ellipsis."""
    entries = list(key) if isinstance(key, tuple) else [key]
    for entry in entries:
        is_position = isinstance(entry, (int, np.integer, Expression)) and type(entry) is not bool
        if not (is_position or isinstance(entry, slice) or entry is None or entry is ...):
            raise ModelError(
                f"expected integers, slices, None or ... as indices, got {shown(entry)}; "
                "`gather` takes arrays of positions"
            )
    gaps = [place for place, entry in enumerate(entries) if entry is ...]
    given = sum(entry is not None for entry in entries) - len(gaps)
    if len(gaps) > 1:
        raise ModelError("expected at most one ... among the indices")
    if given > rank:
        raise ModelError(f"expected at most {rank} indices, got {given}")
    [gap] = gaps or [len(entries)]
    return [*entries[:gap], *[slice(None)] * (rank - given), *entries[gap + 1 :]]


def _stretch(core: Core, size: Dim, entry: slice) -> nodes.Span:
    start, stop = (x if x is None else as_bound(core, x) for x in (entry.start, entry.stop))
    span = span_of(core, size, start, stop, 1 if entry.step is None else entry.step)
    if start is None or entry.step is None or entry.step > 0:
        return span
    # Backwards from before the first element, ONNX takes that element and NumPy none.
    return span._replace(length=greatest(choose(start + size, 0, span.length, [size]), 0))
