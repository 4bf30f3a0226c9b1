"""The values of ONNX's tensors."""

from __future__ import annotations

import math
import re
from functools import partial
from typing import NamedTuple

import numpy as np
import onnx

from tilework.errors import ModelError, UnsupportedError
from tilework.graph.arguments import LARGEST_SIZE
from tilework.graph.dtypes import ALL_TYPES, FLOAT32, INT8, Array, DType
from tilework.graph.weights import Lazy, LazyRows, read, row_reader

NARROW_INTEGERS = ("int4", "uint4", "int2", "uint2")

_FAULTS = (ValueError, TypeError, KeyError, IndexError, RuntimeError, onnx.checker.ValidationError)
# Several elements of the types narrower than a byte share one.
_BITS = {
    code: int(match[0])
    for name, code in onnx.TensorProto.DataType.items()
    if (match := re.search("[0-9]+", name))
} | {onnx.TensorProto.FLOAT: 32, onnx.TensorProto.DOUBLE: 64, onnx.TensorProto.BOOL: 8}


class Weights(NamedTuple):
    """A tensor that is read when it is needed."""

    data: Lazy  # As int8 or float32, if no tensor of a graph can have its own type.
    dtype: DType


def element_type(code: int) -> DType:
    try:
        dtype: DType = onnx.helper.tensor_dtype_to_np_dtype(code)
    except KeyError as error:
        raise UnsupportedError(f"unknown element type {code}") from error
    return dtype


def holds_reals(tensor: onnx.TensorProto) -> bool:
    return tensor.data_type in _BITS and element_type(tensor.data_type).kind != "c"


def raw_length(tensor: onnx.TensorProto) -> int:
    """The bytes that its shape and type take."""
    if not holds_reals(tensor):
        raise UnsupportedError(f"{tensor.name!r} holds no real numbers")
    return -(-math.prod(_shape(tensor)) * _BITS[tensor.data_type] // 8)


def weights_of(tensor: onnx.TensorProto, raw: Lazy | None) -> Weights:
    """`raw` stands for its raw data."""
    shape, dtype = _shape(tensor), element_type(tensor.data_type)
    if raw is not None and raw.shape != (length := raw_length(tensor),):
        raise _damaged(tensor, f"expected {length} bytes, got {raw.shape[0]}")

    held = dtype if dtype in ALL_TYPES else INT8 if dtype.name in NARROW_INTEGERS else FLOAT32

    def load() -> Array:
        if raw is None:
            array = read_tensor(tensor)
        elif dtype in ALL_TYPES:
            array = read(raw).view(dtype).reshape(shape)
        else:
            data, code = read(raw).tobytes(), tensor.data_type
            array = read_tensor(onnx.TensorProto(dims=shape, data_type=code, raw_data=data))
        return array.astype(held, copy=False)

    if raw is None or dtype not in ALL_TYPES or len(shape) < 2:
        return Weights(Lazy(shape, held, load), dtype)
    row = math.prod(shape[1:]) * dtype.itemsize

    def read_rows(start: int, stop: int) -> Array:
        data = row_reader(raw)(start * row, stop * row)
        return data.view(dtype).reshape(stop - start, *shape[1:])

    return Weights(LazyRows(shape, dtype, lambda: read_rows, load=load), dtype)


def read_tensor(tensor: onnx.TensorProto) -> Array:
    if onnx.external_data_helper.uses_external_data(tensor):
        raise ModelError(f"{tensor.name!r} is in an external file; load the model by its path")
    if tensor.data_type == onnx.TensorProto.STRING:
        raise UnsupportedError(f"{tensor.name!r} holds strings, which are not supported")
    _shape(tensor)
    try:
        return onnx.numpy_helper.to_array(tensor)
    except _FAULTS as error:
        raise _damaged(tensor, error) from error


def read_sparse(tensor: onnx.SparseTensorProto) -> Lazy:
    shape = _shape(onnx.TensorProto(name=tensor.values.name, dims=tensor.dims))
    values, indices = read_tensor(tensor.values), read_tensor(tensor.indices)
    try:
        # An index is a position in the flattened tensor, or else a row of coordinates.
        columns = tuple(indices.T) if indices.ndim == 2 else (indices,)
        positions = np.ravel_multi_index(columns, shape if indices.ndim == 2 else math.prod(shape))
        if positions.shape != values.shape:
            raise ValueError(f"expected {values.shape} indices, got {positions.shape}")
    except _FAULTS as error:
        raise _damaged(tensor.values, error) from error
    return Lazy(shape, values.dtype, partial(_dense, shape, positions, values))


def _dense(shape: tuple[int, ...], positions: Array, values: Array) -> Array:
    array = np.zeros(shape, values.dtype)
    array.flat[positions] = values
    return array


def _shape(tensor: onnx.TensorProto) -> tuple[int, ...]:
    shape, elements = tuple(tensor.dims), 1
    for size in shape:
        elements *= size or 1
        if not 0 < elements <= LARGEST_SIZE:
            raise _damaged(tensor, f"no tensor has the shape {shape}")
    return shape


def _damaged(tensor: onnx.TensorProto, cause: object) -> ModelError:
    return ModelError(f"the tensor {tensor.name!r} is damaged: {cause}")
