"""`ops.gemm` on another library's CUDA tensors. See `bindings/cuda_tensors.cpp`."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tilework import _native
from tilework.backends.forking import refuse_after_fork
from tilework.backends.opencl.device import cuda_device, open_device
from tilework.backends.opencl.exchange import DLPACK_TYPES, numpy_type
from tilework.backends.opencl.gemm_request import Request, View, device_index, record_gemm
from tilework.backends.opencl.stream import Recording, Stream
from tilework.backends.region import Region
from tilework.errors import InputError
from tilework.graph.dtypes import Array, DType
from tilework.graph.weights import Lazy


class TensorGemm:
    """One request. The result is a tensor of the operands' library, and is only enqueued."""

    def __init__(self, weights: Lazy | None, request: Request, target: str | None) -> None:
        plan = functools.partial(_launches, weights, request, device_index(target))
        self._launches = functools.lru_cache(maxsize=128)(plan)

    def __call__(self, tensors: tuple[Any, ...], numbers: Array) -> Any:
        """It takes a, b, c and out. Each is on the GPU, or None."""
        refuse_after_fork("OpenCL")
        return self._launches(*_native.survey_tensors(tensors)).enqueue(tensors, numbers)


def downloaded(tensor: Any) -> Array:
    ordinal, *_ = _native.survey_tensors((tensor,))
    exchange = _guest_stream(ordinal).exchange
    assert exchange is not None
    return np.asarray(exchange.borrow(tensor.detach() if hasattr(tensor, "detach") else tensor))


def _launches(
    weights: Lazy | None,
    request: Request,
    index: int | None,
    ordinal: int,
    surveyed: Sequence[Any],
    out_aliases: bool,
) -> _native.TensorLaunches:
    stream, scratch_slot, scratch_bytes = _guest_stream(ordinal), _native.Slot(), 0
    if index is not None and open_device(index) is not stream.device:
        raise InputError(f"the tensors are on cuda:{ordinal}, which is not 'opencl:{index}'")

    def scratch(dtype: DType, shape: tuple[int, ...]) -> Region:
        nonlocal scratch_bytes
        start = scratch_bytes + -scratch_bytes % stream.alignment
        scratch_bytes = start + max(math.prod(shape) * dtype.itemsize, 1)
        return Region.standard(scratch_slot, start, dtype, shape)

    recording = Recording(stream, scratch)
    views = [view and View(numpy_type(view[0]), *view[1:]) for view in surveyed]
    slots, dtype, shape = record_gemm(recording, weights, request, views, out_aliases)
    assert isinstance(stream.native, _native.CudaStream)
    return _native.TensorLaunches(
        stream.native,
        recording.launches,
        [*slots, scratch_slot],
        scratch_bytes,
        DLPACK_TYPES[dtype],
        shape,
    )


@functools.cache
def _guest_stream(ordinal: int) -> Stream:
    return Stream(cuda_device(ordinal), is_guest=True)
