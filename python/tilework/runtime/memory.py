"""Places intermediate tensors in an arena for each memory, by how long each one lives."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from tilework import _native
from tilework.backends.interface import DeviceMemory
from tilework.backends.region import Region, Slot, dense_strides
from tilework.graph.dataflow import Value
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import DType

HOST_ARENA = 0
_CACHE_LINE = 64
_MOST_TRIED = 64  # Free blocks, which keeps planning linear in the steps.


class FreeList:
    """Of one buffer. It prefers the memory freed last, which is the likeliest to be in cache."""

    def __init__(self, slot: Slot, limit: float) -> None:
        self.slot, self._limit = slot, limit
        self.size = 0
        # Each free block by where it starts, from the oldest, and by where it stops.
        self._starting: dict[int, range] = {}
        self._stopping: dict[int, range] = {}

    def take(self, size: int) -> range | None:
        """None if the buffer would pass its limit. Only a first block may."""
        newest = islice(reversed(self._starting.values()), _MOST_TRIED)
        block = next((free for free in newest if len(free) >= size), None)
        block = block or self._stopping.get(self.size) or range(self.size, self.size)
        if self.size and block.start + size > max(self._limit, self.size):
            return None
        self._remove(block)
        self.give_back(block[size:])
        self.size = max(self.size, block.start + size)
        return range(block.start, block.start + size)

    def give_back(self, block: range) -> None:
        if block:
            before = self._remove(self._stopping.get(block.start)) or block
            after = self._remove(self._starting.get(block.stop)) or block
            joined = range(before.start, after.stop)
            self._starting[joined.start] = self._stopping[joined.stop] = joined

    def _remove(self, block: range | None) -> range | None:
        if block:
            del self._starting[block.start], self._stopping[block.stop]
        return block


class Block(NamedTuple):
    buffer: FreeList
    extent: range

    def free(self) -> None:
        self.buffer.give_back(self.extent)


class Arena:
    """One buffer on the host, and on a device as many as its limit asks for."""

    def __init__(self, memory: Hashable) -> None:
        self._device = memory if isinstance(memory, DeviceMemory) else None
        self._alignment = self._device.alignment if self._device else _CACHE_LINE
        self.buffers = [] if self._device else [FreeList(HOST_ARENA, math.inf)]

    def take(self, size: int) -> Block:
        for buffer in self.buffers:
            if (extent := buffer.take(size + -size % self._alignment)) is not None:
                return Block(buffer, extent)
        assert self._device
        slot = self._device.arena_slot(len(self.buffers))
        self.buffers.append(FreeList(slot, self._device.largest_buffer))
        return self.take(size)


class Placement:
    """Where each tensor lies under one set of sizes. Primitives see it as `Locate`."""

    def __init__(
        self, slots: Mapping[Value, Slot], owner: Callable[[Value], Value], sizes: Sizes
    ) -> None:
        """`slots` has the values with memory of their own, and `owner` sees through views."""
        self._slots, self._owner, self._sizes = slots, owner, sizes
        self._arenas: dict[Hashable, Arena] = {None: Arena(None)}
        self._blocks: dict[Value, Block] = {}
        self._regions: dict[Value, Region] = {}
        self._geometries: dict[Hashable, tuple[tuple[int, ...], tuple[int, ...]]] = {}
        self._step_memory: Hashable = None
        self._scratches: list[Block] = []
        self.subplans: Sequence[_native.Plan] = ()

    def __call__(self, value: Value) -> Region:
        if value not in self._regions:
            owner = self._owner(value)
            if block := self._blocks.get(owner):
                slot, offset = block.buffer.slot, block.extent.start
            else:
                slot, offset = self._slots[owner], 0
            if value.strides:
                offset += self._sizes[value.offset] * value.storage.itemsize
            self._regions[value] = Region(
                slot, offset, value.storage, *self.geometry(value), value.quantization
            )
        return self._regions[value]

    def geometry(self, value: Value) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The shape and strides, which are known before the value has its place."""
        key = value.shape, value.order, value.strides
        if (found := self._geometries.get(key)) is None:
            shape = self._sizes.shape(value.shape)
            strides = dense_strides(shape, value.order)
            if value.strides:
                pairs = zip(shape, self._sizes.shape(value.strides), strict=True)
                strides = tuple(0 if size == 1 else stride for size, stride in pairs)
            found = self._geometries[key] = shape, strides
        return found

    def scratch(self, dtype: DType, shape: tuple[int, ...]) -> Region:
        block = self._arenas[self._step_memory].take(math.prod(shape) * dtype.itemsize)
        self._scratches.append(block)
        return Region.standard(block.buffer.slot, block.extent.start, dtype, shape)

    def begin_step(self, results: Sequence[Value], overwritten: Value | None) -> None:
        """The first result takes the place of what it overwrites."""
        memory = self._step_memory = results[0].memory
        if memory not in self._arenas:
            self._arenas[memory] = Arena(memory)
        if overwritten:
            self._blocks[results[0]] = self._blocks[overwritten]
        for result in results:
            if result not in self._slots and result not in self._blocks:
                size = math.prod(self.geometry(result)[0]) * result.storage.itemsize
                self._blocks[result] = self._arenas[memory].take(size)

    def end_step(self, dying: list[Value]) -> None:
        while self._scratches:
            self._scratches.pop().free()
        for value in dying:
            self._blocks[value].free()

    @property
    def host_bytes(self) -> int:
        return self._arenas[None].buffers[0].size

    def boundaries(self) -> tuple[list[_native.Operator], list[_native.Operator]]:
        """What the devices need before a run's steps, such as room in their arenas, and after."""
        opening: list[_native.Operator] = []
        closing: list[_native.Operator] = []
        for memory, arena in self._arenas.items():
            if isinstance(memory, DeviceMemory):
                sizes = [buffer.size for buffer in arena.buffers]
                opening += [memory.arena.reservation(sizes), *memory.opening()]
                closing += memory.closing()
        return opening, closing
