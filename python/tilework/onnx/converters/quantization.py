"""Converters of the quantised operators. The QLinear ones become QDQ, which compiling fuses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tilework.errors import ModelError, UnsupportedError
from tilework.graph import arguments, nodes
from tilework.graph.block_derivations import Encoding, FromIntegers
from tilework.graph.derivations import derived
from tilework.graph.dims import Dim, Sizes
from tilework.graph.dtypes import BYTES, FLOAT32, FLOATS, INT8, INT32, UINT8, DType
from tilework.graph.layers.operands import arange, as_type
from tilework.graph.layers.real_values import per_channel
from tilework.graph.tensor import Tensor, data_of
from tilework.graph.weights import Lazy
from tilework.onnx.call import Call, Table
from tilework.onnx.converters import windows
from tilework.onnx.known import Known
from tilework.onnx.shape_rules import shaped
from tilework.onnx.tensors import NARROW_INTEGERS, element_type


def _quantize(call: Call) -> Tensor:
    """To integers of 8 or 16 bits."""
    code = call.attributes.get("output_dtype")
    dtype = call.operand(2).dtype if call.has(2) else element_type(code) if code else UINT8
    if dtype.kind not in "iu":
        raise UnsupportedError(f"expected to quantise to integers of 8 or 16 bits, got {dtype}")
    return call.graph.quantize(*_quantization(call), dtype, call.attributes.get("axis", 1))


def _dequantize(call: Call) -> Tensor:
    """From integers. Those of 4 or 2 bits must be constant."""
    code = call.attributes.get("output_dtype")
    dtype, block = (
        element_type(code) if code else call.operand(1).dtype,
        call.attributes.get("block_size"),
    )
    ports = [port for port in range(3) if call.has(port)]
    if block and (matrix := matrix_in_blocks(call, ports, call.axis(), block, dtype)):
        y = call.core.operand(matrix)
        return call.graph.reshape(y, y.shape) if call.axis() else call.graph.transpose(y, (1, 0))
    y = call.graph.dequantize(*_quantization(call), call.attributes.get("axis", 1))
    return as_type(call.core, y, dtype)


def matrix_in_blocks(
    call: Call, ports: Sequence[int], axis: int, block: int, dtype: DType
) -> Lazy | None:
    """With that axis last. The ports are the integers, the scales and perhaps the zero points,
    which must be constant, and hold one number in each element."""
    x, *terms = operands = list(map(call.operand, ports))
    if not (all(map(call.is_constant, ports)) and len(x.shape) == 2 and all(x.shape) and block > 0):
        return None
    if x.dtype not in BYTES and x.dtype.name not in NARROW_INTEGERS:
        return None
    sizes = Sizes({}).shape(x.shape)
    blocks = tuple(-(-size // block) if i == axis else size for i, size in enumerate(sizes))
    types = [operand.dtype for operand in operands]
    if any(t.shape != blocks for t in terms) or types[2:] not in ([], types[:1]):
        return None
    if dtype not in FLOATS or types[1] not in FLOATS:
        return None
    bits = int(x.dtype.name[-1])
    least = 0 if x.dtype.name.startswith("u") else -(2 ** (bits - 1))
    shape = sizes[1 - axis], sizes[axis]
    encoding = Encoding(shape, bits, block, 0, least, is_transposed=axis == 0)
    sources = [data for port in ports if (data := data_of(in_bytes(call, port)))]
    return derived(FromIntegers.of(encoding, dtype, *sources), *sources)


def _quantization(call: Call) -> tuple[Tensor, Tensor, Tensor | float]:
    x, block = in_bytes(call, 0), call.attributes.get("block_size")

    def term(port: int) -> Tensor:
        given = in_bytes(call, port)
        if not block:
            return given
        axis, block_count = call.axis(), (x.shape[call.axis()] + block - 1) // block
        sizes = (block_count if i == axis else size for i, size in enumerate(x.shape))
        given = shaped(call, given, "the scales or zero points", *sizes)
        return over_blocks(call, given, axis, block, x.shape[axis])

    return x, term(1), term(2) if call.has(2) else 0


def in_bytes(call: Call, port: int) -> Tensor:
    """The operand at that port. Constant integers of under 8 bits become int8."""
    x = call.operand(port)
    if isinstance(x, Known) and x.dtype.name in NARROW_INTEGERS:
        x = x.cast(INT8)
    return call.as_tensor(x)


def over_blocks(call: Call, x: Tensor, axis: int, block: int, length: Dim) -> Tensor:
    """Repeats each element along the axis for its block. The last block may be short."""
    block = arguments.integer(block, "block_size", 1)
    return call.graph.gather(x, call.graph.div(arange(call.core, length), block), axis)


def quantize_dynamically(call: Call) -> list[Tensor]:
    graph, x = call.graph, call.tensor()
    terms = graph.split(call.core.add_op(nodes.ChooseQuantization(), [x]), 2)
    scale, zero_point = (graph.reshape(term, ()) for term in terms)
    return [graph.quantize(x, scale, zero_point), scale, graph.cast(zero_point, UINT8)]


def _real(call: Call, port: int, axis: int) -> Tensor:
    """The operand at that port, by the scale and the zero point that follow it."""
    return call.graph.dequantize(
        call.tensor(port), call.tensor(port + 1), call.tensor(port + 2), axis
    )


def _stored(call: Call, y: Tensor, axis: int) -> Tensor:
    return call.graph.quantize(y, call.tensor(6), call.tensor(7), call.operand(7).dtype, axis)


def _quantized_matmul(call: Call) -> Tensor:
    return _stored(call, _real(call, 0, -2) @ _real(call, 3, -1), -2)


def _quantized_conv(call: Call) -> Tensor:
    """1-D to 3-D."""
    graph, bias = call.graph, call.optional(8)
    if bias is not None:
        unit = as_type(call.core, call.tensor(1), FLOAT32) * as_type(
            call.core, call.tensor(4), FLOAT32
        )
        bias = graph.dequantize(bias, unit, 0, 0)
    on_floats = replace(call, inputs=[_real(call, 0, 1), _real(call, 3, 0), bias])
    return _stored(call, windows.on_images(windows.conv)(on_floats), 1)


def _integer_product(
    call: Call, op: nodes.Conv | nodes.MatMul, a: Tensor, a_zero: Tensor | float, b_axis: int
) -> Tensor:
    b = call.tensor(1)
    if b.dtype not in BYTES:
        raise ModelError(f"expected int8 or uint8 weights, got {b.dtype}")
    zero_points = (
        per_channel(call.core, a_zero, 0, a.ndim),
        per_channel(call.core, call.tensor_or(3, 0), b_axis, b.ndim),
    )
    return call.core.add_op(nodes.IntegerProduct(op), [a, b, *zero_points])


def integer_matmul(call: Call) -> Tensor:
    graph, a, zero = call.graph, call.tensor(), call.optional(2)
    if zero is None or zero.shape in ((), (1,)):
        return _integer_product(call, nodes.MatMul(), a, call.tensor_or(2, 0), -1)
    # A zero point for each row takes its multiple of the sums of the columns.
    ones = graph.expand(graph.constant(1, dtype=UINT8), (1, a.shape[-1]))
    product, column_sums = (_integer_product(call, nodes.MatMul(), x, 0, -1) for x in (a, ones))
    return product - graph.cast(per_channel(call.core, zero, -2, a.ndim), INT32) * column_sums


def _integer_conv(call: Call) -> Tensor:
    """1-D to 3-D."""
    return _integer_product(call, windows.conv_op(call), call.tensor(), call.tensor_or(2, 0), 0)


CONVERTERS: Table = {
    "ConvInteger": windows.on_images(_integer_conv),
    "DequantizeLinear": _dequantize,
    "DynamicQuantizeLinear": quantize_dynamically,
    "MatMulInteger": integer_matmul,
    "QLinearConv": _quantized_conv,
    "QLinearMatMul": _quantized_matmul,
    "QuantizeLinear": _quantize,
}
