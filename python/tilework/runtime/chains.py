"""Runs of steps that take a batch a few images at a time, so that their tensors stay in cache."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from tilework import _native
from tilework.backends.interface import Locate, Primitive
from tilework.backends.region import Region
from tilework.graph.dataflow import Value
from tilework.graph.dims import Dim, Sizes
from tilework.graph.dtypes import DType

_IMAGE_RANK = 4


@dataclass(eq=False)
class Chain:
    primitives: Sequence[Primitive]
    batch: Dim
    inner: frozenset[Value]  # No other step touches these, so they hold one group of images.
    largest: Value
    cache_bytes: int

    def images_at_once(self, sizes: Sizes) -> int:
        """In groups of equal size."""
        if (batch := sizes[self.batch]) == 1:
            return 1
        fitting = max(self.cache_bytes // max(_image_bytes(self.largest, sizes), 1), 1)
        return math.ceil(batch / max(math.ceil(batch / fitting), 1))

    def groups(self, locate: Locate, sizes: Sizes) -> list[Locate]:
        """What a step sees of each."""
        batch, size = sizes[self.batch], self.images_at_once(sizes)
        if size == batch:
            return [locate]
        return [_Group(self, locate, i, min(size, batch - i)) for i in range(0, batch, size)]


@dataclass
class _Group:
    chain: Chain
    whole: Locate
    first: int
    count: int
    subplans: Sequence[_native.Plan] = ()

    def __call__(self, value: Value, /) -> Region:
        if not _has_images(value, self.chain.batch):
            return self.whole(value)
        return self.whole(value).sliced(
            0, 0 if value in self.chain.inner else self.first, self.count
        )

    def scratch(self, dtype: DType, shape: tuple[int, ...], /) -> Region:
        return self.whole.scratch(dtype, shape)


def find_chains(
    primitives: Sequence[Primitive],
    owners: Mapping[Value, Value],
    lasting: Container[Value],
    nominal: Sizes,
    weight_bytes: Callable[[Primitive], int],
) -> Iterator[Chain]:
    sharing: defaultdict[Value, list[Value]] = defaultdict(list)
    for x, owner in owners.items():
        sharing[owner].append(x)
    users: defaultdict[Value, set[Primitive]] = defaultdict(set)
    for primitive in primitives:
        for x in primitive.touches():
            users[owners.get(x, x)].add(primitive)

    def batch_of(primitive: Primitive) -> Dim:
        """1 unless it gains: each group reads the weights again."""
        y = primitive.step.outputs[0]
        if not primitive.cache_for_images() or len(y.shape) < _IMAGE_RANK or y.shape[0] == 1:
            return 1
        batch, whole = y.shape[0], owners.get(y, y)
        images = [x for x in primitive.touches() if _has_images(x, batch)]
        others = [x for x in primitive.touches() if not _has_images(x, batch)]
        are_apart = (
            all(len(x.shape) == len(y.shape) for x in images)
            and all(len(x.shape) < len(y.shape) or x.shape[0] == 1 for x in others)
            and all(_has_images(x, batch) and x.order[0] == 0 for x in (whole, *sharing[whole]))
        )
        gains = sum(_image_bytes(x, nominal) for x in images) > weight_bytes(primitive)
        return batch if are_apart and gains else 1

    for batch, members in groupby(primitives, batch_of):
        if batch != 1 and len(run := list(members)) > 1:
            made, steps = [owners.get(p.step.output, p.step.output) for p in run], set(run)
            own = (x for x in made if x not in lasting and users[x] <= steps)
            inner = frozenset(x for whole in own for x in (whole, *sharing[whole]))
            largest = max(made, key=lambda x: _image_bytes(x, nominal))
            yield Chain(run, batch, inner, largest, run[0].cache_for_images())


def _has_images(x: Value, batch: Dim) -> bool:
    return len(x.shape) >= _IMAGE_RANK and x.shape[0] == batch


def _image_bytes(x: Value, sizes: Sizes) -> int:
    return math.prod(sizes.shape(x.shape[1:])) * x.storage.itemsize
