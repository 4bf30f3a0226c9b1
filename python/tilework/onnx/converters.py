"""The table from ONNX operators to the builder's nodes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from tilework.errors import ModelError, UnsupportedError
from tilework.graph import arguments
from tilework.graph.builder import Graph
from tilework.graph.dims import Dim, Shape
from tilework.graph.tensor import Tensor
from tilework.onnx import shape_rules, windows
from tilework.onnx.call import Call, Converter
from tilework.onnx.reader import element_type


def _plain(method: Callable[..., Tensor]) -> Converter:
    """For a builder method that takes the node's inputs and nothing else."""
    return lambda call: method(call.graph, *call.tensors(), name=call.name)


def _activation(function: str, a: str | float | None = None, b: float | None = None) -> Converter:
    """A string for `a` names the attribute that holds it."""

    def convert(call: Call) -> Tensor:
        first = call.attributes[a] if isinstance(a, str) else a
        return call.graph.activation(call.tensor(), function, first, b, name=call.name)

    return convert


def _chain(method: Callable[..., Tensor]) -> Converter:
    """For an operator with any number of inputs."""

    def convert(call: Call) -> Tensor:
        result, *others = call.tensors()
        if not others:
            return _identity(call)
        for other in others[:-1]:
            result = method(call.graph, result, other, name=call.inner("part"))
        return method(call.graph, result, others[-1], name=call.name)

    return convert


def _reshaping(rule: Callable[[Call, Shape], list[Dim]]) -> Converter:
    return lambda call: call.graph.reshape(
        call.tensor(), rule(call, call.tensor().shape), name=call.name
    )


def _reduce(function: str) -> Converter:
    def convert(call: Call) -> Tensor:
        axes = call.listed("axes", 1) or (
            [] if call.attributes.get("noop_with_empty_axes") else None
        )
        keepdims = bool(call.attributes["keepdims"])
        return call.graph._reduce(function, call.tensor(), axes, keepdims, {"name": call.name})

    return convert


def _identity(call: Call) -> Tensor:
    return call.graph.reshape(call.tensor(), call.tensor().shape, name=call.name)


def _batch_norm(call: Call) -> Tensor:
    if (
        call.attributes.get("training_mode")
        or call.output_count > 1
        or not call.attributes.get("spatial", 1)
    ):
        raise UnsupportedError("only inference, with statistics for each channel, is supported")
    x, scale, bias, mean, var = call.tensors()
    eps = call.attributes["epsilon"]
    return call.graph.batch_norm(
        x, mean=mean, var=var, scale=scale, bias=bias, eps=eps, name=call.name
    )


def _cast(call: Call) -> Tensor:
    return call.graph.cast(call.tensor(), element_type(call.attributes["to"]), name=call.name)


def _clip(call: Call) -> Tensor:
    graph, x = call.graph, call.tensor()
    if any(isinstance(bound, Tensor) for bound in call.inputs[1:]):
        if call.has(1):
            x = graph.maximum(
                x, call.tensor(1), name=call.inner("min") if call.has(2) else call.name
            )
        return graph.minimum(x, call.tensor(2), name=call.name) if call.has(2) else x
    low = call.known(1, "min").item() if call.has(1) else call.attributes.get("min", -math.inf)
    high = call.known(2, "max").item() if call.has(2) else call.attributes.get("max", math.inf)
    return graph.activation(x, "lu_bounded_relu", high, low, name=call.name)


def _concat(call: Call) -> Tensor:
    return call.graph.concat(call.tensors(), call.attributes["axis"], name=call.name)


def _dropout(call: Call) -> Tensor:
    if call.has(2) and call.known(2, "training_mode").item():
        raise UnsupportedError("training mode is not supported")
    return _identity(call)


def _flatten(call: Call) -> Tensor:
    return call.graph.flatten(call.tensor(), call.attributes["axis"], name=call.name)


def _gelu(call: Call) -> Tensor:
    graph, x = call.graph, call.tensor()
    if arguments.choice(call.attributes["approximate"], "approximate", ("none", "tanh")) == "none":
        return graph.activation(x, "gelu", name=call.name)
    # (1 + tanh(u)) / 2 is logistic(2u).
    slope = 2 * math.sqrt(2 / math.pi)
    square = graph.activation(x, "square", name=call.inner("square"))
    factor = graph.activation(square, "linear", 0.044715 * slope, slope, name=call.inner("factor"))
    argument = graph.mul(x, factor, name=call.inner("argument"))
    gate = graph.activation(argument, "logistic", name=call.inner("gate"))
    return graph.mul(x, gate, name=call.name)


