"""Products and activations that ONNX Runtime has fused. They are spelled out, and fuse again."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from tilework.errors import ModelError, UnsupportedError, expected_one_of
from tilework.graph.builder import Graph
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call
from tilework.onnx.converters import matrix, windows
from tilework.onnx.converters.microsoft.signature import ByName, signature, with_bias

WINDOW: dict[str, object] = {
    "auto_pad": "NOTSET",
    **dict.fromkeys(("kernel_shape", "pads", "strides", "dilations"), list),
}

# How many parameters each takes, and the function of the graph, x and those.
_ACTIVATIONS: dict[str, tuple[int, Callable[..., Tensor]]] = {
    "": (0, lambda g, x: x),
    "Clip": (2, lambda g, x, low, high: g.activation(x, "lu_bounded_relu", high, low)),
    "Elu": (1, lambda g, x, a: g.activation(x, "elu", a)),
    "HardSigmoid": (
        2,
        lambda g, x, a, b: g.activation(g.activation(x, "linear", a, b), "bounded_relu", 1),
    ),
    "HardSwish": (0, lambda g, x: g.activation(x, "hard_swish")),
    "LeakyRelu": (1, lambda g, x, a: g.activation(x, "leaky_relu", a)),
    "ParametricSoftplus": (2, lambda g, x, a, b: g.activation(x * b, "soft_relu") * a),
    "Relu": (0, Graph.relu),
    "ScaledTanh": (2, lambda g, x, a, b: g.activation(x, "tanh", a, b)),
    "Selu": (2, lambda g, x, a, gamma: g.activation(x, "elu", a) * gamma),
    "Sigmoid": (0, lambda g, x: g.activation(x, "logistic")),
    "Softplus": (0, lambda g, x: g.activation(x, "soft_relu")),
    "Softsign": (0, lambda g, x: x / (g.activation(x, "abs") + 1)),
    "Tanh": (0, lambda g, x: g.activation(x, "tanh")),
    "ThresholdedRelu": (1, lambda g, x, a: g.where(g.apply("greater", x, a), x, 0)),
}


def _activated(call: Call, x: Tensor, parameters: Sequence[float]) -> Tensor:
    name = call.attributes["activation"]
    if name not in _ACTIVATIONS:
        raise UnsupportedError(expected_one_of("activation", name, _ACTIVATIONS))
    count, function = _ACTIVATIONS[name]
    if len(parameters) < count:
        raise ModelError(f"expected {count} parameters for {name}, got {len(parameters)}")
    return function(call.graph, x, *parameters[:count])


@signature("X W B? Z?", **WINDOW, group=1, activation="", activation_params=list)
def _conv(call: Call) -> Tensor:
    y = windows.CONVERTERS["Conv"](replace(call, inputs=call.inputs[:3]))
    assert isinstance(y, Tensor)
    y = y + call.tensor(3) if call.has(3) else y
    return _activated(call, y, call.attributes.get("activation_params", ()))


_GEMM_PARAMETERS = "activation_alpha", "activation_beta", "activation_gamma"


@signature(
    "A B C?",
    alpha=1.0,
    beta=1.0,
    transA=0,
    transB=0,
    activation="",
    **dict.fromkeys(_GEMM_PARAMETERS, float),
)
def _gemm(call: Call) -> Tensor:
    given = call.attributes
    named = [given[name] for name in _GEMM_PARAMETERS if name in given]
    return _activated(call, matrix.gemm(call), named if "activation_alpha" in given else ())


@signature("A B", alpha=1.0, transA=0, transB=0, transBatchA=0, transBatchB=0)
def _matmul(call: Call) -> Tensor:
    given = call.attributes

    def factor(x: Tensor, name: str) -> Tensor:
        if x.ndim < 2:
            return x
        *batches, rows, columns = axes = list(range(x.ndim))
        if given[f"transBatch{name}"]:
            rows, *batches, columns = axes
        order = [*batches, columns, rows] if given[f"trans{name}"] else [*batches, rows, columns]
        return x if order == axes else call.graph.transpose(x, order)

    y = factor(call.tensor(0), "A") @ factor(call.tensor(1), "B")
    return y if given["alpha"] == 1 else y * given["alpha"]


def _gelu(inputs: str, function: str) -> Callable[[Call], Tensor]:
    @signature(inputs)
    def convert(call: Call) -> Tensor:
        return call.graph.activation(with_bias(call, call.tensor(), 1), function)

    return convert


@signature("X", alpha=1.702)
def _quick_gelu(call: Call) -> Tensor:
    return call.graph.activation(call.tensor(), "swish", call.attributes["alpha"])


CONVERTERS: ByName = {
    "BiasGelu": _gelu("A B", "gelu"),
    "FastGelu": _gelu("X bias?", "gelu_tanh"),
    "FusedConv": _conv,
    "FusedGemm": _gemm,
    "FusedMatMul": _matmul,
    "Gelu": _gelu("X", "gelu"),
    "QuickGelu": _quick_gelu,
}
