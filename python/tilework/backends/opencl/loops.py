"""The nest of loops of `common/loops.cl`."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tilework.backends.opencl.programs import Defines
from tilework.backends.opencl.structs import divisor, ints
from tilework.backends.region import Region

# Fewer loops are padded to this many, so that most calls share a program.
_LEAST_RANK = 4
_TENSORS = 4


class Loops:
    """Over regions of one shape. The first is the output: they go in its order, with as few axes as
    can be, and its rows are dense."""

    def __init__(self, *regions: Region) -> None:
        out = regions[0]
        extents, strides = [1], [[1] + [0] * (len(regions) - 1)]  # From the innermost.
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
        self.shape = (*[1] * missing, *extents[::-1])
        self.regions: Sequence[Region] = [
            region.with_axes(self.shape, [0] * missing + [s[i] for s in strides[::-1]])
            for i, region in enumerate(regions)
        ]
        self.defines: Defines = {"RANK": len(self.shape)}

    def items(self, step: int = 1) -> int:
        """If each work-item takes `step` elements of a row."""
        return math.prod(self.shape) // step

    def struct(self, step: int = 1) -> bytes:
        parts = [ints(self.items(step))]
        for axis in reversed(range(len(self.shape))):
            width = step if axis == len(self.shape) - 1 else 1
            strides = [region.strides[axis] * width for region in self.regions]
            parts += (
                divisor(self.shape[axis] // width),
                ints(*strides, *[0] * (_TENSORS - len(strides))),
            )
        return b"".join(parts)


def counting_along(axis: int, region: Region) -> Region:
    """Its offset in the loops is the index along that axis."""
    return region.with_axes(region.shape, [int(a == axis) for a in range(len(region.shape))])
