"""Operators on bytes. They become floats between two conversions, which compiling takes away."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from tilework.errors import ModelError
from tilework.graph.builder import Graph
from tilework.graph.checks import Checks
from tilework.graph.dtypes import BYTES, FLOAT32, INT32
from tilework.graph.layers.operands import as_type
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call, Converter
from tilework.onnx.converters import quantization, recurrent, reduction, windows
from tilework.onnx.converters.microsoft.fused import WINDOW
from tilework.onnx.converters.microsoft.signature import (
    ByName,
    Only,
    Required,
    signature,
    with_bias,
)
from tilework.onnx.shape_rules import shaped

_UNARY = "X x_scale x_zero_point? y_scale y_zero_point?"


def _scalar(call: Call, port: int) -> Tensor:
    x = call.tensor(port)
    return shaped(call, x, "a scale or a zero point", 1) if x.ndim else x


def _zero_point(call: Call, port: int) -> Tensor | float:
    return _scalar(call, port) if call.has(port) else 0


def _bytes(x: Tensor) -> Tensor:
    if x.dtype not in BYTES:
        raise ModelError(f"expected int8 or uint8, got {x.dtype}")
    return x


def dequantized(call: Call, x: Tensor, scale_port: int, zero_port: int) -> Tensor:
    return call.graph.dequantize(_bytes(x), _scalar(call, scale_port), _zero_point(call, zero_port))


def _real(call: Call, port: int = 0) -> Tensor:
    """The operand at that port, by the scale and the zero point that follow it."""
    return dequantized(call, call.tensor(port), port + 1, port + 2)


def _stored(call: Call, y: object, port: int, like: int = 0) -> Tensor:
    """By the scale at that port and the zero point after it, or else in the type of an operand."""
    assert isinstance(y, Tensor)
    dtype = call.operand(port + 1 if call.has(port + 1) else like).dtype
    return call.graph.quantize(y, _scalar(call, port), _zero_point(call, port + 1), dtype)


def _binary(method: Callable[[Graph, Tensor, Tensor], Tensor]) -> Converter:
    @signature("A a_scale a_zero_point? B b_scale b_zero_point? c_scale c_zero_point?")
    def convert(call: Call) -> Tensor:
        return _stored(call, method(call.graph, _real(call, 0), _real(call, 3)), 6)

    return convert


@signature(_UNARY)
def _sigmoid(call: Call) -> Tensor:
    return _stored(call, call.graph.activation(_real(call), "logistic"), 3)


@signature(_UNARY, alpha=0.01)
def _leaky_relu(call: Call) -> Tensor:
    y = call.graph.activation(_real(call), "leaky_relu", call.attributes["alpha"])
    return _stored(call, y, 3)


@signature(_UNARY, axis=-1, opset=Required(int))
def _softmax(call: Call) -> Tensor:
    on_floats = replace(call, inputs=[_real(call)], version=call.attributes["opset"])
    return _stored(call, reduction.CONVERTERS["Softmax"](on_floats), 3)


@signature("condition X x_scale x_zero_point Y y_scale y_zero_point z_scale z_zero_point")
def _where(call: Call) -> Tensor:
    return _stored(call, call.graph.where(call.tensor(), _real(call, 1), _real(call, 4)), 7)


@signature("y_scale y_zero_point X x_scale x_zero_point ...", axis=Required(int))
def _concat(call: Call) -> Tensor:
    if len(call.inputs) % 3 != 2:
        raise ModelError("expected a scale and a zero point for each tensor")
    parts = [_real(call, port) for port in range(2, len(call.inputs), 3)]
    return _stored(call, call.graph.concat(parts, call.attributes["axis"]), 0)


def _in_either_layout(call: Call, convert: Converter) -> Tensor:
    """`convert` takes the channels first."""
    graph, x, moves = call.graph, call.tensor(), call.attributes.get("channels_last", True)
    if moves:
        x = graph.transpose(x, (0, x.ndim - 1, *range(1, x.ndim - 1)))
    y = convert(replace(call, inputs=[x, *call.inputs[1:]]))
    assert isinstance(y, Tensor)
    return graph.transpose(y, (0, *range(2, y.ndim), 1)) if moves else y


def _pooled(call: Call, operator: str) -> Tensor:
    def convert(call: Call) -> Tensor:
        return _stored(call, windows.CONVERTERS[operator](replace(call, inputs=[_real(call)])), 3)

    return _in_either_layout(call, convert)


_POOL = WINDOW | {"kernel_shape": Required(list), "ceil_mode": 0}


@signature(_UNARY, **_POOL | {"dilations": Only([])}, count_include_pad=0, channels_last=0)
def _average_pool(call: Call) -> Tensor:
    given = call.attributes
    if given["ceil_mode"] and given["count_include_pad"] and given["auto_pad"] == "NOTSET":
        # Unlike in AveragePool, what hangs over the end counts as padding.
        kernel, rank = given["kernel_shape"], len(given["kernel_shape"])
        pads, strides = given.get("pads", [0] * 2 * rank), given.get("strides", [1] * rank)
        ends = zip(pads[rank:], strides, kernel, strict=True)
        given.update(ceil_mode=0, pads=[*pads[:rank], *(min(p + s, k) - 1 for p, s, k in ends)])
    return _pooled(call, "AveragePool")


@signature(_UNARY, channels_last=0)
def _global_average_pool(call: Call) -> Tensor:
    return _pooled(call, "GlobalAveragePool")


@signature("x", **_POOL, storage_order=Only(0))
def _channels_last_max_pool(call: Call) -> Tensor:
    return _in_either_layout(call, windows.CONVERTERS["MaxPool"])


@signature(
    "x x_scale x_zero_point w w_scale w_zero_point y_scale y_zero_point B?",
    **WINDOW,
    group=1,
    channels_last=0,
)
def _conv(call: Call) -> Tensor:
    return _in_either_layout(call, quantization.CONVERTERS["QLinearConv"])


@signature(
    "A a_scale a_zero_point? B b_scale b_zero_point? C? y_scale? y_zero_point?",
    alpha=1.0,
    transA=0,
    transB=0,
)
def _gemm(call: Call) -> Tensor:
    graph, given, c = call.graph, call.attributes, call.optional(6)
    trans_a, trans_b, alpha = bool(given["transA"]), bool(given["transB"]), given["alpha"]
    a = shaped(call, _real(call), "A", None, None)
    b = shaped(call, _bytes(call.tensor(3)), "B", None, None)
    b = graph.dequantize(b, call.tensor(4), call.tensor_or(5, 0), 0 if trans_b else 1)
    if c is not None:  # It counts in the unit of the sums.
        if c.dtype != INT32:
            raise ModelError(f"expected int32 for C, got {c.dtype}")
        c = graph.cast(c, FLOAT32) * (call.tensor(1) * call.tensor(4) * alpha)
    y = graph.gemm(a, b, c, alpha, trans_a=trans_a, trans_b=trans_b)
    return _stored(call, y, 7) if call.has(7) else y


def scaled_product(
    call: Call, a: Tensor, a_zero: Tensor | None, b_zero: Tensor | None, scale: Tensor
) -> Tensor:
    """The exact product with the second input, times a scale that broadcasts against it."""
    operands = replace(call, inputs=[a, call.operand(1), a_zero, b_zero])
    sums = call.graph.cast(quantization.integer_matmul(operands), FLOAT32)
    return as_type(call.core, sums * as_type(call.core, scale, FLOAT32), scale.dtype)


@signature("A B a_scale b_scale a_zero_point? b_zero_point? bias?")
def _matmul_to_float(call: Call) -> Tensor:
    scale = call.tensor(2) * call.tensor(3)
    y = scaled_product(call, call.tensor(), call.optional(4), call.optional(5), scale)
    return with_bias(call, y, 6)


@signature("A B b_scale b_zero_point? bias?")
def _dynamic_matmul(call: Call) -> Tensor:
    a, scale, zero_point = quantization.quantize_dynamically(call)
    y = scaled_product(call, a, zero_point, call.optional(3), scale * call.tensor(2))
    return with_bias(call, y, 4)


@signature(
    "X W R B? sequence_lens? initial_h? initial_c? P? W_scale W_zero_point R_scale R_zero_point",
    direction="forward",
    hidden_size=int,
    input_forget=0,
    clip=float,
    activations=list,
    activation_alpha=list,
    activation_beta=list,
)
def _dynamic_lstm(call: Call) -> tuple[Tensor, ...]:
    """The weights are dequantised, and the input and the state are not rounded."""
    graph = call.graph

    def weights(port: int, scale_port: int) -> Tensor:
        w = _bytes(call.tensor(port))
        Checks().rank(w.shape, 3, "weights (directions, features, 4 * units)")
        terms = (call.tensor(scale_port + i) for i in range(2))
        scale, zero_point = (graph.reshape(term, (w.shape[0], 1, -1)) for term in terms)
        return graph.transpose(graph.dequantize(w, scale, zero_point), (0, 2, 1))

    inputs = [call.operand(), weights(1, 8), weights(2, 10), *call.inputs[3:8]]
    return recurrent.lstm(replace(call, inputs=inputs))


def _standard(operator: str) -> Converter:
    """These came before ONNX's own took 16 and 4 bits."""
    return signature("x scale zero_point?", axis=int)(quantization.CONVERTERS[operator])


CONVERTERS: ByName = {
    "DequantizeLinear": _standard("DequantizeLinear"),
    "DynamicQuantizeLSTM": _dynamic_lstm,
    "DynamicQuantizeMatMul": _dynamic_matmul,
    "MatMulIntegerToFloat": _matmul_to_float,
    "NhwcMaxPool": _channels_last_max_pool,
    "QGemm": _gemm,
    "QLinearAdd": _binary(Graph.add),
    "QLinearAveragePool": _average_pool,
    "QLinearConcat": _concat,
    "QLinearConv": _conv,
    "QLinearGlobalAveragePool": _global_average_pool,
    "QLinearLeakyRelu": _leaky_relu,
    "QLinearMul": _binary(Graph.mul),
    "QLinearSigmoid": _sigmoid,
    "QLinearSoftmax": _softmax,
    "QLinearWhere": _where,
    "QuantizeLinear": _standard("QuantizeLinear"),
}
