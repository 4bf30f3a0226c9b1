"""Where tensors lie during a run. C++ places them for any sizes, from a table that is made once."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import count
from typing import TypeVar, cast

from tilework import _native
from tilework.backends.interface import DeviceMemory, Primitive
from tilework.backends.region import Region, Slot
from tilework.graph.dataflow import Value
from tilework.graph.dims import Dim, Sizes
from tilework.graph.dtypes import DType
from tilework.runtime.chains import Chain
from tilework.runtime.lifetimes import lifetimes

HOST_ARENA = 0

_Key = TypeVar("_Key", bound=Hashable)
_CACHE_LINE = 64
_NO_LIMIT = 2**62


def _numbering(first: Iterable[_Key] = ()) -> dict[_Key, int]:
    """It gives each new key the next number."""
    numbers = count()
    return defaultdict(numbers.__next__, zip(first, numbers, strict=False))


class MemoryTable:
    def __init__(
        self,
        primitives: Sequence[Primitive],
        owners: Mapping[Value, Value],
        slots: Mapping[Value, Slot],
        chains: Sequence[Chain],
    ) -> None:
        """`owners` are those of the views, and `slots` has the values with memory of their own."""

        def owner(value: Value) -> Value:
            return owners.get(value, value)

        results = dict.fromkeys(y for primitive in primitives for y in primitive.step.outputs)
        whole = {**results, **slots}
        located = whole | dict.fromkeys(x for x in owners if owner(x) in whole)
        tensors = {x: i for i, x in enumerate(located)}
        # A chain stands for the number of images in its groups.
        dims: dict[Dim | Chain, int] = _numbering(chains)
        shapes = {x: (chain, *x.shape[1:]) for chain in chains for x in chain.inner}
        self.chains = chains
        self.chain_of = {primitive: chain for chain in chains for primitive in chain.primitives}
        geometries: dict[tuple[tuple[int, ...], ...], int] = _numbering()
        arenas: dict[Hashable, int] = _numbering([None])

        def numbers(keys: Iterable[_Key], known: Mapping[_Key, int]) -> tuple[int, ...]:
            return tuple([known[key] for key in keys])

        rows = [
            (
                *(x, x.storage, x.quantization, slots.get(x), tensors[owner(x)]),
                dims[x.offset if x.strides else 0],
                geometries[
                    numbers(shapes.get(x, x.shape), dims), x.order, numbers(x.strides or (), dims)
                ],
                arenas[x.memory] if x in results and x not in slots else -1,
            )
            for x in tensors
        ]
        steps = [
            (
                arenas[primitive.step.outputs[0].memory],
                *(numbers(x, tensors) for x in (primitive.step.outputs, *lives)),
            )
            for primitive, lives in zip(
                primitives, lifetimes(primitives, owner, slots, self.chain_of), strict=True
            )
        ]
        self._dims = cast("list[Dim]", list(dims)[len(chains) :])
        self.memories = list(arenas)
        self.native = _native.RegionTable(
            len(dims), list(geometries), rows, steps, list(map(_arena_in, arenas)), Region
        )

    def values_under(self, sizes: Sizes, groups: Mapping[Chain, int]) -> tuple[int, ...]:
        return *(groups[chain] for chain in self.chains), *sizes.shape(self._dims)


def _arena_in(memory: Hashable) -> tuple[int, int, Callable[[int], Slot]]:
    """One buffer on the host, and on a device as many as its limit asks for."""
    if isinstance(memory, DeviceMemory):
        return memory.alignment, memory.largest_buffer, memory.arena_slot
    return _CACHE_LINE, _NO_LIMIT, lambda _: HOST_ARENA


class Placement(dict[Value, Region]):
    """Under one set of sizes, as far as its steps have come. Primitives see it as `Locate`."""

    __call__ = dict.__getitem__
    first_image = 0

    def __init__(self, table: MemoryTable, sizes: Sizes, groups: Mapping[Chain, int]) -> None:
        """`groups` has the images that each chain takes at once."""
        self._memories = table.memories
        self._placer = _native.RegionPlacer(table.native, table.values_under(sizes, groups))
        self._placer.locate_given(self)
        self.subplans: Sequence[_native.Plan] = ()

    def next_step(self) -> bool:
        """Whether it makes anything. Raises OverflowError if a result is too large."""
        return self._placer.next_step(self)

    def scratch(self, dtype: DType, shape: tuple[int, ...]) -> Region:
        slot, offset = self._placer.scratch(math.prod(shape) * dtype.itemsize)
        return Region.standard(slot, offset, dtype, shape)

    def buffer_sizes(self) -> dict[Hashable, list[int]]:
        """Those of each memory's arena. The host's comes first."""
        return {x: self._placer.buffer_sizes(i) for i, x in enumerate(self._memories)}
