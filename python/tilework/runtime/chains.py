"""Runs of steps that take a batch a few images at a time.

On the CPU, their tensors then stay in cache. On a device, the next images arrive meanwhile.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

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
    measured: Value
    group_bytes: int  # Of that value.
    most_groups: float = math.inf

    def images_at_once(self, sizes: Sizes) -> int:
        """In groups of equal size."""
        if (batch := sizes[self.batch]) <= 1:
            return batch
        fitting = max(self.group_bytes // max(_image_bytes(self.measured, sizes), 1), 1)
        return math.ceil(batch / min(math.ceil(batch / fitting), self.most_groups))

    def groups(self, locate: Locate, sizes: Sizes, size: int) -> list[Locate]:
        """What a step sees of each."""
        if size == (batch := sizes[self.batch]):
            return [locate]
        return [_Group(self, locate, i, min(size, batch - i)) for i in range(0, batch, size)]


@dataclass
class _Group:
    chain: Chain
    whole: Locate
    first_image: int
    count: int
    subplans: Sequence[_native.Plan] = ()

    def __call__(self, value: Value, /) -> Region:
        if not _has_images(value, self.chain.batch):
            return self.whole(value)
        first = 0 if value in self.chain.inner else self.first_image
        return self.whole(value).sliced(0, first, self.count)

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
        """1 unless the first axis of its tensors can be cut."""
        y = primitive.step.outputs[0]
        if len(y.shape) < _IMAGE_RANK or y.shape[0] == 1:
            return 1
        batch, whole = y.shape[0], owners.get(y, y)
        images = [x for x in primitive.touches() if _has_images(x, batch)]
        others = [x for x in primitive.touches() if not _has_images(x, batch)]
        are_apart = (
            all(len(x.shape) == len(y.shape) for x in images)
            and all(len(x.shape) < len(y.shape) or x.shape[0] == 1 for x in others)
            and all(_has_images(x, batch) and x.order[0] == 0 for x in (whole, *sharing[whole]))
        )
        return batch if are_apart else 1

    def traffic(primitive: Primitive) -> int:
        """For each image."""
        batch = primitive.step.outputs[0].shape[0]
        return sum(_image_bytes(x, nominal) for x in primitive.touches() if _has_images(x, batch))

    def batch_if_it_gains(primitive: Primitive) -> Dim:
        """Each group reads the weights again."""
        if primitive.keeps_images_apart() and (batch := batch_of(primitive)) != 1:
            return batch if traffic(primitive) > weight_bytes(primitive) else 1
        return 1

    def made(run: Sequence[Primitive]) -> list[Value]:
        return [owners.get(p.step.output, p.step.output) for p in run]

    def inner(run: Sequence[Primitive]) -> frozenset[Value]:
        steps = set(run)
        own = (x for x in made(run) if x not in lasting and users[x] <= steps)
        return frozenset(x for whole in own for x in (whole, *sharing[whole]))

    def hiding(upload: int, traffic_left: int) -> Iterator[Primitive]:
        """The steps after it, until they take as long as it does."""
        batch, memory = batch_of(primitives[upload]), primitives[upload].step.output.memory
        for primitive in islice(primitives, upload + 1, None):
            is_there = primitive.step.outputs[0].memory is memory
            if traffic_left <= 0 or not is_there or batch_if_it_gains(primitive) != batch:
                return
            traffic_left -= traffic(primitive)
            yield primitive

    def batch_in_cache(primitive: Primitive) -> Dim:
        return batch_if_it_gains(primitive) if primitive.cache_for_images() else 1

    for batch, members in groupby(primitives, batch_in_cache):
        if batch != 1 and len(run := list(members)) > 1:
            largest = max(made(run), key=lambda x: _image_bytes(x, nominal))
            yield Chain(run, batch, inner(run), largest, run[0].cache_for_images())

    for position, upload in enumerate(primitives):
        if (overlap := upload.overlap()) and (batch := batch_of(upload)) != 1:
            [images] = upload.step.inputs
            hidden_bytes = overlap.bandwidth_ratio * _image_bytes(images, nominal)
            if run := list(hiding(position, hidden_bytes)):
                # What it uploads is not inner: a group must not wait for the last one's readers.
                cut = overlap.group_bytes, overlap.most_groups
                yield Chain([upload, *run], batch, inner(run), images, *cut)


def _has_images(x: Value, batch: Dim) -> bool:
    return len(x.shape) >= _IMAGE_RANK and x.shape[0] == batch


def _image_bytes(x: Value, sizes: Sizes) -> int:
    return math.prod(sizes.shape(x.shape[1:])) * x.storage.itemsize
