"""What decides how a matrix product is best launched."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from tilework.backends.opencl.configs import Config
from tilework.graph.dtypes import BFLOAT16, FLOAT16, DType


class Problem(NamedTuple):
    batches: int
    rows: int
    columns: int
    depth: int  # Of one tap.
    a_type: DType
    b_type: DType
    taps: int = 0  # Of the windows that are the rows of an implicit A.
    constant_b: bool = True

    @property
    def flops(self) -> int:
        return 2 * self.batches * self.rows * self.columns * self.depth * max(self.taps, 1)

    def admits(self, config: Config) -> bool:
        """Tensor cores round A to the type of B. FP16 could overflow, unless A has that type."""
        narrow = self.b_type == BFLOAT16 or self.a_type == self.b_type == FLOAT16
        return (narrow or not config.on_tensor_cores) and (config.takes_windows or not self.taps)

    def tiles(self, config: Config) -> int:
        height, width, _ = config.tile
        return self.batches * -(-self.rows // height) * -(-self.columns // width)

    def steps(self, config: Config) -> int:
        packing = config.rhs_packing(self.b_type)
        padded = packing.padded(self.depth) if packing else self.depth
        return -(-max(self.taps, 1) * padded // config.tile[2])

    def splits(self, config: Config, units: int) -> list[int]:
        """The splits of K that are worth a thought: those that give idle units work."""
        most = min(self.steps(config) // 2, 4 * units // max(self.tiles(config), 1))
        return [n for n in config.splits if n <= max(most, 1)]

    def __str__(self) -> str:
        batches = f"{self.batches} of " if self.batches > 1 else ""
        taps = f" by {self.taps} taps" if self.taps else ""
        return f"{batches}{self.rows}x{self.columns}x{self.depth}{taps} {self.b_type.name}"


def matmul_problem(
    a: Sequence[int], b: Sequence[int], out: Sequence[int], a_type: DType, b_type: DType
) -> Problem:
    """From shapes. Batches that share their B count as rows."""
    batches = max(math.prod(b[:-2]), 1)
    return Problem(batches, math.prod(out[:-1]) // batches, out[-1], a[-1], a_type, b_type)
