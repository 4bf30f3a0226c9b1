"""For matrix functions whose packed weights have no exact inverse, such as Winograd's."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import cast

import numpy as np

from tilework.backends.interface import Function
from tilework.graph.dataflow import Value
from tilework.graph.dtypes import Array


class KeepsWeights(Function):
    """It keeps constant weights on the host, which the steps that have them share."""

    _kept: Array | None = None

    def pack(self) -> dict[Hashable, int]:
        constant = self.step.inputs[1].constant
        if constant is None:
            return super().pack()
        if KeepsWeights not in constant.packings:
            constant.packings[KeepsWeights] = _lasting(constant.load())
        self._kept = cast(Array, constant.packings[KeepsWeights])
        constant.load = self._kept.view
        return {**super().pack(), id(self._kept): self._kept.nbytes}

    def unpackers(self) -> dict[Value, Callable[[], Array]]:
        return {} if self._kept is None else {self.step.inputs[1]: self._kept.view}


def _lasting(array: Array) -> Array:
    """A copy, unless it is all of a read-only array: an accessor may fill its buffer again."""
    owner = array.base if isinstance(array.base, np.ndarray) else array
    frozen = owner.flags.owndata and not owner.flags.writeable and owner.nbytes == array.nbytes
    return array if frozen else array.copy()
