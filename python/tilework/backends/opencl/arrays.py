"""`ops.gemm` on pyopencl's arrays, or with a named kernel. Operands are read where they lie."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyopencl as cl
from pyopencl.array import Array as DeviceArray

from tilework import _native
from tilework.backends import parse_target
from tilework.backends.forking import refuse_after_fork
from tilework.backends.opencl import gemm
from tilework.backends.opencl.choice import Chooser
from tilework.backends.opencl.device import device_in, driver_errors, open_device
from tilework.backends.opencl.elementwise import copy
from tilework.backends.opencl.output import IDENTITY, Output
from tilework.backends.opencl.packing import prepared
from tilework.backends.opencl.problem import Problem, matmul_problem
from tilework.backends.opencl.stream import Recording, Stream, new_queue
from tilework.backends.opencl.structs import TYPE_NAMES
from tilework.backends.packers import packed_once
from tilework.backends.region import Region
from tilework.errors import InputError, concerning
from tilework.graph import nodes
from tilework.graph.checks import Checks
from tilework.graph.dataflow import Constant
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BFLOAT16, FLOAT32, Array, DType
from tilework.graph.weights import Lazy, packed_forms, read


class Request(NamedTuple):
    op: nodes.Gemm  # Each run replaces its numbers.
    fast_math: bool
    kernel: Hashable
    config: tuple[tuple[Any, Any], ...]


# A device array without its buffer: type, shape, strides, offset and the buffer's size, in bytes.
_View: TypeAlias = tuple[DType, tuple[int, ...], tuple[int, ...], int, int]


class GemmLaunches:
    """The launches for one request on arrays that lie one way."""

    def __init__(
        self,
        weights: Lazy | None,
        queue: cl.CommandQueue,
        request: Request,
        views: Sequence[_View | None],
        out_aliases: bool,
        numbers: int,
    ) -> None:
        stream = self._stream = _stream_on(queue)
        scratches: list[int] = []

        def scratch(dtype: DType, shape: tuple[int, ...]) -> Region:
            scratches.append(math.prod(shape) * dtype.itemsize)
            return Region.standard(stream.arena_slot(len(scratches) - 1), 0, dtype, shape)

        recording, self._slots = Recording(stream, scratch), [_native.Slot() for _ in views]
        a, b, c, out = map(_region, ("a", "b", "c", "out"), views, self._slots)
        assert a is not None
        op, b_shape = request.op, (weights or b or a).shape
        shapes = [a.shape, b_shape, *([c.shape] if c else [])]
        self.dtype, self.shape = a.dtype, Sizes({}).shape(op.shapes(shapes, Checks())[0])
        out = out or Region.standard(self._slots[3], 0, self.dtype, self.shape)
        if (out.dtype, out.shape) != (self.dtype, self.shape):
            wanted, got = f"{self.dtype} {self.shape}", f"{out.dtype} {out.shape}"
            raise InputError(f"expected {wanted} for out, got {got}")
        if not all(self.shape):
            return

        if len(a.shape) == 1:
            a, out = a.broadcast((1, *a.shape)), out.broadcast((1, *out.shape))
        elif op.transpose_a:
            a = a.with_last_axes_swapped()
        problem = matmul_problem(a.shape, b_shape, out.shape, a.dtype, a.dtype)
        method = _method(stream, request, problem._replace(constant_b=weights is not None))

        def prepare(recording: Recording, b: Region) -> Region:
            matrices = b.with_last_axes_swapped() if op.transpose_b else b
            return gemm.prepare_rhs(recording, method, matrices)

        if weights is None:
            b = prepare(recording, b or a)
        else:
            key = stream.address_space, op.transpose_b, method.packing, method.dtype
            constant = Constant(lambda: read(weights), packed_forms(weights))
            b = packed_once(constant, key, lambda: prepared(stream, prepare, constant.load()))
        in_place = not out_aliases and (out.shape[-1] == 1 or out.strides[-1] == 1)
        output = Output(
            out if in_place else scratch(out.dtype, out.shape),
            c.broadcast(out.shape) if c and op.beta != 0 else None,
            activation=op.activation or IDENTITY,
            numbers=Region.standard(0, 0, FLOAT32, (numbers,)),
        )
        gemm.matmul(recording, method, a, b, output)
        if not in_place:
            copy(recording, output.out, out)
        self._launches, self._reservation = recording.launches, stream.arena.reservation(scratches)

    def enqueue(self, buffers: Sequence[int], numbers: Array) -> cl.Event:
        bindings, queue = list(zip(self._slots, buffers, strict=True)), self._stream.native
        assert isinstance(queue, _native.CommandQueue)
        event = queue.replay_on(self._launches, self._reservation, bindings, numbers.tobytes())
        return cl.Event.from_int_ptr(event, retain=False)


def run(
    launches_for: Callable[..., GemmLaunches],
    request: Request,
    operands: Sequence[Array | DeviceArray | None],
    numbers: Array,
    out: DeviceArray | None,
    target: str | None,
) -> Array | DeviceArray:
    """The result is on the device if any array is. The work is then only enqueued."""
    resident = [x for x in (*operands, out) if isinstance(x, DeviceArray)]
    queue = _queue_for(resident, target)
    native = _stream_on(queue).native
    assert isinstance(native, _native.CommandQueue)
    with driver_errors("gemm"):
        arrays = [_uploaded(queue, x) if isinstance(x, np.ndarray) else x for x in (*operands, out)]
        buffers = list(map(_buffer, arrays))
        sizes, aliases = native.survey(buffers)
        launches = launches_for(
            queue, request, tuple(map(_view, arrays, sizes)), aliases, len(numbers)
        )
        result = DeviceArray(queue, launches.shape, launches.dtype) if out is None else out
        # An array's own queue does not tell where its events are.
        if pending := native.pending_elsewhere([event for x in resident for event in x.events]):
            _wait_for(queue, pending)
        if own := _buffer(result):  # It stands in for those that are absent or empty.
            result.add_event(launches.enqueue([buffer or own for buffer in buffers], numbers))
        return result if resident else result.get()


def _wait_for(queue: cl.CommandQueue, events: Sequence[cl.Event]) -> None:
    """Those of another queue may never start unless that one is flushed."""
    for other in filter(None, {event.command_queue for event in events}):  # A user event has none.
        other.flush()
    cl.enqueue_barrier(queue, events)


def _method(stream: Stream, request: Request, problem: Problem) -> gemm.Method:
    chooser = Chooser(stream.device)
    if request.kernel is None:
        return chooser.best(problem, request.fast_math).method
    if request.fast_math and problem.b_type == FLOAT32:
        problem = problem._replace(b_type=BFLOAT16)
    return chooser.named(request.kernel, dict(request.config), problem)


def _queue_for(resident: Sequence[DeviceArray], target: str | None) -> cl.CommandQueue:
    kind, index = parse_target(target) if target not in (None, "opencl") else ("opencl", 0)
    if kind != "opencl":
        raise InputError(f"expected an OpenCL target for its arrays and kernels, got {target!r}")
    refuse_after_fork("OpenCL")
    if not resident:
        return _own_queue(index)
    queue = next((x.queue for x in resident if x.queue is not None), None)
    if queue is None:
        raise InputError("expected a pyopencl array with a queue; `with_queue` gives it one")
    if target not in (None, "opencl") and queue.device != open_device(index).handle:
        raise InputError(f"the arrays are on {queue.device.name}, which is not {target!r}")
    return queue


@functools.cache
def _own_queue(index: int) -> cl.CommandQueue:
    return new_queue(open_device(index))


@functools.lru_cache(maxsize=16)
def _stream_on(queue: cl.CommandQueue) -> Stream:
    if queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE:
        raise InputError("expected arrays on an in-order queue, got an out-of-order one")
    return Stream(device_in(queue.context, queue.device), queue)


def _uploaded(queue: cl.CommandQueue, array: Array) -> DeviceArray:
    _stream_on(queue).device.check_buffer(array.nbytes)
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    buffer = (
        cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data) if data.size else None
    )
    return DeviceArray(queue, array.shape, array.dtype, data=buffer)


def _buffer(array: DeviceArray | None) -> int:
    """Its handle. An empty array has none."""
    if array is None or not array.size:
        return 0
    buffer = array.base_data
    if not isinstance(buffer, cl.MemoryObjectHolder):
        raise InputError(f"expected an array in an OpenCL buffer, got {type(buffer).__name__}")
    return buffer.int_ptr


def _view(array: DeviceArray | None, buffer_size: int) -> _View | None:
    if array is None:
        return None
    if not array.size:
        return array.dtype, array.shape, (0,) * array.ndim, 0, 0
    return array.dtype, array.shape, array.strides, array.offset, buffer_size


def _region(name: str, view: _View | None, slot: _native.Slot) -> Region | None:
    if view is None:
        return None
    dtype, extents, pitches, offset, buffer_size = view
    with concerning(f"input {name!r}"):
        if dtype not in TYPE_NAMES:
            raise InputError(f"expected float32, float16 or bfloat16, got {dtype}")
        size, shape = dtype.itemsize, tuple(map(int, extents))
        if any(count % size for count in (offset, *pitches)):
            raise InputError("expected an offset and strides of whole elements")
        reaches = [(n - 1) * stride for n, stride in zip(shape, pitches, strict=True)]
        first = offset + sum(min(reach, 0) for reach in reaches)
        last = offset + sum(max(reach, 0) for reach in reaches)
        if all(shape) and not 0 <= first <= last <= buffer_size - size:
            raise InputError(f"the array reaches beyond its buffer of {buffer_size} bytes")
    strides = [int(s) // size if n > 1 else 0 for n, s in zip(shape, pitches, strict=True)]
    return Region(slot, int(offset), dtype, shape, tuple(strides))