def _gemm(call: Call) -> Tensor:
    given = call.attributes
    return call.graph.gemm(
        call.tensor(0),
        call.tensor(1),
        call.optional(2),
        given["alpha"],
        given["beta"],
        trans_a=bool(given["transA"]),
        trans_b=bool(given["transB"]),
        name=call.name,
    )


def _hard_sigmoid(call: Call) -> Tensor:
    alpha, beta = call.attributes["alpha"], call.attributes["beta"]
    line = call.graph.activation(call.tensor(), "linear", alpha, beta, name=call.inner("line"))
    return call.graph.activation(line, "bounded_relu", 1.0, name=call.name)


def _pad(call: Call) -> Tensor:
    x, pads, listed = call.tensor(), call.listed("pads", 1) or [], call.listed("axes", 3)
    axes = range(x.ndim) if listed is None else arguments.axes(listed, x.ndim)
    if len(pads) != 2 * len(axes):
        raise ModelError(f"expected {2 * len(axes)} pads, got {len(pads)}")
    if not all(isinstance(size, int) and size >= 0 for size in pads):
        raise UnsupportedError(f"pads must be fixed and not negative, got {pads}")
    widths = [(0, 0)] * x.ndim
    for i, axis in enumerate(axes):
        widths[axis] = pads[i], pads[len(axes) + i]
    value = call.attributes.get("value", 0.0)
    if call.has(2):
        value = call.tensor(2)
        value = call.graph.reshape(value, (), name=call.inner("value")) if value.ndim else value
    return call.graph.pad(x, widths, call.attributes["mode"], value, name=call.name)


def _softmax(call: Call) -> Tensor:
    graph, x = call.graph, call.tensor()
    axis = arguments.axis(call.attributes["axis"], x.ndim)
    if call.version >= 13 or axis == x.ndim - 1:
        return graph.softmax(x, axis, name=call.name)
    # Before opset 13 it ran over all the axes from `axis` on.
    rows = graph.softmax(graph.flatten(x, axis, name=call.inner("rows")), name=call.name)
    return graph.reshape(rows, x.shape, name=call.inner("shape"))


def _split(call: Call) -> Sequence[Tensor]:
    x, parts = call.tensor(), call.output_count
    axis = arguments.axis(call.attributes["axis"], x.ndim)
    sizes = call.listed("split", 1)
    if sizes is None:
        most = (x.shape[axis] + parts - 1) // parts
        sizes = [most] * (parts - 1) + [x.shape[axis] - most * (parts - 1)]
    return call.graph.split(x, sizes, axis, name=call.name)


def _transpose(call: Call) -> Tensor:
    return call.graph.transpose(call.tensor(), call.attributes.get("perm"), name=call.name)


CONVERTERS: dict[str, Converter] = {
    "Abs": _activation("abs"),
    "Add": _plain(Graph.add),
    "AveragePool": windows.average_pool,
    "BatchNormalization": _batch_norm,
    "Cast": _cast,
    "Clip": _clip,
    "Concat": _concat,
    "Conv": windows.conv,
    "ConvTranspose": windows.conv_transpose,
    "Div": _plain(Graph.div),
    "Dropout": _dropout,
    "Elu": _activation("elu", "alpha"),
    "Flatten": _flatten,
    "Gelu": _gelu,
    "Gemm": _gemm,
    "GlobalAveragePool": _plain(Graph.global_avg_pool),
    "GlobalMaxPool": _plain(Graph.global_max_pool),
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": _activation("hard_swish"),
    "Identity": _identity,
    "LeakyRelu": _activation("leaky_relu", "alpha"),
    "MatMul": _plain(Graph.matmul),
    "Max": _chain(Graph.maximum),
    "MaxPool": windows.max_pool,
    "Min": _chain(Graph.minimum),
    "Mul": _plain(Graph.mul),
    "Neg": _activation("linear", -1.0, -0.0),
    "Pad": _pad,
    "ReduceMax": _reduce("maximum"),
    "ReduceMean": _reduce("mean"),
    "ReduceMin": _reduce("minimum"),
    "ReduceSum": _reduce("sum"),
    "Relu": _activation("relu"),
    "Reshape": _reshaping(shape_rules.reshaped),
    "Sigmoid": _activation("logistic"),
    "Softmax": _softmax,
    "Softplus": _activation("soft_relu"),
    "Split": _split,
    "Sqrt": _activation("sqrt"),
    "Squeeze": _reshaping(shape_rules.squeezed),
    "Sub": _plain(Graph.sub),
    "Sum": _chain(Graph.add),
    "Swish": _activation("swish", "alpha"),
    "Tanh": _activation("tanh"),
    "Transpose": _transpose,
    "Unsqueeze": _reshaping(shape_rules.unsqueezed),
}
