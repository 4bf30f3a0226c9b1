"""How a primitive wants its weights, and the one cache of what has been packed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from functools import partial
from typing import Generic, TypeVar, cast

from tilework import _native
from tilework.backends.region import Region
from tilework.graph.dataflow import Constant, Step, Value
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import Array
from tilework.graph.weights import Lazy

_Packed = TypeVar("_Packed", bound=Hashable)


class PackedOperand(ABC, Generic[_Packed]):
    """One of a step's inputs, in a kernel's own format. A constant is packed once, by `load`, and
    anything else in each run."""

    has_inverse = True
    packed: _Packed | None = None

    def __init__(self, step: Step, port: int) -> None:
        self.step, self.port = step, port

    @property
    def value(self) -> Value:
        return self.step.inputs[self.port]

    @property
    def dense(self) -> Region:
        """A constant as it is loaded."""
        return Region.standard(0, 0, self.value.dtype, Sizes({}).shape(self.value.shape))

    @abstractmethod
    def load(self, constant: Constant, read: Callable[[], Array]) -> None: ...

    def adopt(self, buffer: _native.Buffer) -> _Packed:
        """From the bytes that an earlier process packed. Only the host's forms are stored."""
        raise NotImplementedError

    @abstractmethod
    def accessor(self, packed: _Packed) -> Lazy:
        """For the weights, as exactly as they are held."""

    @abstractmethod
    def nbytes(self, packed: _Packed) -> int: ...


class Packer(PackedOperand[_Packed]):
    """It takes a whole array, and gives one back."""

    def load(self, constant: Constant, read: Callable[[], Array]) -> None:
        self.packed = packed_once(constant, self.key(), lambda: self.pack(read()), self.adopt)

    def accessor(self, packed: _Packed) -> Lazy:
        return Lazy(self.dense.shape, self.dense.dtype, partial(self.unpack, packed))

    @abstractmethod
    def key(self) -> Hashable:
        """All that decides the packed form, besides the weights."""

    @abstractmethod
    def pack(self, weights: Array) -> _Packed: ...

    @abstractmethod
    def unpack(self, packed: _Packed) -> Array: ...


def packed_once(
    weights: Constant,
    key: Hashable,
    pack: Callable[[], _Packed],
    adopt: Callable[[_native.Buffer], _Packed] | None = None,
) -> _Packed:
    """All who ask with the same key share the result."""
    if key not in weights.packed:
        stored = next(iter(weights.stored[len(weights.packed) :]), None)
        weights.packed[key] = (
            adopt(stored) if adopt and isinstance(stored, _native.Buffer) else pack()
        )
    return cast(_Packed, weights.packed[key])


def host_bytes(packed: object) -> _native.Buffer | None:
    """What the cache stores of a packed form."""
    buffer = packed.buffer if isinstance(packed, _native.Weights) else packed
    return buffer if isinstance(buffer, _native.Buffer) else None
