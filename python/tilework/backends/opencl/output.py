"""Where a kernel's results go, and the epilogue on their way. See `common/epilogue.cl`."""

from __future__ import annotations

from dataclasses import dataclass, replace

from tilework.backends.opencl.programs import Defines
from tilework.backends.opencl.stream import Patched
from tilework.backends.opencl.structs import (
    TYPE_NAMES,
    Matrices,
    floats,
    ints,
    is_aligned,
    widest_vector,
)
from tilework.backends.region import Region
from tilework.graph import nodes

IDENTITY = nodes.Activation("identity")


@dataclass(frozen=True)
class Output:
    out: Region
    residual: Region | None = None  # Of the same shape.
    scale: Region | None = None
    bias: Region | None = None
    alpha: float = 1.0
    beta: float = 1.0
    activation: nodes.Activation = IDENTITY
    numbers: Region | None = None  # On the host. See `Epilogue.numbers`.
    row_axes: int = 1
    grouped: bool = False  # Whether each batch has channels of its own.

    @property
    def matrices(self) -> Matrices:
        return Matrices(self.out, self.row_axes)

    @property
    def regions(self) -> list[Region]:
        return [self.out, self.residual] if self.residual else [self.out]

    def over(self, out: Region, residual: Region | None = None) -> Output:
        """The same epilogue on other `regions`."""
        return replace(self, out=out, residual=residual)

    def defines(self, limit: int) -> Defines:
        """For a kernel whose work-items finish runs of `limit` columns."""
        step, residual = self.step(limit), self.residual or self.out
        return {
            "STEP": step,
            "OUT_TYPE": TYPE_NAMES[self.out.dtype],
            "RESIDUAL_TYPE": TYPE_NAMES[residual.dtype],
            "HAS_SCALE": self.scale is not None,
            "HAS_BIAS": self.bias is not None,
            "HAS_RESIDUAL": self.residual is not None,
            "DENSE_RESIDUAL": residual.strides[-1] == 1 and is_aligned(residual, step),
            "GROUPED": self.grouped,
            "ACTIVATION": f"APPLY_{self.activation.function}",
        }

    def step(self, limit: int) -> int:
        return widest_vector(self.out, limit)

    def arguments(self) -> list[Region | bytes]:
        out, residual = self.matrices, Matrices(self.residual or self.out, self.row_axes)
        numbers = floats(self.alpha, self.beta, self.activation.a, self.activation.b)
        epilogue = ints(out.rows, out.columns) + bytes(out) + bytes(residual) + numbers
        if self.numbers:
            epilogue = Patched(epilogue, len(epilogue) - len(numbers), self.numbers)
        return [self.out, self.scale or self.out, self.bias or self.out, residual.region, epilogue]
