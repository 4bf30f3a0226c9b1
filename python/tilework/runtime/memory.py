"""Places intermediate tensors in an arena for each memory, by how long each one lives."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping
from itertools import islice

from tilework.backends.interface import DeviceMemory
from tilework.backends.region import Region, Slot, dense_strides
from tilework.graph.dataflow import Value
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import DType

HOST_ARENA = 0
_CACHE_LINE = 64
_MOST_TRIED = 64  # Free blocks, which keeps planning linear in the steps.


class Arena:
    """A free list. It prefers the memory freed last, which is the likeliest to be in cache."""

    def __init__(self, alignment: int = _CACHE_LINE) -> None:
        self._alignment = alignment
        self.size = 0
        # Each free block by where it starts, from the oldest, and by where it stops.
        self._starting: dict[int, range] = {}
        self._stopping: dict[int, range] = {}

    def take(self, size: int) -> range:
        size = -(-size // self._alignment) * self._alignment
        newest = islice(reversed(self._starting.values()), _MOST_TRIED)
        block = next((free for free in newest if len(free) >= size), None)
        block = self._remove(block or self._stopping.get(self.size)) or range(self.size, self.size)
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


class Placement:
    """Where each tensor lies under one set of sizes. Functions see it as `Locate`."""

    def __init__(
        self, slots: Mapping[Value, Slot], owner: Callable[[Value], Value], sizes: Sizes
    ) -> None:
        """`slots` has the values with memory of their own, and `owner` sees through views."""
        self._slots, self._owner, self._sizes = slots, owner, sizes
        self._arenas: dict[Hashable, Arena] = {None: Arena()}
        self._blocks: dict[Value, range] = {}
        self._regions: dict[Value, Region] = {}
        self._geometries: dict[Hashable, tuple[tuple[int, ...], tuple[int, ...]]] = {}
        self._step_memory: Hashable = None
        self._scratches: list[range] = []

    def __call__(self, value: Value) -> Region:
        if value not in self._regions:
            owner = self._owner(value)
            slot = self._slots[owner] if owner in self._slots else _arena_slot(owner.memory)
            offset = self._blocks[owner].start if owner in self._blocks else 0
            self._regions[value] = Region(
                slot, offset, value.storage, *self.geometry(value), value.quantization
            )
        return self._regions[value]

    def geometry(self, value: Value) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The shape and strides, which are known before the value has its place."""
        key = value.shape, value.order
        if (found := self._geometries.get(key)) is None:
            shape = self._sizes.shape(value.shape)
            found = self._geometries[key] = shape, dense_strides(shape, value.order)
        return found

    def scratch(self, dtype: DType, shape: tuple[int, ...]) -> Region:
        block = self._arenas[self._step_memory].take(math.prod(shape) * dtype.itemsize)
        self._scratches.append(block)
        return Region.standard(_arena_slot(self._step_memory), block.start, dtype, shape)

    def begin_step(self, output: Value, overwritten: Value | None) -> None:
        memory = self._step_memory = output.memory
        if isinstance(memory, DeviceMemory):
            self._arenas.setdefault(memory, Arena(memory.alignment))
        if overwritten:
            self._blocks[output] = self._blocks[overwritten]
        elif output not in self._slots:
            size = math.prod(self.geometry(output)[0]) * output.storage.itemsize
            self._blocks[output] = self._arenas[memory].take(size)

    def end_step(self, dying: list[Value]) -> None:
        while self._scratches:
            self._arenas[self._step_memory].give_back(self._scratches.pop())
        for value in dying:
            self._arenas[value.memory].give_back(self._blocks[value])

    def reserve(self) -> int:
        """Grows the devices' arenas to fit, and gives the size of the host's."""
        for memory, arena in self._arenas.items():
            if isinstance(memory, DeviceMemory):
                memory.reserve(arena.size)
        return self._arenas[None].size


def _arena_slot(memory: Hashable) -> Slot:
    return memory.arena if isinstance(memory, DeviceMemory) else HOST_ARENA
