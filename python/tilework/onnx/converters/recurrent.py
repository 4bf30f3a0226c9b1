"""Converters of the recurrent layers."""

from __future__ import annotations

from dataclasses import replace

from tilework.errors import ModelError
from tilework.graph import arguments, nodes
from tilework.graph.checks import Checks
from tilework.graph.layers.recurrent import add_recurrent, read_clip
from tilework.graph.nodes.elementwise import ACTIVATIONS
from tilework.graph.nodes.recurrent import CELLS, DIRECTIONS
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call, Table

_OPTIONAL_INPUTS = ("bias", "lengths", "initial_h", "initial_c", "peepholes")
# Each function's name here, and the defaults of the alpha and beta that it takes.
_ACTIVATIONS: dict[str, tuple[str, tuple[float, ...]]] = {
    "relu": ("relu", ()),
    "tanh": ("tanh", ()),
    "sigmoid": ("logistic", ()),
    "affine": ("linear", (1.0, 0.0)),
    "leakyrelu": ("leaky_relu", (0.01,)),
    "thresholdedrelu": ("thresholded_relu", (1.0,)),
    "scaledtanh": ("tanh", (1.0, 1.0)),
    "hardsigmoid": ("hard_sigmoid", (0.2, 0.5)),
    "elu": ("elu", (1.0,)),
    "softsign": ("softsign", ()),
    "softplus": ("soft_relu", ()),
}


def lstm(call: Call) -> tuple[Tensor, ...]:
    """`clip` bounds the gates' sums, and not the cell state."""
    coupled = bool(call.attributes["input_forget"])
    return _add(call, replace(_read(call, "lstm"), couples_gates=coupled))


def _gru(call: Call) -> tuple[Tensor, ...]:
    linear = call.attributes.get("linear_before_reset")
    return _add(call, _read(call, "gru_linear_before_reset" if linear else "gru"))


def _rnn(call: Call) -> tuple[Tensor, ...]:
    return _add(call, _read(call, "rnn"))


def _read(call: Call, cell: str) -> nodes.Recurrent:
    reversals = DIRECTIONS[arguments.choice(call.attributes["direction"], "direction", DIRECTIONS)]
    activations = _activations(call, CELLS[cell].activations, len(reversals))
    return nodes.Recurrent(cell, reversals, activations, (), read_clip(call.attributes.get("clip")))


def _add(call: Call, op: nodes.Recurrent) -> tuple[Tensor, ...]:
    factors = [call.tensor(port) for port in range(3)]
    Checks().rank(factors[2].shape, 3, "R")
    units = factors[2].shape[2]
    if isinstance(units, int) and call.attributes.get("hidden_size", units) != units:
        raise ModelError(
            f"hidden_size is {call.attributes['hidden_size']}, but R has {units} units"
        )
    optional = {name: call.optional(port) for port, name in enumerate(_OPTIONAL_INPUTS, 3)}
    return add_recurrent(call.core, op, factors, optional, call.attributes.get("layout", 0))


def _activations(
    call: Call, defaults: tuple[str, ...], directions: int
) -> tuple[tuple[nodes.Activation, ...], ...]:
    """Alphas and betas go, in order, to the functions that take them."""
    each, names = len(defaults), call.attributes.get("activations")
    if not names:
        return (tuple(map(nodes.Activation.read, defaults)),) * directions
    if len(names) not in (each * directions, each * 2):
        raise ModelError(f"expected {each * directions} activations, got {len(names)}")
    supplies = [iter(call.attributes.get(f"activation_{key}", ())) for key in ("alpha", "beta")]
    functions = []
    for name in names:
        function, fallbacks = _ACTIVATIONS[
            arguments.choice(name.lower(), "activation", _ACTIVATIONS)
        ]
        given = [next(supply, value) for supply, value in zip(supplies, fallbacks, strict=False)]
        functions.append(
            nodes.Activation(function, *(given or ACTIVATIONS.get(function, {}).values()))
        )
    return tuple(tuple(functions[d * each : (d + 1) * each]) for d in range(directions))


CONVERTERS: Table = {"LSTM": lstm, "GRU": _gru, "RNN": _rnn}
