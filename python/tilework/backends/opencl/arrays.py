"""`ops.gemm` on pyopencl's arrays, or with a named kernel."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl
from pyopencl.array import Array as DeviceArray

from tilework import _native
from tilework.backends.forking import refuse_after_fork
from tilework.backends.opencl.device import device_in, open_device
from tilework.backends.opencl.gemm_request import Request, View, device_index, record_gemm
from tilework.backends.opencl.stream import Recording, Stream, new_queue
from tilework.backends.region import Region
from tilework.errors import DeviceError, InputError
from tilework.graph.dtypes import Array, DType
from tilework.graph.weights import Lazy


class GemmLaunches:
    """For one request on arrays that lie one way."""

    def __init__(
        self,
        weights: Lazy | None,
        request: Request,
        queue: cl.CommandQueue,
        surveyed: Sequence[Any],
        out_aliases: bool,
    ) -> None:
        stream, self.queue = _on(queue)
        scratches: list[int] = []

        def scratch(dtype: DType, shape: tuple[int, ...]) -> Region:
            scratches.append(math.prod(shape) * dtype.itemsize)
            return Region.standard(stream.arena_slot(len(scratches) - 1), 0, dtype, shape)

        recording, views = Recording(stream, scratch), [view and View(*view) for view in surveyed]
        slots, self.dtype, self.shape = record_gemm(recording, weights, request, views, out_aliases)
        reservation = stream.arena.reservation(scratches)
        self.native = _native.ArrayLaunches(recording.launches, reservation, slots)


class ArrayGemm:
    """One request. The result is on the device if any array is, and is then only enqueued."""

    def __init__(self, weights: Lazy | None, request: Request, target: str | None) -> None:
        self._index = device_index(target)
        plan = functools.partial(GemmLaunches, weights, request)
        self._launches = functools.lru_cache(maxsize=128)(plan)

    def __call__(self, given: tuple[Any, ...], numbers: Array) -> Any:
        """It takes a, b, c and out. Each is on the device, a plain array, or None."""
        refuse_after_fork("OpenCL")
        resident = [x for x in given if isinstance(x, DeviceArray)]
        queue = self._queue_for(resident)
        native, arrays, result = _on(queue).native, given, given[-1]
        try:
            if np.ndarray in map(type, given):
                arrays = tuple([_uploaded(queue, x) if type(x) is np.ndarray else x for x in given])
            launches = self._launches(queue, *native.survey(arrays))
            if result is None:
                result = DeviceArray(queue, launches.shape, launches.dtype)
                arrays = (*arrays[:-1], result)
            if event := launches.queue.enqueue(launches.native, arrays, numbers):
                result.add_event(cl.Event.from_int_ptr(event, False))
            return result if resident else result.get()
        except cl.Error as error:
            raise DeviceError(f"gemm failed: {error}") from error

    def _queue_for(self, resident: Sequence[DeviceArray]) -> cl.CommandQueue:
        for array in resident:
            if (queue := array.queue) is not None:
                if self._index is not None and queue.device != open_device(self._index).handle:
                    name = queue.device.name
                    raise InputError(
                        f"the arrays are on {name}, which is not 'opencl:{self._index}'"
                    )
                return queue
        if resident:
            raise InputError("expected a pyopencl array with a queue; `with_queue` gives it one")
        return _own_queue(self._index or 0)


def _wait_for(queue: cl.CommandQueue, events: Sequence[cl.Event]) -> None:
    """Those of another queue may never start unless that one is flushed."""
    for other in filter(None, {event.command_queue for event in events}):  # A user event has none.
        other.flush()
    cl.enqueue_barrier(queue, events)


@functools.cache
def _own_queue(index: int) -> cl.CommandQueue:
    return new_queue(open_device(index))


class _OnQueue(NamedTuple):
    stream: Stream
    native: _native.ArrayQueue


@functools.lru_cache(maxsize=16)
def _on(queue: cl.CommandQueue) -> _OnQueue:
    if queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE:
        raise InputError("expected arrays on an in-order queue, got an out-of-order one")
    stream = Stream(device_in(queue.context, queue.device), queue)
    assert isinstance(stream.native, _native.CommandQueue)
    wait = functools.partial(_wait_for, queue)
    return _OnQueue(stream, _native.ArrayQueue(stream.native, cl.MemoryObjectHolder, wait))


def _uploaded(queue: cl.CommandQueue, array: Array) -> DeviceArray:
    _on(queue).stream.device.check_buffer(array.nbytes)
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    buffer = (
        cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data) if data.size else None
    )
    return DeviceArray(queue, array.shape, array.dtype, data=buffer)
