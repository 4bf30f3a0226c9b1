"""`ops.gemm` on pyopencl's arrays, or with a named kernel. Operands are read where they lie."""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyopencl as cl
from pyopencl.array import Array as DeviceArray

from tilework import _native
from tilework.backends import parse_target
from tilework.backends.forking import refuse_after_fork
from tilework.backends.opencl import gemm
from tilework.backends.opencl.choice import Chooser
from tilework.backends.opencl.device import device_in, open_device
from tilework.backends.opencl.elementwise import copy
from tilework.backends.opencl.output import IDENTITY, Output
from tilework.backends.opencl.packing import prepared
from tilework.backends.opencl.problem import Problem, matmul_problem
from tilework.backends.opencl.stream import Recording, Stream, new_queue
from tilework.backends.opencl.structs import TYPE_NAMES
from tilework.backends.packers import packed_once
from tilework.backends.region import Region
from tilework.errors import DeviceError, InputError, concerning
from tilework.graph import nodes
from tilework.graph.checks import Checks
from tilework.graph.dataflow import Constant
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BFLOAT16, FLOAT32, Array, DType
from tilework.graph.weights import Lazy, packed_forms, read


class Request(NamedTuple):
    op: nodes.Gemm  # Each run replaces its numbers.
    numbers: int  # How many of them.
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
        request: Request,
        queue: cl.CommandQueue,
        views: Sequence[_View | None],
        out_aliases: bool,
    ) -> None:
        stream, self.queue = _on(queue)
        scratches: list[int] = []

        def scratch(dtype: DType, shape: tuple[int, ...]) -> Region:
            scratches.append(math.prod(shape) * dtype.itemsize)
            return Region.standard(stream.arena_slot(len(scratches) - 1), 0, dtype, shape)

        recording, slots = Recording(stream, scratch), [_native.Slot() for _ in views]
        a, b, c, out = map(_region, ("a", "b", "c", "out"), views, slots)
        assert a is not None
        op, b_shape = request.op, (weights or b or a).shape
        shapes = [a.shape, b_shape, *([c.shape] if c else [])]
        self.dtype, self.shape = a.dtype, Sizes({}).shape(op.shapes(shapes, Checks())[0])
        out = out or Region.standard(slots[3], 0, self.dtype, self.shape)
        if (out.dtype, out.shape) != (self.dtype, self.shape):
            wanted, got = f"{self.dtype} {self.shape}", f"{out.dtype} {out.shape}"
            raise InputError(f"expected {wanted} for out, got {got}")
        if all(self.shape):
            _record(recording, weights, request, (a, b, c, out), out_aliases)
        reservation = stream.arena.reservation(scratches)
        self.native = _native.ArrayLaunches(recording.launches, reservation, slots)


def _record(
    recording: Recording,
    weights: Lazy | None,
    request: Request,
    regions: tuple[Region, Region | None, Region | None, Region],
    out_aliases: bool,
) -> None:
    (a, b, c, out), stream, op = regions, recording.stream, request.op
    b_shape = (weights or b or a).shape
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
        out if in_place else recording.scratch(out.dtype, out.shape),
        c.broadcast(out.shape) if c and op.beta != 0 else None,
        activation=op.activation or IDENTITY,
        numbers=Region.standard(0, 0, FLOAT32, (request.numbers,)),
    )
    gemm.matmul(recording, method, a, b, output)
    if not in_place:
        copy(recording, output.out, out)


class DeviceGemm:
    """One request. The result is on the device if any array is, and is then only enqueued."""

    def __init__(self, weights: Lazy | None, request: Request, target: str | None) -> None:
        kind, index = parse_target("opencl" if target is None else target)
        self._index = None if target in (None, "opencl") else index  # Any device will do.
        if kind != "opencl":
            raise InputError(
                f"expected an OpenCL target for its arrays and kernels, got {target!r}"
            )
        self._launches = functools.lru_cache(maxsize=128)(
            functools.partial(GemmLaunches, weights, request)
        )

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


def _method(stream: Stream, request: Request, problem: Problem) -> gemm.Method:
    chooser = Chooser(stream.device)
    if request.kernel is None:
        return chooser.best(problem, request.fast_math).method
    if request.fast_math and problem.b_type == FLOAT32:
        problem = problem._replace(b_type=BFLOAT16)
    return chooser.named(request.kernel, dict(request.config), problem)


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


def _region(name: str, view: _View | None, slot: _native.Slot) -> Region | None:
    if view is None:
        return None
    dtype, extents, pitches, offset, buffer_size = view
    with concerning(f"input {name!r}"):
        if dtype not in TYPE_NAMES:
            raise InputError(f"expected float32, float16 or bfloat16, got {dtype}")
        size, shape = dtype.itemsize, tuple(map(int, extents))
        if not all(shape):
            return Region(slot, 0, dtype, shape, (0,) * len(shape))
        if any(count % size for count in (offset, *pitches)):
            raise InputError("expected an offset and strides of whole elements")
        reaches = [(n - 1) * stride for n, stride in zip(shape, pitches, strict=True)]
        first = offset + sum(min(reach, 0) for reach in reaches)
        last = offset + sum(max(reach, 0) for reach in reaches)
        if not 0 <= first <= last <= buffer_size - size:
            raise InputError(f"the array reaches beyond its buffer of {buffer_size} bytes")
    strides = [int(s) // size if n > 1 else 0 for n, s in zip(shape, pitches, strict=True)]
    return Region(slot, int(offset), dtype, shape, tuple(strides))
