"""`ops.gemm` on pyopencl's arrays, or with a named kernel. Operands are read where they lie."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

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

# Every buffer that a driver allocates starts on the widest vector.
_BUFFER_ALIGNMENT = 128


class Request(NamedTuple):
    op: nodes.Gemm  # Each run replaces its numbers.
    fast_math: bool
    kernel: Hashable
    config: tuple[tuple[Any, Any], ...]


class _View(NamedTuple):
    """A device array without its buffer. All counts are bytes."""

    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    buffer_size: int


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

    def enqueue(self, arrays: Sequence[DeviceArray], numbers: Array) -> cl.Event:
        bindings = [(slot, _buffer(x).int_ptr) for slot, x in zip(self._slots, arrays, strict=True)]
        queue = self._stream.native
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
    with driver_errors("gemm"):
        arrays = [_uploaded(queue, x) if isinstance(x, np.ndarray) else x for x in (*operands, out)]
        views = tuple([None if x is None else _view(x) for x in arrays])
        aliases = out is not None and any(_overlap(out, x) for x in arrays[:-1] if x is not None)
        launches = launches_for(queue, request, views, aliases, len(numbers))
        result = arrays[-1] = (
            DeviceArray(queue, launches.shape, launches.dtype) if out is None else out
        )
        _wait_for(queue, [event for x in resident for event in x.events])
        # An empty array has no buffer, and is never read.
        buffers = [result if x is None or not x.size else x for x in arrays]
        if result.size:
            result.add_event(launches.enqueue(buffers, numbers))
        return result if resident else result.get()


def _wait_for(queue: cl.CommandQueue, events: Sequence[cl.Event]) -> None:
    """An array's own queue does not tell where its events are. Those of another queue may never
    start unless that one is flushed."""
    done = cl.command_execution_status.COMPLETE
    pending = [e for e in events if e.command_queue != queue and e.command_execution_status != done]
    for other in filter(None, {event.command_queue for event in pending}):  # A user event has none.
        other.flush()
    if pending:
        cl.enqueue_barrier(queue, pending)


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
    if any(x.context != resident[0].context for x in resident[1:]):
        raise InputError("expected all pyopencl arrays in one context")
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


def _buffer(array: DeviceArray) -> cl.MemoryObjectHolder:
    buffer = array.base_data
    if not isinstance(buffer, cl.MemoryObjectHolder):
        raise InputError(f"expected an array in an OpenCL buffer, got {type(buffer).__name__}")
    return buffer


def _view(array: DeviceArray) -> _View:
    if not array.size:
        return _View(array.dtype, array.shape, (0,) * array.ndim, 0, 0)
    buffer = _buffer(array)
    if buffer.flags & cl.mem_flags.USE_HOST_PTR:
        address = buffer.get_host_array((1,), np.dtype(np.uint8)).ctypes.data
        if address % _BUFFER_ALIGNMENT:
            raise InputError("expected host memory under a buffer to be 128-byte aligned")
    return _View(array.dtype, array.shape, array.strides, array.offset, buffer.size)


def _overlap(x: DeviceArray, y: DeviceArray) -> bool:
    """Whether they may share memory. Sub-buffers count as their parent."""

    def root(array: DeviceArray) -> int:
        buffer = _buffer(array)
        parent = buffer.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT)
        return (parent if isinstance(parent, cl.MemoryObjectHolder) else buffer).int_ptr

    return bool(x.size and y.size) and root(x) == root(y)


def _region(name: str, view: _View | None, slot: _native.Slot) -> Region | None:
    if view is None:
        return None
    with concerning(f"input {name!r}"):
        if view.dtype not in TYPE_NAMES:
            raise InputError(f"expected float32, float16 or bfloat16, got {view.dtype}")
        size, shape = view.dtype.itemsize, tuple(map(int, view.shape))
        if any(count % size for count in (view.offset, *view.strides)):
            raise InputError("expected an offset and strides of whole elements")
        reaches = [(n - 1) * stride for n, stride in zip(shape, view.strides, strict=True)]
        first = view.offset + sum(min(reach, 0) for reach in reaches)
        last = view.offset + sum(max(reach, 0) for reach in reaches)
        if all(shape) and not 0 <= first <= last <= view.buffer_size - size:
            raise InputError(f"the array reaches beyond its buffer of {view.buffer_size} bytes")
    strides = [int(s) // size if n > 1 else 0 for n, s in zip(shape, view.strides, strict=True)]
    return Region(slot, int(view.offset), view.dtype, shape, tuple(strides))
