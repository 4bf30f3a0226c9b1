"""The launches of one call of `ops.gemm` on a device. Operands are read where they lie."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from tilework import _native
from tilework.backends import parse_target
from tilework.backends.opencl import gemm
from tilework.backends.opencl.choice import Chooser
from tilework.backends.opencl.elementwise import copy
from tilework.backends.opencl.output import IDENTITY, Output
from tilework.backends.opencl.packing import prepared
from tilework.backends.opencl.problem import Problem, matmul_problem
from tilework.backends.opencl.stream import Recording, Stream
from tilework.backends.opencl.structs import TYPE_NAMES
from tilework.backends.packers import packed_once
from tilework.backends.region import Region
from tilework.errors import InputError, concerning
from tilework.graph import nodes
from tilework.graph.checks import Checks
from tilework.graph.dataflow import Constant
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BFLOAT16, FLOAT32, DType
from tilework.graph.weights import Lazy, packed_forms, read


class Request(NamedTuple):
    op: nodes.Gemm  # Each run replaces its numbers.
    numbers: int  # How many of them.
    fast_math: bool
    kernel: Hashable
    config: tuple[tuple[Any, Any], ...]


class View(NamedTuple):
    """An operand without its buffer. All but the shape is in bytes."""

    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    buffer_size: int


def device_index(target: str | None) -> int | None:
    """None if any device will do."""
    kind, index = parse_target("opencl" if target is None else target)
    if kind != "opencl":
        raise InputError(f"expected an OpenCL target for its arrays and kernels, got {target!r}")
    return None if target in (None, "opencl") else index


def record_gemm(
    recording: Recording,
    weights: Lazy | None,
    request: Request,
    views: Sequence[View | None],
    out_aliases: bool,
) -> tuple[list[_native.Slot], DType, tuple[int, ...]]:
    """Gives the slots to bind a, b, c and out to, and the result's type and shape."""
    slots = [_native.Slot() for _ in views]
    a, b, c, out = map(_region, ("a", "b", "c", "out"), views, slots)
    assert a is not None
    shapes = [a.shape, (weights or b or a).shape, *([c.shape] if c else [])]
    shape = Sizes({}).shape(request.op.shapes(shapes, Checks())[0])
    out = out or Region.standard(slots[3], 0, a.dtype, shape)
    if (out.dtype, out.shape) != (a.dtype, shape):
        raise InputError(f"expected {a.dtype} {shape} for out, got {out.dtype} {out.shape}")
    if all(shape):
        if any(n > 1 and not stride for n, stride in zip(shape, out.strides, strict=True)):
            raise InputError("expected a place for each element of out, got a broadcast one")
        _record(recording, weights, request, (a, b, c, out), out_aliases)
    return slots, a.dtype, shape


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
    gemm.matmul(recording, method, a, b, output, constant_b=weights is not None)
    if not in_place:
        copy(recording, output.out, out)


def _method(stream: Stream, request: Request, problem: Problem) -> gemm.Method:
    chooser = Chooser(stream.device, stream.is_guest)
    if request.kernel is None:
        return chooser.best(problem, request.fast_math).method
    if request.fast_math and problem.b_type == FLOAT32:
        problem = problem._replace(b_type=BFLOAT16)
    return chooser.named(request.kernel, dict(request.config), problem)


def _region(name: str, view: View | None, slot: _native.Slot) -> Region | None:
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
