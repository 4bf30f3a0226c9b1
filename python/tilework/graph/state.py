"""Which outputs of a graph return as its inputs, what exporters' names tell of the others, and how
the compiled graph takes them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from tilework.errors import ModelError, concerning, expected_one_of
from tilework.graph.checks import Condition
from tilework.graph.core import Core
from tilework.graph.dims import Dim, Shape, Sizes, names_in, symbol
from tilework.graph.dtypes import DType, is_float
from tilework.graph.facts import Facts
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
_OF_CROSS_ATTENTION = re.compile(r"past.*(encoder|cross)|(encoder|cross).*past")

# The sizes that a context tells a flow with caches, each as the length of an empty input.
PAST = "the past's length"
CROSS = "the encoder's length"
PADDED = "whether the mask is padded"
# And those that the caches tell.
CAPACITY = "the capacity"
CROSS_CAPACITY = "the capacity for the encoder"


class InputAxis(NamedTuple):
    name: str
    axis: int


class Pair(NamedTuple):
    """One tensor of the state."""

    past: TensorInfo
    present: str | None  # Without one, the first run is fed it, and it is kept.
    start: tuple[int | InputAxis, ...]  # The shape of the zeros that the first run gets.
    axis: int | None  # That of the positions, if it has some.
    is_cross: bool  # Whether those are an encoder's.


@dataclass(frozen=True)
class State:
    pairs: tuple[Pair, ...]
    batch: int | InputAxis
    count: int | InputAxis | None  # The positions that a run adds, if its inputs tell.
    # The inputs that a context can fill in.
    branch: TensorInfo | None  # Whether there is a past.
    mask: TensorInfo | None = None
    positions: TensorInfo | None = None
    cache_positions: TensorInfo | None = None

    @classmethod
    def read(cls, graph: Core, state: object) -> State:
        with concerning("state"):
            names = _paired_by_name(graph) if _is_auto(state) else _checked(graph, state)
            fed = {name: x for name, x in graph.inputs.items() if name not in names}
            # Beside "decoder_input_ids", the plain names are the encoder's.
            prefix = "decoder_" if "decoder_input_ids" in fed else ""
            mask = _first(fed, ["decoder_attention_mask", f"{prefix}attention_mask"], (2,))
            fillable = (
                mask if mask and not isinstance(mask.shape[1], int) else None,
                _first(fed, [f"{prefix}position_ids"], (1, 2)),
                _first(fed, ["cache_position"], (1,)),
            )
            branch = _first(fed, ["use_cache_branch"], (0, 1))
            for info in filter(None, (*fillable, branch)):
                del fed[info.name]
            if branch is None and _is_auto(state):
                names |= dict.fromkeys(filter(_OF_CROSS_ATTENTION.search, fed))
            axes = _Axes({name: x for name, x in fed.items() if name not in names})
            pairs = tuple(_pair(graph, *both, axes, bool(branch)) for both in names.items())

        growing = (p for p in pairs if p.axis is not None and not p.is_cross)
        past, present, start, axis, _ = next(growing, pairs[0]._replace(axis=None))
        if present is None or axis is None:
            return cls(pairs, axes.batch, None, branch)
        if tokens := _first(fed, [f"{prefix}input_ids", f"{prefix}inputs_embeds"], (2, 3)):
            batch, length = InputAxis(tokens.name, 0), InputAxis(tokens.name, 1)
            return cls(pairs, batch, length, branch, *fillable)
        added = graph.outputs[present].shape[axis] - past.shape[axis]
        count = added if isinstance(added, int) else axes.named.get(added)
        return cls(pairs, start[0] or 1, count, branch, *(fillable if count else ()))

    def lengths_apart(self, graph: Core) -> Facts | None:
        """Exporters let one name stand for the past's length, the mask's and the new positions'.
        These facts give each its own, if any two share one."""
        axes = {p.past.name: (p.axis, PAST) for p in self.pairs if p.axis and not p.is_cross}
        axes |= {self.mask.name: (1, CAPACITY)} if self.mask else {}
        shapes, meanings = {}, set[tuple[Dim, Dim]]()
        for name, x in graph.inputs.items():
            axis, length = axes.get(name, (None, ""))
            shapes[name] = tuple(symbol(length) if a == axis else n for a, n in enumerate(x.shape))
            meanings.update(zip(x.shape, shapes[name], strict=True))
        return Facts(shapes) if len(dict(meanings)) < len(meanings) else None

    @cached_property
    def filled(self) -> list[str]:
        return [x.name for x in (self.mask, self.positions, self.cache_positions, self.branch) if x]

    @cached_property
    def given(self) -> list[str]:
        return [pair.past.name for pair in self.pairs if pair.present is None]


class Cache(NamedTuple):
    """An input that holds the keys and values of one attention."""

    name: str
    pasts: tuple[str, str]
    is_cross: bool
    storage: DType
    shape: Shape  # Of the bytes for each position.


@dataclass(frozen=True)
class Phase:
    """How the flows for a context's first run, for its later ones or for all take the state."""

    caches: tuple[Cache, ...] = ()
    cross_length: Dim | None = None
    notes: Mapping[str, str] = field(default_factory=dict)  # Why each other state is no cache.
    replanned: str = ""  # Why a plan serves only one length of the past, if it does. Otherwise:
    pads_mask: bool = False  # Whether zeros fill the mask up to the capacity.
    numbers: Mapping[str, Dim] = field(default_factory=dict)  # Inputs that hold a size.
    checked: Mapping[Condition, str] = field(default_factory=dict)  # By each run, and by no plan.


