"""Which outputs of a graph return as its inputs, and what exporters' names tell of the others."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tilework.errors import ModelError, concerning, expected_one_of
from tilework.graph.core import Core
from tilework.graph.dims import Dim, Sizes, names_in
from tilework.graph.dtypes import is_float
from tilework.graph.tensor import Tensor, TensorInfo

# From an input's name to its output's, tried in turn.
_CONVENTIONS = (
    (r"past_key_values?", "present"),
    (r"past", "present"),
    (r"past_key_values?", "present_key_values"),
    (r"past_key_values?", "present_key_value"),
    (r"(?<![a-z])in(?![a-z])", "out"),
    (r"(?<![a-z])input(?![a-z])", "output"),
    (r"^", "new_"),
    (r"^", "next_"),
    (r"$", "_out"),
    (r"$", "N"),
    (r"0$", "n"),
    (r"$", "n"),
)
# Names such as "x_in" and "x_out" pair up in models that have no state.
_STATE_LIKE = re.compile(r"past|state|cache|mem|^[hc]0?(_|$)")
_KEYS_OR_VALUES = re.compile(r"past(?!_(conv|ssm|recurrent))")


class InputAxis(NamedTuple):
    name: str
    axis: int


class Pair(NamedTuple):
    """One tensor of the state."""

    past: TensorInfo
    present: str
    start: tuple[int | InputAxis, ...]  # The shape of the zeros that the first run gets.
    axis: int | None  # That of the positions, if it gains some.


@dataclass(frozen=True)
class State:
    pairs: tuple[Pair, ...]
    tokens: str | None  # The input of a decoder whose first axes are (batch, new positions).
    # The inputs that a context can fill in.
    mask: TensorInfo | None
    positions: TensorInfo | None
    cache_positions: TensorInfo | None
    branch: TensorInfo | None  # Whether there is a past.

    @classmethod
    def read(cls, graph: Core, state: object) -> State:
        with concerning("state"):
            names = _paired_by_name(graph) if _is_auto(state) else _checked(graph, state)
            fed = {name: x for name, x in graph.inputs.items() if name not in names}
            # Beside "decoder_input_ids", the plain names are the encoder's.
            prefix = "decoder_" if "decoder_input_ids" in fed else ""
            masks = ["decoder_attention_mask", f"{prefix}attention_mask"]
            mask = _first(fed, masks, (2,))
            fillable = (
                mask if mask and not isinstance(mask.shape[1], int) else None,
                _first(fed, [f"{prefix}position_ids"], (1, 2)),
                _first(fed, ["cache_position"], (1,)),
            )
            branch = _first(fed, ["use_cache_branch"], (0, 1))
            for info in filter(None, (*fillable, branch)):
                del fed[info.name]
            pairs = tuple(_pair(graph, *both, fed) for both in names.items())
        usual = [f"{prefix}input_ids", f"{prefix}inputs_embeds"]
        tokens = _first(fed, usual, (2, 3)) or _first(fed, list(fed), (2, 3))
        if tokens and any(pair.axis is not None for pair in pairs):
            return cls(pairs, tokens.name, *fillable, branch)
        return cls(pairs, None, None, None, None, branch)

    @property
    def filled(self) -> list[str]:
        return [x.name for x in (self.mask, self.positions, self.cache_positions, self.branch) if x]


def _is_auto(state: object) -> bool:
    return isinstance(state, str) and state == "auto"


def _first(
    fed: Mapping[str, Tensor], names: list[str], ranks: tuple[int, ...]
) -> TensorInfo | None:
    found = (name for name in names if name in fed and fed[name].ndim in ranks)
    return next((TensorInfo.of(fed[name], name) for name in found), None)


def _paired_by_name(graph: Core) -> dict[str, str]:
    names = {}
    for name in filter(lambda name: _STATE_LIKE.search(name.lower()), graph.inputs):
        guesses = (re.sub(old, new, name, count=1) for old, new in _CONVENTIONS)
        if present := next((x for x in guesses if x != name and x in graph.outputs), None):
            names[name] = present
    if not names:
        raise ModelError(
            "no input is named as the past of an output, as 'past_key_values.0.key' is of "
            "'present.0.key'; pair them yourself with state={input: output}"
        )
    return names


def _checked(graph: Core, state: object) -> dict[str, str]:
    if not isinstance(state, Mapping) or not state:
        raise ModelError(f"expected 'auto' or a mapping from inputs to outputs, got {state!r}")
    for past, present in state.items():
        for what, name, known in (
            ("input", past, graph.inputs),
            ("output", present, graph.outputs),
        ):
            if not isinstance(name, str) or name not in known:
                raise ModelError(expected_one_of(what, name, known))
    return dict(state)


def _pair(graph: Core, past: str, present: str, fed: Mapping[str, Tensor]) -> Pair:
    """A dynamic axis is as long as a fed input's of that name, or holds positions, or else is the
    batch."""
    x, y = graph.inputs[past], graph.outputs[present]
    if x.ndim != y.ndim or (x.dtype != y.dtype and not (is_float(x.dtype) and is_float(y.dtype))):
        raise ModelError(
            f"output {present!r} is {y.dtype} {y.shape}, "
            f"and cannot return as input {past!r}, which is {x.dtype} {x.shape}"
        )
    told: dict[Dim, InputAxis] = {}
    for name, tensor in fed.items():
        for axis, size in enumerate(tensor.shape):
            told.setdefault(size, InputAxis(name, axis))
    batch = next((InputAxis(name, 0) for name, tensor in fed.items() if tensor.ndim), 1)

    dynamic = [axis for axis, size in enumerate(x.shape) if not isinstance(size, int)]
    growing = next((axis for axis in dynamic if _grows(x.shape[axis], y.shape[axis])), None)
    if growing is None and _KEYS_OR_VALUES.search(past) and x.ndim > 2 and x.ndim - 2 in dynamic:
        growing = x.ndim - 2
    start: list[int | InputAxis] = []
    for axis, (size, made) in enumerate(zip(x.shape, y.shape, strict=True)):
        if isinstance(size, int):
            if isinstance(made, int) and made != size:
                raise ModelError(
                    f"output {present!r} of shape {y.shape} cannot return "
                    f"as input {past!r} of shape {x.shape}"
                )
            start.append(size)
        elif axis == growing:
            start.append(0)
        elif isinstance(made, int):
            start.append(made)
        else:
            start.append(told.get(size) or told.get(made) or batch)
    return Pair(TensorInfo.of(x, past), present, tuple(start), growing)


def _grows(past: Dim, present: Dim) -> bool:
    """Perhaps only up to a limit. A batch that is broadcast against another does not."""
    if not names_in(past) <= names_in(present):
        return False
    return any(Sizes(dict.fromkeys(names_in(present), n))[present] > n for n in (1, 8, 4096))
