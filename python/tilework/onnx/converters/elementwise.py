"""Converters of the operators that treat each element alone."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

from tilework.graph import arguments
from tilework.graph.builder import Graph
from tilework.graph.dtypes import FLOATS
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call, Converter, Table, plain
from tilework.onnx.tensors import element_type


def _applying(name: str) -> Converter:
    return lambda call: call.graph.apply(name, *call.tensors())


def _chain(method: Callable[..., Tensor]) -> Converter:
    """For an operator with any number of inputs."""
    return lambda call: functools.reduce(functools.partial(method, call.graph), call.tensors())


def _activation(function: str, attribute: str | None = None) -> Callable[[Call], Tensor | None]:
    def convert(call: Call) -> Tensor | None:
        if call.operand().dtype not in FLOATS:
            return None
        a = call.attributes[attribute] if attribute else None
        return call.graph.activation(call.tensor(), function, a)

    return convert


def _mean(call: Call) -> Tensor:
    return call.graph.div(functools.reduce(call.graph.add, call.tensors()), len(call.inputs))


def _negative(call: Call) -> Tensor:
    x = call.tensor()
    if x.dtype in FLOATS:
        return call.graph.activation(x, "linear", -1.0, -0.0)
    return call.graph.apply("negative", x)


def _power(call: Call) -> Tensor:
    graph, x = call.graph, call.tensor()
    if x.dtype in FLOATS and call.is_constant(1) and set(call.operand(1).shape) <= {1}:
        exponent = call.constant(1, "the exponent")
        cheaper: dict[float, Callable[[], Tensor]] = {
            1: lambda: x,
            2: lambda: graph.activation(x, "square"),
            3: lambda: graph.activation(x, "square") * x,
            0.5: lambda: graph.activation(x, "sqrt"),
            -0.5: lambda: 1 / graph.activation(x, "sqrt"),
            -1: lambda: 1 / x,
        }
        if exponent.ndim <= x.ndim and exponent.item() in cheaper:
            return cheaper[exponent.item()]()
    return graph.apply("power", x, call.tensor(1))


def _mod(call: Call) -> Tensor:
    return call.graph.apply("fmod" if call.attributes["fmod"] else "remainder", *call.tensors())


def _bit_shift(call: Call) -> Tensor:
    direction = arguments.choice(call.attributes["direction"], "direction", ("LEFT", "RIGHT"))
    return call.graph.apply(f"{direction.lower()}_shift", *call.tensors())


def _is_inf(call: Call) -> Tensor:
    x, given = call.tensor(), call.attributes
    if given["detect_positive"] and given["detect_negative"]:
        return call.graph.apply("equal", call.graph.apply("abs", x), math.inf)
    sought = (
        math.inf
        if given["detect_positive"]
        else -math.inf
        if given["detect_negative"]
        else math.nan
    )
    return call.graph.apply("equal", x, sought)


def _clip(call: Call) -> Tensor:
    graph, x = call.graph, call.tensor()
    bounds = [call.attributes.get("min"), call.attributes.get("max")]
    if x.dtype in FLOATS and all(call.is_constant(port) for port in (1, 2) if call.has(port)):
        low, high = (
            call.constant(port, "a bound").item() if call.has(port) else bounds[port - 1]
            for port in (1, 2)
        )
        high, low = math.inf if high is None else high, -math.inf if low is None else low
        return graph.activation(x, "lu_bounded_relu", high, low)
    for port, method in ((1, graph.maximum), (2, graph.minimum)):
        bound = call.tensor(port) if call.has(port) else bounds[port - 1]
        x = x if bound is None else method(x, bound)
    return x


def _gelu(call: Call) -> Tensor | None:
    form = arguments.choice(call.attributes["approximate"], "approximate", ("none", "tanh"))
    return _activation("gelu" if form == "none" else "gelu_tanh")(call)


def _hard_sigmoid(call: Call) -> Tensor:
    alpha, beta = call.attributes["alpha"], call.attributes["beta"]
    line = call.graph.activation(call.tensor(), "linear", alpha, beta)
    return call.graph.activation(line, "bounded_relu", 1.0)


def _prelu(call: Call) -> Tensor:
    x, slope = call.tensors()
    return call.graph.prelu(
        x, call.graph.reshape(slope, (*[1] * (x.ndim - slope.ndim), *slope.shape))
    )


_SAME_NAME = (
    *(
        "Abs",
        "Acos",
        "Acosh",
        "Asin",
        "Asinh",
        "Atan",
        "Atanh",
        "Ceil",
        "Cos",
        "Cosh",
        "Equal",
        "Erf",
    ),
    *("Exp", "Expm1", "Floor", "Greater", "Less", "Log", "Log1p", "Round", "Sign", "Sin", "Sinh"),
    *("Sqrt", "Tan", "Tanh", "Where"),
)

CONVERTERS: Table = {
    **{op: _applying(op.lower()) for op in _SAME_NAME},
    "Add": plain(Graph.add),
    "And": _applying("bitwise_and"),
    "BitShift": _bit_shift,
    "BitwiseAnd": _applying("bitwise_and"),
    "BitwiseNot": _applying("invert"),
    "BitwiseOr": _applying("bitwise_or"),
    "BitwiseXor": _applying("bitwise_xor"),
    "Cast": lambda call: call.graph.cast(call.tensor(), element_type(call.attributes["to"])),
    "CastLike": lambda call: call.graph.cast(call.tensor(), call.operand(1).dtype),
    "Clip": _clip,
    "Div": plain(Graph.div),
    "Elu": _activation("elu", "alpha"),
    "Gelu": _gelu,
    "GreaterOrEqual": _applying("greater_equal"),
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": _activation("hard_swish"),
    "IsInf": _is_inf,
    "IsNaN": lambda call: call.graph.apply("not_equal", call.tensor(), call.tensor()),
    "LeakyRelu": _activation("leaky_relu", "alpha"),
    "LessOrEqual": _applying("less_equal"),
    "Max": _chain(Graph.maximum),
    "Mean": _mean,
    "Min": _chain(Graph.minimum),
    "Mod": _mod,
    "Mul": plain(Graph.mul),
    "Neg": _negative,
    "Not": lambda call: call.graph.apply("equal", call.tensor(), False),
    "Or": _applying("bitwise_or"),
    "Pow": _power,
    "PRelu": _prelu,
    "Reciprocal": lambda call: call.graph.div(1, call.tensor()),
    "Relu": _activation("relu"),
    "Sigmoid": _activation("logistic"),
    "Softplus": _activation("soft_relu"),
    "Sub": plain(Graph.sub),
    "Sum": _chain(Graph.add),
    "Swish": _activation("swish", "alpha"),
    "Xor": _applying("bitwise_xor"),
}
