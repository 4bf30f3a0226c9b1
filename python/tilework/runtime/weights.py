"""Brings a program's constants into memory: packed for a kernel, or else as they are."""

from __future__ import annotations

import ctypes
import functools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

import numpy as np

from tilework import _native
from tilework.backends.interface import DeviceMemory, Primitive
from tilework.backends.packers import packed_once
from tilework.backends.region import Slot
from tilework.errors import concerning
from tilework.graph.dataflow import Constant, Step, Value
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import FLOAT64, Array
from tilework.graph.weights import SMALL_CONSTANT, Lazy, LazyRows, loading, row_ranges, row_reader
from tilework.notices import now_at
from tilework.runtime.unpackers import Unpackers

_WORTH_A_TRIM = 2**24  # Bytes of weights.


class Weights:
    """Afterwards nothing refers to the graph's arrays or accessors."""

    def __init__(
        self,
        primitives: Iterable[Primitive],
        owner: Callable[[Value], Value],
        first_slot: int,
        unpackers: Unpackers,
    ) -> None:
        """`owner` sees through views. It tells `unpackers` how to get each constant back."""
        self.buffers: list[_native.Buffer] = []  # The host's slots, from the first on.
        self.slots: dict[Value, Slot] = {}
        self.sizes: defaultdict[Step, dict[Hashable, int]] = defaultdict(dict)  # Of each object.
        self._first_slot = first_slot
        # One that loads whole is in memory twice for a moment, so the largest go first.
        for primitive in sorted(primitives, key=_largest_constant, reverse=True):
            step = primitive.step
            now_at(f"the weights of {step.label}")
            with concerning(step.label):
                self._pack(primitive, unpackers)
                for value in map(owner, primitive.reads()):
                    if value.constant is not None:
                        self._hold(value, value.constant, unpackers)
                        self.sizes[step][value] = _elements(value) * value.dtype.itemsize
        if sum(sum(sizes.values()) for sizes in self.sizes.values()) >= _WORTH_A_TRIM:
            _trim_heap()

    def _pack(self, primitive: Primitive, unpackers: Unpackers) -> None:
        # Several forms of one constant take one load.
        read = functools.lru_cache(maxsize=1)(lambda constant: constant.load())
        for packer in primitive.packers:
            if (constant := packer.value.constant) is not None:
                packer.load(constant, functools.partial(read, constant))
                constant.release()
                self.sizes[packer.step][packer.packed] = packer.nbytes(packer.packed)
                if packer.has_inverse:
                    data = packer.accessor(packer.packed)
                    unpackers.offer(packer.value, data, packer.step.chosen.precision)

    def _hold(self, value: Value, constant: Constant, unpackers: Unpackers) -> None:
        if value in self.slots:
            return
        key = value.memory, value.shape, value.order, value.dtype
        if isinstance(memory := value.memory, DeviceMemory):
            slot = packed_once(constant, key, lambda: memory.hold(_in_order(value, constant)))
            self.slots[value] = slot
            flat = functools.partial(memory.read, slot, value.dtype, _elements(value))
        else:
            buffer = packed_once(constant, key, lambda: _buffer(value, constant), lambda x: x)
            self.slots[value] = self._first_slot + len(self.buffers)
            self.buffers.append(buffer)
            flat = functools.partial(_flat, buffer, value)
        shape, order = Sizes({}).shape(value.shape[axis] for axis in value.order), value.order

        def load() -> Array:
            return flat().reshape(shape).transpose(np.argsort(order))

        unpackers.offer(value, Lazy(Sizes({}).shape(value.shape), value.dtype, load), FLOAT64)


def _trim_heap() -> None:
    """glibc keeps what loading has freed, wherever something lasting lies above it."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _largest_constant(primitive: Primitive) -> int:
    operands = (x for part in primitive.step.parts for x in part.operands())
    return max((_elements(x) for x in operands if x.constant), default=0)


def _in_order(value: Value, constant: Constant) -> Array:
    return np.ascontiguousarray(constant.load().transpose(value.order))


def _buffer(value: Value, constant: Constant) -> _native.Buffer:
    """A large table passes through memory a range of rows at a time, if it can."""
    data, is_standard = constant.data, value.lies_in(tuple(range(len(value.shape))))
    if not (isinstance(data, LazyRows) and is_standard and _elements(value) > SMALL_CONSTANT):
        return _native.Buffer(_in_order(value, constant))
    with loading(), np.errstate(over="ignore"):
        rows = row_reader(data)
        parts = (np.ascontiguousarray(rows(*span), data.dtype) for span in row_ranges(data.shape))
        return _native.Buffer.joined(_elements(value) * data.dtype.itemsize, parts)


def _flat(buffer: _native.Buffer, value: Value) -> Array:
    return np.frombuffer(bytes(buffer), value.dtype)


def _elements(value: Value) -> int:
    return math.prod(Sizes({}).shape(value.shape))