class _Axes:
    """Those of the inputs that the caller must feed."""

    def __init__(self, fed: Mapping[str, Tensor]) -> None:
        self.named: dict[Dim, InputAxis] = {}
        for name, tensor in fed.items():
            for axis, size in enumerate(tensor.shape):
                self.named.setdefault(size, InputAxis(name, axis))
        self.batch = next((InputAxis(name, 0) for name, tensor in fed.items() if tensor.ndim), 1)


def _is_auto(state: object) -> bool:
    return isinstance(state, str) and state == "auto"


def _first(
    fed: Mapping[str, Tensor], names: list[str], ranks: tuple[int, ...]
) -> TensorInfo | None:
    found = (name for name in names if name in fed and fed[name].ndim in ranks)
    return next((TensorInfo.of(fed[name], name) for name in found), None)


def _paired_by_name(graph: Core) -> dict[str, str | None]:
    names: dict[str, str | None] = {}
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


def _checked(graph: Core, state: object) -> dict[str, str | None]:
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


def _pair(graph: Core, past: str, present: str | None, axes: _Axes, has_branch: bool) -> Pair:
    """A dynamic axis holds positions, or is as long as a fed input's of that name, or else is the
    batch."""
    x = graph.inputs[past]
    y = graph.outputs[present] if present else x
    if x.ndim != y.ndim or (x.dtype != y.dtype and not (is_float(x.dtype) and is_float(y.dtype))):
        raise ModelError(
            f"output {present!r} is {y.dtype} {y.shape}, "
            f"and cannot return as input {past!r}, which is {x.dtype} {x.shape}"
        )
    dynamic = [axis for axis, size in enumerate(x.shape) if not isinstance(size, int)]
    growing = next((axis for axis in dynamic if _grows(x.shape[axis], y.shape[axis])), None)
    if growing is None and _KEYS_OR_VALUES.search(past) and x.ndim > 2 and x.ndim - 2 in dynamic:
        growing = x.ndim - 2
    is_cross = x.ndim > 2 and bool(_OF_CROSS_ATTENTION.search(past))
    is_cross = is_cross and not _grows(x.shape[-2], y.shape[-2])
    if is_cross:
        growing = x.ndim - 2
        present = present if has_branch or y.shape != x.shape else None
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
            start.append(axes.named.get(size) or axes.named.get(made) or axes.batch)
    return Pair(TensorInfo.of(x, past), present, tuple(start), growing, is_cross)


def _grows(past: Dim, present: Dim) -> bool:
    """Perhaps only up to a limit. A batch that is broadcast against another does not."""
    if not names_in(past) <= names_in(present):
        return False
    return any(Sizes(dict.fromkeys(names_in(present), n))[present] > n for n in (1, 8, 4096))
