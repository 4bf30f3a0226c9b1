"""Operations that treat each element alone."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tilework.errors import ModelError
from tilework.graph import arguments
from tilework.graph.checks import Checks
from tilework.graph.dims import Shape
from tilework.graph.dtypes import ALL_TYPES, BOOL, NUMBERS, DType
from tilework.graph.nodes.op import Op, Role

__all__ = ["Activation", "BatchNorm", "Binary", "BitCast", "Cast", "Formula", "Gate", "Map", "Term"]

# The parameters of each function, with the defaults that give its usual form.
ACTIVATIONS: dict[str, dict[str, float]] = {
    "identity": {},
    "relu": {},
    "bounded_relu": {"a": 6.0},
    "lu_bounded_relu": {"a": 6.0, "b": 0.0},
    "leaky_relu": {"a": 0.01},
    "linear": {"a": 1.0, "b": 0.0},
    "abs": {},
    "square": {},
    "sqrt": {},
    "logistic": {},
    "tanh": {"a": 1.0, "b": 1.0},
    "soft_relu": {},
    "elu": {"a": 1.0},
    "hard_swish": {},
    "swish": {"a": 1.0},
    "mish": {},
    "gelu": {},
    "gelu_tanh": {},
    "exp": {},
    "log": {},
    "erf": {},
}
_PYTORCH_NAMES = {
    "relu6": "bounded_relu",
    "sigmoid": "logistic",
    "softplus": "soft_relu",
    "hardswish": "hard_swish",
    "silu": "swish",
}


@dataclass(eq=False, repr=False)
class Activation(Op):
    function: str
    a: float = 0.0
    b: float = 0.0
    role = Role.ELEMENTWISE
    carries_narrow = True

    @classmethod
    def read(cls, function: object, a: object = None, b: object = None) -> Activation:
        name = arguments.choice(function, "activation", [*ACTIVATIONS, *_PYTORCH_NAMES])
        name = _PYTORCH_NAMES.get(name, name)
        parameters = dict(ACTIVATIONS[name])
        for key, value in (("a", a), ("b", b)):
            if value is not None:
                if key not in parameters:
                    raise ModelError(f"the activation {name!r} takes no parameter {key!r}")
                parameters[key] = arguments.number(value, key)
        return cls(name, **parameters)

    @classmethod
    def read_fused(cls, activation: object) -> Activation | None:
        """The `activation=` of a matrix node: None, a name, (name, a) or (name, a, b)."""
        if not arguments.is_sequence(activation):
            return None if activation is None else cls.read(activation)
        parts = arguments.items(activation, "activation")
        if not 1 <= len(parts) <= 3:
            raise ModelError(f"expected (name, a, b) for activation, got {activation!r}")
        return cls.read(*parts)

    @property
    def kind(self) -> str:
        return self.function

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        return [inputs[0]]

    def flops(self, inputs: Sequence[tuple[int, ...]], outputs: int) -> int:
        return outputs


@dataclass(eq=False, repr=False)
class Binary(Op):
    """add, subtract, multiply, divide, maximum or minimum, with broadcasting."""

    function: str
    dtypes = NUMBERS
    role = Role.ELEMENTWISE
    takes_epilogue = True
    carries_narrow = True

    @property
    def kind(self) -> str:
        return self.function

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        return [check.broadcast(*inputs)]

    def flops(self, inputs: Sequence[tuple[int, ...]], outputs: int) -> int:
        return outputs


# By NumPy's names: how many operands each takes, and of which of its kinds of dtype.
FUNCTIONS: dict[str, tuple[int, str]] = {
    **dict.fromkeys(["sqrt", "exp", "expm1", "log", "log1p", "erf", "sin", "cos", "tan"], (1, "f")),
    **dict.fromkeys(
        ["asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"], (1, "f")
    ),
    **dict.fromkeys(["floor", "ceil", "round", "negative", "abs", "sign"], (1, "fiu")),
    "invert": (1, "iu"),
    **dict.fromkeys(["add", "subtract", "multiply", "divide", "maximum", "minimum"], (2, "fiu")),
    **dict.fromkeys(["power", "remainder", "fmod"], (2, "fiu")),
    **dict.fromkeys(["equal", "not_equal", "less", "less_equal"], (2, "fiub")),
    **dict.fromkeys(["bitwise_and", "bitwise_or", "bitwise_xor"], (2, "iub")),
    **dict.fromkeys(["left_shift", "right_shift"], (2, "iu")),
    "where": (3, "fiub"),
}
ARITHMETIC = ("add", "subtract", "multiply", "divide", "maximum", "minimum")
_STEPPED = ("floor", "ceil", "round", "sign", "remainder", "fmod")
_COMPARISONS = ("equal", "not_equal", "less", "less_equal")


@dataclass(eq=False, repr=False)
class Map(Op):
    """One of `FUNCTIONS`, with broadcasting. Unlike the two above, it is never an epilogue."""

    function: str
    dtypes = ALL_TYPES
    role = Role.ELEMENTWISE

    @property
    def kind(self) -> str:
        return self.function

    @property
    def own_ports(self) -> tuple[int, ...]:
        return {"where": (0,), "power": (1,)}.get(self.function, ())

    @property
    def rounds(self) -> bool:
        return self.function in (*_STEPPED, *_COMPARISONS)

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        return [functools.reduce(check.broadcast, inputs)]

    def result_types(self, inputs: DType) -> list[DType]:
        if inputs.kind not in FUNCTIONS[self.function][1]:
            raise ModelError(f"{self.function} is not defined for {inputs}")
        return [BOOL if self.function in _COMPARISONS else inputs]

    def flops(self, inputs: Sequence[tuple[int, ...]], outputs: int) -> int:
        return outputs


@dataclass(eq=False, repr=False)
class Gate(Op):
    """The activation of that `half` of the last axis, times the other. Only a pass makes these."""

    activation: Activation
    half: int
    carries_narrow = True

    @property
    def kind(self) -> str:
        return f"{self.activation.kind} gate"

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        [(*rows, columns)] = inputs
        return [(*rows, columns // 2)]

    def flops(self, inputs: Sequence[tuple[int, ...]], outputs: int) -> int:
        return 2 * outputs


class Term(NamedTuple):
    op: Op
    operands: tuple[int, ...]  # The formula's inputs are numbered first, and then its terms.


@dataclass(eq=False, repr=False)
class Formula(Op):
    """Element-wise operations that one step computes. The last gives its result."""

    terms: tuple[Term, ...]
    most_values = 16  # Inputs and terms.
    most_layouts = 4  # The ways in which its inputs and its result lie and broadcast.
    role = Role.ELEMENTWISE

    @property
    def kind(self) -> str:
        return " + ".join(term.op.kind for term in self.terms)

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        return [functools.reduce(check.broadcast, inputs)]

    def flops(self, inputs: Sequence[tuple[int, ...]], outputs: int) -> int:
        return len(self.terms) * outputs


@dataclass(eq=False, repr=False)
class BatchNorm(Op):
    """Ports are the input, the mean, the variance, the scale and the bias. Channels are axis 1."""

    eps: float
    kind = "batch_norm"

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        x, *parameters = inputs
        check.require(len(x) >= 2, f"expected an input (batch, channels, ...), got shape {x}")
        for shape, what in zip(parameters, ("mean", "var", "scale", "bias"), strict=True):
            if shape or what in ("mean", "var"):
                check.vector(shape, x[1], what)
        return [x]


@dataclass(eq=False, repr=False)
class Cast(Op):
    """A copy into another element type; once lowered, also into another order of axes."""

    to: DType
    kind = "cast"
    dtypes = ALL_TYPES
    role = Role.ELEMENTWISE

    @property
    def rounds(self) -> bool:
        return self.to.kind != "f"

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        return [inputs[0]]

    def result_types(self, inputs: DType) -> list[DType]:
        return [self.to]


@dataclass(eq=False, repr=False)
class BitCast(Op):
    """The same bits, as another type of that size."""

    to: DType
    kind = "bit_cast"
    dtypes = ALL_TYPES

    @property
    def rounds(self) -> bool:
        return True

    def shapes(self, inputs: Sequence[Shape], check: Checks) -> list[Shape]:
        return [inputs[0]]

    def result_types(self, inputs: DType) -> list[DType]:
        if inputs.itemsize != self.to.itemsize:
            raise ModelError(f"expected a type of the size of {inputs}, got {self.to}")
        return [self.to]
