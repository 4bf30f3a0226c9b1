"""Layers that carry a state along a sequence."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tilework.graph.checks import Checks
from tilework.graph.dims import Shape
from tilework.graph.dtypes import DType
from tilework.graph.nodes.elementwise import Activation
from tilework.graph.nodes.op import Op, Role

__all__ = ["Recurrent"]


class Cell(NamedTuple):
    kind: str
    gates: int
    states: int
    activations: tuple[str, ...]  # The defaults.


CELLS = {
    "lstm": Cell("lstm", 4, 2, ("logistic", "tanh", "tanh")),
    "gru": Cell("gru", 3, 1, ("logistic", "tanh")),
    "gru_linear_before_reset": Cell("gru", 3, 1, ("logistic", "tanh")),
    "rnn": Cell("rnn", 1, 1, ("tanh",)),
}
DIRECTIONS = {"forward": (False,), "reverse": (True,), "bidirectional": (False, True)}


@dataclass(eq=False, repr=False)
class Recurrent(Op):
    """ONNX's LSTM, GRU or RNN, with time as the first axis.

    Ports are the sequences, the input's weights, the state's weights, and then those `given` among
    bias, lengths, initial_h, initial_c and peepholes. Results are the hidden state at every step,
    and each state after the last.
    """

    cell: str
    reversals: tuple[bool, ...]  # These two have an entry for each direction.
    activations: tuple[tuple[Activation, ...], ...]
    given: tuple[str, ...]
    clip: float = math.inf
    couples_gates: bool = False
    role = Role.PRODUCT
    factor_ports = (0, 1, 2)

    @property
    def kind(self) -> str:
        return CELLS[self.cell].kind

    @property
    def gates(self) -> int:
        return CELLS[self.cell].gates

    @property
    def own_ports(self) -> list[int]:
        """Lengths are int64, and the biases and peepholes float32."""
        return [port for port, name in enumerate(self.given, 3) if not name.startswith("initial")]

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        x, of_input, of_state, *optional = inputs
        check.rank(x, 3, "sequences")
        check.rank(of_state, 3, "recurrent weights (directions, gates * units, units)")
        (time, batch, features), units, directions = x, of_state[2], len(self.reversals)
        check.at_least(features, 1, "features")
        check.at_least(units, 1, "hidden units")
        sums, state = self.gates * units, (directions, batch, units)
        expected: dict[str, Shape] = {
            "weights": (directions, sums, features),
            "recurrent_weights": (directions, sums, units),
            "bias": (directions, 2 * sums),
            "lengths": (batch,),
            "initial_h": state,
            "initial_c": state,
            "peepholes": (directions, 3 * units),
        }
        names = "weights", "recurrent_weights", *self.given
        for name, shape in zip(names, (of_input, of_state, *optional), strict=True):
            check.rank(shape, len(expected[name]), name)
            for axis, (size, wanted) in enumerate(zip(shape, expected[name], strict=True)):
                check.equal(size, wanted, f"elements along axis {axis} of {name}")
        return [(time, *state), *[state] * CELLS[self.cell].states]

    def result_types(self, inputs: DType) -> list[DType]:
        return [inputs] * (1 + CELLS[self.cell].states)

    def flops(self, inputs: Sequence[tuple[int, ...]], outputs: int) -> int:
        return 2 * outputs * self.gates * (inputs[1][2] + inputs[2][2])
