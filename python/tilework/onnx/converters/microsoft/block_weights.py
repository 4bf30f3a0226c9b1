"""Weights of a few bits, with a scale for each block of them."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from tilework.errors import ModelError, UnsupportedError
from tilework.graph import arguments, nodes
from tilework.graph.dtypes import FLOAT32, FLOATS, UINT8, Array
from tilework.graph.layers.operands import arange, as_indices, as_type
from tilework.graph.tensor import Tensor
from tilework.graph.weights import Lazy
from tilework.onnx.call import Call
from tilework.onnx.converters.microsoft.signature import (
    ByName,
    Only,
    Required,
    shaped,
    signature,
    with_bias,
)
from tilework.onnx.converters.quantization import in_bytes, over_blocks
from tilework.onnx.known import Known

_MATRIX: dict[str, object] = dict.fromkeys(("K", "N", "block_size"), Required(int))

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
    return np.array((np.arange(256)[:, None] >> np.arange(0, 8, bits)) % 2**bits, UINT8)


def _sizes(call: Call) -> list[int]:
    return [arguments.integer(call.attributes[name], name, 1) for name in _MATRIX]


def _stored(call: Call, port: int, what: str, kinds: str, *shape: int) -> Callable[[], Array]:
    """Reads a constant of that many elements. Older files have them all along one axis."""
    data = call.operand(port)
    if not isinstance(data, Known):
        raise UnsupportedError(f"{what} must be constant")
    if data.dtype.kind not in kinds or (data.dtype.kind == "u" and data.dtype != UINT8):
        raise ModelError(f"{what} cannot be {data.dtype}")
    if data.shape != shape and (math.prod(data.shape) != math.prod(shape) or len(data.shape) > 1):
        raise ModelError(f"expected the shape {shape} for {what}, got {data.shape}")
    return lambda: data.cast(data.dtype).values.reshape(shape)  # A cast keeps no copy of a file's.


def _product(call: Call, load: Callable[[], Array], transposed: bool) -> Tensor:
    """With weights (N, K) that exist as floats only while they are packed."""
    a, (depth, columns, _) = call.tensor(), _sizes(call)
    if a.dtype not in FLOATS:
        raise UnsupportedError(f"expected float32 or float16, got {a.dtype}")
    return call.core.add_op(nodes.MatMul(transposed), [a, Lazy((columns, depth), a.dtype, load)])


@signature(
    "A B scales zero_points? g_idx? bias?",
    **_MATRIX,
    bits=4,
    accuracy_level=0,
    weight_prepacked=Only(0),
)
def _matmul_n_bits(call: Call) -> Tensor:
    """2, 4 or 8 bits. The weights are constant, and are held as floats."""
    (depth, columns, block), bits = _sizes(call), _bits(call)
    if block * bits % 8:
        raise ModelError(f"expected blocks of whole bytes, got {block} values of {bits} bits")
    blocks = -(-depth // block)
    packed = _stored(call, 1, "B", "u", columns, blocks, block * bits // 8)
    scales = _stored(call, 2, "scales", "f", columns, blocks)
    zero_points = groups = None
    if call.has(3):
        width = -(-blocks * bits // 8) if call.operand(3).dtype == UINT8 else blocks
        zero_points = _stored(call, 3, "zero_points", "uf", columns, width)
    if call.has(4):
        padded = call.operand(4).shape == (blocks * block,)
        groups = _stored(call, 4, "g_idx", "i", blocks * block if padded else depth)

    def unpacked(x: Array) -> Array:
        return _fields(bits)[x].reshape(columns, -1) if x.dtype == UINT8 else x

    def load() -> Array:
        block_of = np.arange(depth) // block if groups is None else groups()[:depth]
        if not np.all((block_of >= 0) & (block_of < blocks)):
            raise ModelError(f"expected g_idx to lie between 0 and {blocks - 1}")
        weights = unpacked(packed())[:, :depth].astype(FLOAT32)
        weights -= 2 ** (bits - 1) if zero_points is None else unpacked(zero_points())[:, block_of]
        weights *= scales()[:, block_of]
        return weights

    return with_bias(call, _product(call, load, transposed=True), 5)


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
        weights: Array = pairs[packed()].reshape(-1)[:count]
        weights *= np.repeat(scales(), min(block, count))[:count]
        return weights.reshape(columns, depth)

    return _product(call, load, transposed=bool(call.attributes["transB"]))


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
    found = graph.reshape(found, (*found.shape, *[1] * (data.ndim - 1 - axis)))
    return as_type(call.core, graph.where(found, y, 0), scales.dtype)


CONVERTERS: ByName = {
    "GatherBlockQuantized": _gather,
    "MatMulBnb4": _matmul_bnb4,
    "MatMulNBits": _matmul_n_bits,
}
