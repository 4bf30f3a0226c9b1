"""Launches copies, conversions, activations and broadcasting arithmetic."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tilework.backends.opencl.output import Output
from tilework.backends.opencl.stream import Recording
from tilework.backends.opencl.structs import TYPE_NAMES, divisor, ints, is_aligned
from tilework.backends.region import Region

# Fewer loops are padded to this many, so that most calls share a program.
_LEAST_RANK = 4


def copy(recording: Recording, source: Region, to: Region) -> None:
    if all(to.shape):
        combine(recording, "first", source, source, Output(to))


def combine(recording: Recording, function: str, x: Region, y: Region, output: Output) -> None:
    """All regions have the output's shape."""
    x, y, out, residual = regions = _as_loops([x, y, output.out, output.residual or output.out])
    output = output.over(out, residual if output.residual else None)
    limit = recording.device.vector_bytes // out.dtype.itemsize
    step = output.step(limit)
    extents = (*out.shape[:-1], out.shape[-1] // step)
    loops = ints(math.prod(extents)) + b"".join(
        divisor(extents[axis]) + ints(*(region.strides[axis] for region in regions))
        for axis in reversed(range(len(extents)))
    )
    defines = {
        **output.defines(limit),
        "FUNCTION": f"COMBINE_{function}",
        "RANK": len(extents),
        "X_TYPE": TYPE_NAMES[x.dtype],
        "Y_TYPE": TYPE_NAMES[y.dtype],
        "DENSE_X": is_aligned(x, step),
        "DENSE_Y": is_aligned(y, step),
    }
    # The kernel finds each row itself, so the epilogue is told of one.
    row = output.over(*(r.with_axes((1, r.shape[-1]), (0, r.strides[-1])) for r in output.regions))
    *_, epilogue = row.arguments()
    arguments = [x, y, loops, *[out] * 3, residual, epilogue]
    recording.launch("elementwise", defines, arguments, [math.prod(extents)])


def _as_loops(regions: Sequence[Region]) -> list[Region]:
    """With as few axes as can be, in the order of the output (the third), whose rows are dense."""
    out = regions[2]
    extents, strides = [1], [[0, 0, 1, 0]]  # From the innermost.
    for axis in sorted(range(len(out.shape)), key=lambda axis: abs(out.strides[axis])):
        extent, own = out.shape[axis], [region.strides[axis] for region in regions]
        if extent == 1:
            continue
        if extents == [1] and out.strides[axis] == 1:
            extents, strides = [extent], [own]
        elif own == [stride * extents[-1] for stride in strides[-1]]:
            extents[-1] *= extent
        else:
            extents.append(extent)
            strides.append(own)
    missing = max(_LEAST_RANK - len(extents), 0)
    return [
        region.with_axes(
            [1] * missing + extents[::-1], [0] * missing + [s[i] for s in strides[::-1]]
        )
        for i, region in enumerate(regions)
    ]
