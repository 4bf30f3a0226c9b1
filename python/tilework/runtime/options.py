"""The options of `compile`, checked. Those in `Options` decide what is compiled."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from numpy.typing import DTypeLike

from tilework.errors import ModelError
from tilework.graph import arguments
from tilework.graph.block_weights import QUANTIZED_BITS
from tilework.graph.dtypes import FLOAT16, DType
from tilework.graph.hints import Hints, read_precision

if TYPE_CHECKING:
    from tilework.passes import Pass

DEFAULT_HINTS = Hints("cpu", "auto", False)


class Options(NamedTuple):
    defaults: Hints
    narrow: DType | None = None
    weights: str | None = None
    outputs: tuple[str, ...] | None = None
    state: str | Mapping[str, str] | None = None
    sizes: Mapping[str, int] | None = None
    first_passes: tuple[Pass, ...] = ()
    last_passes: tuple[Pass, ...] = ()
    pinned: frozenset[str] = frozenset()  # Nodes that count as having `fast_math` off.
    cached: tuple[str, ...] | None = None  # The states that a variant must hold as its model does.

    @classmethod
    def read(
        cls,
        hints: Hints,
        precision: DTypeLike | None = None,
        weights: str | None = None,
        state: str | Mapping[str, str] | None = None,
        sizes: Mapping[str, int] | None = None,
    ) -> Options:
        narrows = precision is not None and read_precision(precision) == FLOAT16
        if not (sizes is None or isinstance(sizes, Mapping)):
            raise ModelError(f"expected a mapping from names to numbers for sizes, got {sizes!r}")
        return cls(
            hints.over(DEFAULT_HINTS),
            FLOAT16 if narrows else None,
            None if weights is None else arguments.choice(weights, "weights", QUANTIZED_BITS),
            state=dict(state) if isinstance(state, Mapping) else state,
            sizes={
                str(n): arguments.integer(x, f"size {n!r}", 0) for n, x in (sizes or {}).items()
            },
        )
