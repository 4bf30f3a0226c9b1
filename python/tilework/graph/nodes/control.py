"""Operations that run graphs of their own. Their nodes hold those, as bodies."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tilework.graph.arguments import LARGEST_SIZE
from tilework.graph.checks import Checks
from tilework.graph.dims import Dim, Shape, names_in
from tilework.graph.dtypes import ALL_TYPES, DType
from tilework.graph.nodes.op import Op

__all__ = ["Control", "If", "Loop"]


@dataclass(eq=False, repr=False)
class Control(Op):
    results: tuple[Shape, ...]
    types: tuple[DType, ...]
    found: Shape  # The named sizes among the results' that only a run tells.
    bindings: tuple[tuple[str, Dim], ...]  # The sizes that the bodies take, by their names there.
    dtypes = ALL_TYPES
    folds = False
    is_pure = False

    @staticmethod
    def output_name(position: int) -> str:
        """Within a body."""
        return f"output {position}"

    @property
    def own_ports(self) -> Collection[int]:
        return range(LARGEST_SIZE)

    @property
    def new_sizes(self) -> Shape:
        return self.found

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        for size in {size for shape in self.results for size in shape}:
            if names_in(size).isdisjoint(self.found):
                check.at_least(size, 0, "elements along an axis of a result")
        return list(self.results)

    def result_types(self, inputs: DType) -> list[DType]:
        return list(self.types)


@dataclass(eq=False, repr=False)
class If(Control):
    """Its first input picks the first body or else the second, which takes the other inputs."""

    kind = "if"


@dataclass(eq=False, repr=False)
class Loop(Control):
    """The first `carried` inputs pass from each trip to the next, and become the first results.
    They begin with the condition for another trip, and the number of trips so far. Every trip reads
    the other inputs, and makes one row of each other result."""

    carried: int
    ragged: tuple[int, ...]  # The results whose rows may differ in shape, and are padded.
    kind = "loop"
