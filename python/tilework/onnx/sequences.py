"""ONNX's sequences. They exist only at import: a graph holds their items as ordinary tensors."""

from __future__ import annotations

import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from tilework.errors import UnsupportedError
from tilework.graph import nodes
from tilework.graph.builder import Graph, core_of
from tilework.graph.dims import Dim, greatest
from tilework.graph.dtypes import INT64, DType
from tilework.graph.tensor import Tensor
from tilework.onnx.known import Known, OnnxValue


@dataclass(frozen=True, eq=False)
class Listed:
    """A sequence whose length is known."""

    items: tuple[Tensor, ...]
    dtype: DType

    @property
    def length(self) -> Dim:
        return len(self.items)


@dataclass(frozen=True, eq=False)
class Stacked:
    """A sequence of any length, with a row for each item. Along the items' `ragged` axes they may
    differ, and are padded. Then `shapes` has a row for each, too."""

    rows: Tensor
    shapes: Tensor | None = None
    ragged: frozenset[int] = frozenset()

    @property
    def length(self) -> Dim:
        return self.rows.shape[0]

    @property
    def dtype(self) -> DType:
        return self.rows.dtype


TensorSequence: TypeAlias = Listed | Stacked
AnyValue: TypeAlias = OnnxValue | TensorSequence


def size_vector(graph: Graph, sizes: Sequence[Dim]) -> Tensor:
    return Known.of(np.array(sizes, object), INT64).add_to(graph)


def shapes_of(graph: Graph, sequence: Stacked) -> Tensor:
    if sequence.shapes is not None:
        return sequence.shapes
    length, *item = sequence.rows.shape
    return graph.expand(size_vector(graph, item), (length, len(item)))


def without_items(graph: Graph, shape: Sequence[Dim], dtype: DType) -> Stacked:
    return Stacked(graph.expand(graph.constant(0, dtype=dtype), (0, *shape)))


def stacked(graph: Graph, sequence: TensorSequence) -> Stacked:
    if isinstance(sequence, Stacked):
        return sequence
    if not sequence.items:
        raise UnsupportedError("the sequence is empty, so its items have no rank")
    return joined(graph, [Stacked(graph.reshape(x, (1, *x.shape))) for x in sequence.items])


def joined(graph: Graph, sequences: Sequence[TensorSequence]) -> Stacked:
    """One after the other."""
    filled = [sequence for sequence in sequences if sequence.length != 0] or sequences[-1:]
    parts = [stacked(graph, sequence) for sequence in filled]
    if len(parts) == 1:
        return parts[0]
    if len({part.rows.ndim for part in parts}) > 1:
        raise UnsupportedError("the items of a sequence of dynamic length must have one rank")
    sizes = list(zip(*(part.rows.shape[1:] for part in parts), strict=True))
    ragged = {axis for axis, along in enumerate(sizes) if len(set(along)) > 1}
    widest = [functools.reduce(greatest, dict.fromkeys(along)) for along in sizes]
    rows = graph.concat([_padded(graph, part.rows, widest, ragged) for part in parts])
    ragged.update(*(part.ragged for part in parts))
    if not ragged:
        return Stacked(rows)
    return Stacked(rows, graph.concat([shapes_of(graph, p) for p in parts]), frozenset(ragged))


def _padded(graph: Graph, rows: Tensor, widest: Sequence[Dim], axes: Collection[int]) -> Tensor:
    if not axes:
        return rows
    missing = (wide - size for wide, size in zip(widest, rows.shape[1:], strict=True))
    return core_of(graph).add_op(nodes.Pad(((0, 0), *((0, n) for n in missing))), [rows, 0])
