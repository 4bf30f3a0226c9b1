"""Weights of a few bits, with a scale for each block of them."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from tilework.errors import ModelError, UnsupportedError
from tilework.graph import arguments, nodes
from tilework.graph.block_derivations import Encoding, FromIntegers, Rounding, scattered_blocks
from tilework.graph.block_weights import fields_of
from tilework.graph.derivations import OneWay, derived
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import FLOAT32, FLOATS, UINT8, Array, DType
from tilework.graph.layers.operands import arange, as_indices, as_type
from tilework.graph.tensor import Tensor, data_of
from tilework.graph.weights import Lazy, read
from tilework.onnx.call import Call
from tilework.onnx.converters.microsoft.signature import (
    ByName,
    Only,
    Required,
    signature,
    with_bias,
)
from tilework.onnx.converters.quantization import in_bytes, matrix_in_blocks, over_blocks
from tilework.onnx.known import Known
from tilework.onnx.shape_rules import shaped

_MATRIX: dict[str, object] = dict.fromkeys(("K", "N", "block_size"), Required(int))
_INT8_ACCURACY = 4
_SHORTEST_BLOCK = 16  # Of the packed formats.

# What the codes of bitsandbytes stand for, by `quant_type`: FP4, then NF4.
_FP4_MAGNITUDES = np.array([0, 1 / 16, 8, 12, 4, 6, 2, 3]) / 12
_NF4 = (
    *(-1.0, -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.091050036, 0.0),
    *(0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1.0),
)
_CODEBOOKS = dict(enumerate(np.array([np.r_[_FP4_MAGNITUDES, -_FP4_MAGNITUDES], _NF4], FLOAT32)))


def _bits(call: Call) -> int:
    if (bits := call.attributes["bits"]) not in (2, 4, 8):
        raise UnsupportedError(f"expected 2, 4 or 8 bits, got {bits}")
    return int(bits)


def _fields(bits: int) -> Array:
    """A row for each byte: the numbers that it holds, from its low bits up."""
    return fields_of(np.arange(256, dtype=UINT8)[:, None], bits)


def _sizes(call: Call) -> list[int]:
    return [arguments.integer(call.attributes[name], name, 1) for name in _MATRIX]


def _constant(call: Call, port: int) -> Lazy | None:
    """Seen through reshapes, which is how files tie an embedding to a product."""
    if isinstance(value := call.operand(port), Known):
        return data_of(call.tensor(port))
    views = call.core.ancestors(value)
    is_reshaped = views and all(isinstance(node.op, nodes.Reshape) for node in views)
    return data_of(views[0].inputs[0] if is_reshaped else value)


def _stored(call: Call, port: int, what: str, kinds: str, *shape: int) -> Lazy:
    """A constant of that many elements. Older files have them all along one axis."""
    given = call.operand(port)
    if given.dtype.kind not in kinds or (given.dtype.kind == "u" and given.dtype != UINT8):
        raise ModelError(f"{what} cannot be {given.dtype}")
    if not (data := _constant(call, port)):
        raise UnsupportedError(f"{what} must be constant")
    if given.shape != shape and (math.prod(data.shape) != math.prod(shape) or len(given.shape) > 1):
        raise ModelError(f"expected the shape {shape} for {what}, got {given.shape}")
    return data


def _packed_matrix(encoding: Encoding, dtype: DType, *sources: Lazy) -> Lazy:
    return derived(FromIntegers.of(encoding, dtype, *sources), *sources)


def _activations(call: Call) -> Tensor:
    if (a := call.tensor()).dtype not in FLOATS:
        raise UnsupportedError(f"expected float32 or float16, got {a.dtype}")
    return a


@signature(
    "A B scales zero_points? g_idx? bias?",
    **_MATRIX,
    bits=4,
    accuracy_level=0,
    weight_prepacked=Only(0),
)
def _matmul_n_bits(call: Call) -> Tensor:
    """2, 4 or 8 bits. The weights are constant."""
    (depth, columns, block), bits, a = _sizes(call), _bits(call), _activations(call)
    if block * bits % 8:
        raise ModelError(f"expected blocks of whole bytes, got {block} values of {bits} bits")
    encoding = Encoding((columns, depth), bits, block, 2 ** (bits - 1), is_packed=True)
    blocks = encoding.blocks
    sources = [
        _stored(call, 1, "B", "u", columns, blocks, block * bits // 8),
        _stored(call, 2, "scales", "f", columns, blocks),
    ]
    if call.has(3):
        width = -(-blocks * bits // 8) if call.operand(3).dtype == UINT8 else blocks
        sources.append(_stored(call, 3, "zero_points", "uf", columns, width))

    block_of = in_order = np.arange(depth) // block
    if call.has(4):
        length = blocks * block if call.operand(4).shape == (blocks * block,) else depth
        block_of = read(_stored(call, 4, "g_idx", "i", length)).reshape(-1)[:depth]
        if not np.all((block_of >= 0) & (block_of < blocks)):
            raise ModelError(f"expected g_idx to lie between 0 and {blocks - 1}")
    if not np.array_equal(np.sort(block_of), in_order):
        weights = derived(OneWay(partial(scattered_blocks, encoding, a.dtype, block_of)), *sources)
    else:
        if not np.array_equal(block_of, in_order):  # Both operands are put in the blocks' order.
            order = np.argsort(block_of, kind="stable")
            a = call.graph.gather(shaped(call, a, "A", *[None] * (a.ndim - 1), depth), order, -1)
            encoding = encoding._replace(columns=tuple(order.tolist()))
        weights = _packed_matrix(encoding, a.dtype, *sources)
        if call.attributes["accuracy_level"] == _INT8_ACCURACY:
            weights = derived(Rounding("accuracy_level=4"), weights)
    return with_bias(call, call.core.add_op(nodes.MatMul(True), [a, weights]), 5)


@signature("A B absmax", **_MATRIX, quant_type=Required(int), transB=1, training_mode=0)
def _matmul_bnb4(call: Call) -> Tensor:
    """The weights are constant, and are held as floats."""
    (depth, columns, block), kind = _sizes(call), call.attributes["quant_type"]
    if kind not in _CODEBOOKS:
        raise UnsupportedError(f"expected 0 (FP4) or 1 (NF4) for quant_type, got {kind}")
    count = depth * columns
    packed = _stored(call, 1, "B", "u", -(-count // 2))
    scales = _stored(call, 2, "absmax", "f", -(-count // block))

    def load() -> Array:
        pairs = _CODEBOOKS[kind][_fields(4)[:, ::-1]]  # Here the high bits come first.
        weights: Array = pairs[read(packed)].reshape(-1)[:count]
        weights *= np.repeat(read(scales), min(block, count))[:count]
        return weights.reshape(columns, depth)

    a, op = _activations(call), nodes.MatMul(bool(call.attributes["transB"]))
    how = OneWay(lambda *_: Lazy((columns, depth), a.dtype, load))
    return call.core.add_op(op, [a, derived(how, packed, scales)])


@signature(
    "data indices scales zero_points?", bits=4, block_size=128, gather_axis=0, quantize_axis=1
)
def _gather(call: Call) -> Tensor:
    """From integers. Only the rows that are gathered become floats."""
    graph, given, data = call.graph, call.attributes, in_bytes(call, 0)
    block = arguments.integer(given["block_size"], "block_size", 1)
    axis, block_axis = (
        arguments.axis(given[f"{x}_axis"], data.ndim) for x in ("gather", "quantize")
    )
    is_packed = call.operand().dtype == UINT8
    bits = _bits(call) if is_packed else 8
    if data.dtype.itemsize != 1:
        raise UnsupportedError(f"expected integers of at most 8 bits, got {call.operand().dtype}")
    if bits < 8 and (axis == block_axis or block_axis != data.ndim - 1):
        raise UnsupportedError("packed bytes must have their blocks along the last axis")
    shape = [*data.shape[:-1], data.shape[-1] * (8 // bits)]
    in_blocks = [(n + block - 1) // block if i == block_axis else n for i, n in enumerate(shape)]

    # Unlike Gather's, an index that is out of range gives zeros.
    indices, count = as_indices(call.core, call.tensor(1)), arange(call.core, 1, shape[axis])
    count = graph.reshape(count, ())
    indices = graph.where(indices < 0, indices + count, indices)
    found = (indices >= 0) & (indices < count)
    indices = graph.where(found, indices, 0)

    def or_zeros(y: Tensor) -> Tensor:
        return graph.where(
            graph.reshape(found, (*found.shape, *[1] * (data.ndim - 1 - axis))), y, 0
        )

    if (data.ndim, axis, block_axis) == (2, 0, 1) and (table := _table(call, bits, block)):
        return or_zeros(graph.gather(table, indices))

    def unpacked(x: Tensor) -> Tensor:
        if bits == 8:
            return x
        fields = graph.gather(graph.constant(_fields(bits), dtype=UINT8), x)
        return graph.reshape(fields, (*x.shape[:-1], x.shape[-1] * (8 // bits)))

    def term(x: Tensor, unpack: Callable[[Tensor], Tensor]) -> Tensor:
        if axis == block_axis:
            return graph.gather(x, graph.div(indices, block), axis)
        moved = block_axis + (indices.ndim - 1 if block_axis > axis else 0)
        rows = unpack(graph.gather(x, indices, axis))
        return over_blocks(call, rows, moved, block, shape[block_axis])

    scales = term(shaped(call, call.tensor(2), "scales", *in_blocks), lambda x: x)
    zero_points: Tensor | int = 2 ** (bits - 1) if is_packed else 0
    if call.has(3):
        stored = *in_blocks[:-1], (in_blocks[-1] * bits + 7) // 8
        zero_points = term(shaped(call, in_bytes(call, 3), "zero_points", *stored), unpacked)
    integers = unpacked(graph.gather(data, indices, axis))
    y = (graph.cast(integers, FLOAT32) - as_type(call.core, zero_points, FLOAT32)) * as_type(
        call.core, scales, FLOAT32
    )
    return as_type(call.core, or_zeros(y), scales.dtype)


def _table(call: Call, bits: int, block: int) -> Lazy | None:
    """An embedding as a product would hold it, if it is constant and well formed."""
    ports, dtype = [port for port in (0, 2, 3) if call.has(port)], call.operand(2).dtype
    if block % _SHORTEST_BLOCK or dtype not in FLOATS:
        return None
    if call.operand().dtype != UINT8:
        return matrix_in_blocks(call, ports, 1, block, dtype)
    sources = [data for port in ports if (data := _constant(call, port))]
    if len(sources) < len(ports) or not all(isinstance(n, int) and n for n in call.operand().shape):
        return None
    rows, width = Sizes({}).shape(call.operand().shape)
    encoding = Encoding((rows, width * 8 // bits), bits, block, 2 ** (bits - 1), is_packed=True)
    expected = [((rows, encoding.blocks), dtype), ((rows, -(-encoding.blocks * bits // 8)), UINT8)]
    given = [(x.shape, x.dtype) for x in map(call.operand, ports[1:])]
    return _packed_matrix(encoding, dtype, *sources) if given == expected[: len(given)] else None


CONVERTERS: ByName = {
    "GatherBlockQuantized": _gather,
    "MatMulBnb4": _matmul_bnb4,
    "MatMulNBits": _matmul_n_bits,
}
