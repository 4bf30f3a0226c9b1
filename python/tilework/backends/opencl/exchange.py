"""Tensors that pass between a model and other libraries on an NVIDIA GPU, by DLPack."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from tilework import _native
from tilework.backends.interface import Exchange
from tilework.backends.region import Region
from tilework.errors import InputError
from tilework.graph.dtypes import ALL_TYPES, BFLOAT16, Array, DType

_CUDA = 2  # DLPack's type of device.
_DEFAULT_STREAM = 1  # As DLPack names it.
_CODES = {"i": 0, "u": 1, "f": 2, "b": 6}
DLPACK_TYPES = {x: (_CODES[x.kind], 8 * x.itemsize, 1) for x in ALL_TYPES} | {BFLOAT16: (4, 16, 1)}
_NUMPY_TYPES = {described: dtype for dtype, described in DLPACK_TYPES.items()}


@dataclass(frozen=True, eq=False)
class CudaTensor:
    """A run's result. `from_dlpack` of any library shares it, and `np.asarray` downloads it."""

    shape: tuple[int, ...]
    dtype: DType
    address: int = field(repr=False)
    strides: tuple[int, ...] = field(repr=False)  # In elements.
    _memory: Any = field(repr=False)  # Our own slot, or the capsule of another library's tensor.
    _context: _native.CudaContext = field(repr=False)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CUDA, self._context.device

    def __dlpack__(
        self, *, dl_device: tuple[int, int] | None = None, copy: bool | None = None, **_: object
    ) -> object:
        """It is complete, so no stream has to wait for it."""
        device = self.__dlpack_device__()
        if copy or dl_device not in (None, device):
            raise BufferError("the tensor can only be shared where it lies; `np.asarray` copies it")
        described = DLPACK_TYPES[self.dtype]
        return _native.make_capsule(self._memory, device, described, self.shape, self.strides)

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("the tensor lies on a GPU, so an array of it is a copy")
        size = self.dtype.itemsize
        flat = np.empty(Region(0, 0, self.dtype, self.shape, self.strides).span, self.dtype)
        if not flat.size:
            return flat.reshape(self.shape)
        below = -sum(min((n - 1) * s, 0) for n, s in zip(self.shape, self.strides, strict=True))
        self._context.copy(flat.ctypes.data, self.address - below * size, flat.nbytes)
        bits = flat[below:].view(f"u{size}")
        return as_strided(bits, self.shape, [s * size for s in self.strides]).view(self.dtype)


class CudaExchange(Exchange):
    def __init__(self, context: _native.CudaContext) -> None:
        self._context, self._pool = context, _native.CudaPool(context)

    def borrow(self, value: Any) -> CudaTensor:
        kind, ordinal = map(int, value.__dlpack_device__())
        if (kind, ordinal) != (_CUDA, own := self._context.device):
            where = f"cuda:{ordinal}" if kind == _CUDA else f"DLPack's device type {kind}"
            raise InputError(f"expected a tensor on the host or on cuda:{own}, got one on {where}")
        try:
            if hasattr(value, "resolve_neg"):  # PyTorch would leave a lazy negation out.
                value = value.resolve_neg()
            capsule = value.__dlpack__(stream=_DEFAULT_STREAM)
            address, described, shape, strides = _native.read_capsule(capsule)
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(f"cannot take the tensor by DLPack: {error}") from error
        dtype = numpy_type(described)
        self._context.finish()  # Its library has made the default stream wait for it.
        steps = _dense(tuple(shape)) if strides is None else tuple(strides)
        return CudaTensor(tuple(shape), dtype, address, steps, capsule, self._context)

    def empty(self, dtype: DType, shape: tuple[int, ...]) -> CudaTensor:
        slot = self._pool.allocate(max(math.prod(shape) * dtype.itemsize, 1))
        return CudaTensor(shape, dtype, slot.address, _dense(shape), slot, self._context)

    def uploaded(self, array: Array) -> CudaTensor:
        tensor, dense = self.empty(array.dtype, array.shape), np.ascontiguousarray(array)
        self._context.copy(tensor.address, dense.ctypes.data, dense.nbytes)
        return tensor


def numpy_type(described: tuple[int, int, int]) -> DType:
    if described not in _NUMPY_TYPES:
        code, bits, _ = described
        raise InputError(
            f"expected a tensor of real numbers, got DLPack's type {code} of {bits} bits"
        )
    return _NUMPY_TYPES[described]


def _dense(shape: tuple[int, ...]) -> tuple[int, ...]:
    """As libraries have them: an axis of one element is no exception."""
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
