"""Layers that carry a state along a sequence. Shapes and weights are as in ONNX."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from tilework.errors import ModelError
from tilework.graph import arguments, nodes
from tilework.graph.checks import Checks
from tilework.graph.core import Core
from tilework.graph.dtypes import FLOAT32, FLOATS
from tilework.graph.hints import NodeOptions
from tilework.graph.layers.calls import FusedActivation, layer
from tilework.graph.layers.movement import transpose
from tilework.graph.layers.operands import as_indices, as_type
from tilework.graph.nodes.recurrent import CELLS, DIRECTIONS
from tilework.graph.tensor import Operand, Tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack


@layer(composite=True)
def lstm(
    core: Core,
    x: Operand,
    weights: Operand,
    recurrent_weights: Operand,
    bias: Operand | None = None,
    *,
    direction: str = "forward",
    batch_first: bool = False,
    lengths: Operand | None = None,
    initial_h: Operand | None = None,
    initial_c: Operand | None = None,
    peepholes: Operand | None = None,
    activations: Sequence[FusedActivation] | None = None,
    clip: float | None = None,
    input_forget: bool = False,
    **options: Unpack[NodeOptions],
) -> tuple[Tensor, ...]:
    """Gives the hidden state at every step, and the last hidden and cell states.

    x is (time, batch, features). The weights are (directions, 4 * units, features or units), with
    the gates in the order input, output, forget, candidate. The bias holds that of each in turn.
    """
    op = _read("lstm", direction, activations, clip)
    op = replace(op, couples_gates=arguments.flag(input_forget, "input_forget"))
    optional = dict(
        bias=bias, lengths=lengths, initial_h=initial_h, initial_c=initial_c, peepholes=peepholes
    )
    return add_recurrent(core, op, [x, weights, recurrent_weights], optional, batch_first)


@layer(composite=True)
def gru(
    core: Core,
    x: Operand,
    weights: Operand,
    recurrent_weights: Operand,
    bias: Operand | None = None,
    *,
    direction: str = "forward",
    batch_first: bool = False,
    lengths: Operand | None = None,
    initial_h: Operand | None = None,
    activations: Sequence[FusedActivation] | None = None,
    clip: float | None = None,
    linear_before_reset: bool = False,
    **options: Unpack[NodeOptions],
) -> tuple[Tensor, ...]:
    """As `lstm`, with one state, and the gates update, reset, candidate.

    With `linear_before_reset`, as in PyTorch, the reset applies after the state's product.
    """
    linear = arguments.flag(linear_before_reset, "linear_before_reset")
    op = _read("gru_linear_before_reset" if linear else "gru", direction, activations, clip)
    optional = dict(bias=bias, lengths=lengths, initial_h=initial_h)
    return add_recurrent(core, op, [x, weights, recurrent_weights], optional, batch_first)


@layer(composite=True)
def rnn(
    core: Core,
    x: Operand,
    weights: Operand,
    recurrent_weights: Operand,
    bias: Operand | None = None,
    *,
    direction: str = "forward",
    batch_first: bool = False,
    lengths: Operand | None = None,
    initial_h: Operand | None = None,
    activations: Sequence[FusedActivation] | None = None,
    clip: float | None = None,
    **options: Unpack[NodeOptions],
) -> tuple[Tensor, ...]:
    """As `lstm`, with one state and one gate."""
    op = _read("rnn", direction, activations, clip)
    optional = dict(bias=bias, lengths=lengths, initial_h=initial_h)
    return add_recurrent(core, op, [x, weights, recurrent_weights], optional, batch_first)


def add_recurrent(
    core: Core,
    op: nodes.Recurrent,
    factors: Sequence[Operand],
    optional: Mapping[str, Operand | None],
    batch_first: object,
) -> tuple[Tensor, ...]:
    """With the batch first, it is also the first axis of the states and of the results."""
    batch_first = arguments.flag(batch_first, "batch_first")

    def swapped(operand: Operand, what: str) -> Tensor:
        tensor = core.operand(operand)
        Checks().rank(tensor.shape, 3, what)
        return transpose(core, tensor, (1, 0, 2)) if batch_first else tensor

    def prepared(name: str, operand: Operand) -> Tensor:
        if name == "lengths":
            return as_indices(core, operand)
        if name.startswith("initial"):
            return swapped(operand, name)
        if (tensor := core.operand(operand)).dtype not in FLOATS:
            raise ModelError(f"expected floats for {name}, got {tensor.dtype}")
        return as_type(core, tensor, FLOAT32)

    x = swapped(factors[0], "sequences")
    given = {name: prepared(name, value) for name, value in optional.items() if value is not None}
    op = replace(op, given=tuple(given))
    y, *states = core.add_node(op, [x, *factors[1:], *given.values()]).outputs
    if batch_first:
        y = transpose(core, y, (2, 0, 1, 3))
    return y, *(swapped(state, "a state") for state in states)


def read_clip(clip: object) -> float:
    limit = math.inf if clip is None else arguments.number(clip, "clip")
    if not limit > 0:
        raise ModelError(f"expected a clip above 0, got {clip}")
    return limit


def _read(cell: str, direction: object, activations: object, clip: object) -> nodes.Recurrent:
    reversals = DIRECTIONS[arguments.choice(direction, "direction", DIRECTIONS)]
    defaults = CELLS[cell].activations
    listed = defaults if activations is None else arguments.items(activations, "activations")
    if len(listed) != len(defaults):
        raise ModelError(f"expected {len(defaults)} activations, like {defaults}, got {listed}")
    functions = tuple(
        nodes.Activation.read_fused(a) or nodes.Activation("identity") for a in listed
    )
    return nodes.Recurrent(cell, reversals, (functions,) * len(reversals), (), read_clip(clip))
