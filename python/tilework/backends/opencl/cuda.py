"""Runs kernels that NVIDIA's OpenCL compiled through the same driver's CUDA, which has graphs."""

from __future__ import annotations

import re
import struct
import threading
import warnings
import weakref

import numpy as np
import pyopencl as cl

from tilework import _native
from tilework.backends.opencl.exchange import CudaExchange
from tilework.backends.opencl.programs import Program, Programs
from tilework.backends.threads import default_threads
from tilework.errors import DeviceError
from tilework.graph.dtypes import Array

LIBRARY = "libcuda.so.1"

_MOST_STATIC_BYTES = 48 << 10
_TRAITS = struct.Struct("I?")  # Of a cubin: the last two arguments of `CudaFunction.load`.
_ENTRY = re.compile(rb"^([^/\n]*\.entry .*?)\n\)(.*?^\{\n)", re.MULTILINE | re.DOTALL)
_ENVIRONMENT = re.compile(rb"mov\.(\w32)\s+(%\w+), %envreg([0-8]);")
_SHARED_ARRAY = re.compile(rb"\.shared (\.align \d+ \.b8 \S+)\[(\d+)\];")
_ARCHITECTURE = re.compile(rb"^\.target sm_(\d+)", re.MULTILINE)
_AWAIT_MARK = b"// await the previous kernel"  # See common/overlap.cl.
# A graph may then start the next kernel, which waits in its turn.
_AWAIT_PREVIOUS = b"griddepcontrol.wait; griddepcontrol.launch_dependents;"


class Cuda:
    def __init__(self, uuid: bytes, programs: Programs) -> None:
        self.context, self._programs = _native.CudaContext(LIBRARY, uuid), programs
        self.exchange = CudaExchange(self.context)
        self._functions: dict[Program, _native.CudaFunction] = {}
        self._failed = weakref.WeakSet[_native.CudaFunction]()  # Perhaps for want of memory.
        self._builders = threading.Semaphore(default_threads())

    def function(self, program: Program) -> _native.CudaFunction:
        """It is built while planning goes on. Its first launch waits, and raises any error."""
        if not (function := self._functions.get(program)) or function in self._failed:
            function = _native.CudaFunction()
            threading.Thread(target=self._build, args=(program, function)).start()
            self._functions[program] = function
        return function

    def _build(self, program: Program, function: _native.CudaFunction) -> None:
        def assembled() -> list[bytes]:
            ptx, shared_bytes = translated(self._programs.ptx(program))
            traits = _TRAITS.pack(shared_bytes, _AWAIT_PREVIOUS in ptx)
            return [self.context.assembled(ptx, program.name), traits]

        try:
            with self._builders:
                cubin, traits = self._programs.cached(program, "cubin", assembled)
                function.load(self.context, cubin, program.name, *_TRAITS.unpack(traits))
        except Exception as error:
            self._failed.add(function)
            function.fail(str(error))


def open_cuda(device: cl.Device, programs: Programs) -> Cuda | None:
    """None if the library is absent or old, or does not list the device."""
    try:
        cuda = Cuda(uuid_of(device), programs)
    except DeviceError:
        return None
    try:
        _check_positions(cuda, programs.get("locate", {}))
    except DeviceError as error:
        message = f"CUDA graphs are not used, as their self-check failed: {error}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
        return None
    return cuda


def uuid_of(device: cl.Device) -> bytes:
    return _native.device_uuid(cl._cl.__file__, device.int_ptr)


def translated(ptx: bytes) -> tuple[bytes, int]:
    """The PTX for CUDA, and the shared memory that its launches must then ask for.

    OpenCL's driver fills nine registers: along each axis the first work-group, the first work-item
    and the number of work-groups. Here they come in one more argument. And CUDA takes a large
    shared array only if the launch gives its size."""
    ptx = _ENVIRONMENT.sub(
        lambda m: b"ld.param.%s %s, [environment+%d];" % (m[1], m[2], 4 * int(m[3])), ptx
    )
    declaration, shared_bytes = b"", 0
    if (array := _SHARED_ARRAY.search(ptx)) and int(array[2]) > _MOST_STATIC_BYTES:
        declaration, shared_bytes = b".extern .shared %s[];\n" % array[1], int(array[2])
        ptx = ptx.replace(array[0], b"")
    entry, architecture = _ENTRY.search(ptx), _ARCHITECTURE.search(ptx)
    if not (entry and architecture) or b"%envreg" in ptx:
        raise DeviceError("OpenCL's compiler gave PTX of an unknown form")
    head = declaration + entry[1] + b",\n\t.param .align 4 .b8 environment[36]\n)" + entry[2]
    prologue = b"" if _AWAIT_MARK in ptx else b"\t%s\n" % _AWAIT_MARK
    ptx = ptx[: entry.start()] + head + prologue + ptx[entry.end() :]
    if int(architecture[1]) >= 90:
        ptx = ptx.replace(_AWAIT_MARK, _AWAIT_PREVIOUS)
    return ptx, shared_bytes


def last_position(groups: Array, group: Array) -> Array:
    """What `locate.cl` must find."""
    return np.transpose([groups * group - 1, groups * group, groups - 1, groups])


def _check_positions(cuda: Cuda, locate: Program) -> None:
    """No specification says what those registers hold, so each driver has to show it: in a graph,
    and with more work-groups than one of CUDA's launches has."""
    stream, group = _native.CudaStream(cuda.context), np.array([2, 3, 4])
    for groups in np.array([[5, 2**16 + 1, 2], [5, 2, 2**16 + 1]]):
        items, found = groups * group, np.zeros((3, 4), np.int32)
        out = stream.hold(found.data.cast("B"))
        arguments = out, struct.pack("Q", 0), struct.pack("4i", *items - 1, 0)
        function = cuda.function(locate)
        launch = _native.Launch(stream, function, locate.name, arguments, [*items], [*group])
        for _ in range(2):
            stream.replay([launch, launch])
        stream.read(out, found.data.cast("B"))
        if not np.array_equal(found, last_position(groups, group)):
            raise DeviceError("work-items do not find their positions")
