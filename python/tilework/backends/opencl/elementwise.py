"""Launches copies, conversions, activations and broadcasting arithmetic."""

from __future__ import annotations

from tilework.backends.opencl.loops import Loops
from tilework.backends.opencl.output import Output
from tilework.backends.opencl.stream import Recording
from tilework.backends.opencl.structs import TYPE_NAMES, ints, is_aligned
from tilework.backends.opencl.typed import map_elements
from tilework.backends.region import Region
from tilework.graph.dtypes import is_float


def copy(recording: Recording, source: Region, to: Region) -> None:
    if not all(to.shape):
        return
    if is_float(source.dtype) and is_float(to.dtype):
        combine(recording, "first", source, source, Output(to))
    else:
        map_elements(recording, "copy", source.dtype, [source], to)


def combine(recording: Recording, function: str, x: Region, y: Region, output: Output) -> None:
    """All regions have the output's shape."""
    loops = Loops(output.out, x, y, output.residual or output.out)
    out, x, y, residual = loops.regions
    output = output.over(out, residual if output.residual else None)
    limit = recording.device.vector_bytes // out.dtype.itemsize
    step = output.step(limit)
    defines = {
        **output.defines(limit),
        **loops.defines,
        "FUNCTION": f"COMBINE_{function}",
        "X_TYPE": TYPE_NAMES[x.dtype],
        "Y_TYPE": TYPE_NAMES[y.dtype],
        "DENSE_X": is_aligned(x, step),
        "DENSE_Y": is_aligned(y, step),
    }
    # The kernel finds each piece itself, so the epilogue is told of one.
    piece = output.over(*(r.with_axes((1, step), (0, r.strides[-1])) for r in output.regions))
    *_, epilogue = piece.arguments()
    steps = ints(x.strides[-1]), ints(y.strides[-1])
    arguments = [x, y, *steps, loops.struct(step), *[out] * 3, residual, epilogue]
    recording.launch("elementwise", defines, arguments, [loops.items(step)])
