"""Reads model files and the tensors in them."""

from __future__ import annotations

import os
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from tilework.errors import ModelError, UnsupportedError
from tilework.graph.dtypes import Array, DType

_FAULTS = (ValueError, TypeError, KeyError, OSError, onnx.checker.ValidationError)


def read_model(source: object) -> onnx.ModelProto:
    origin = "the model"
    try:
        if isinstance(source, onnx.ModelProto):
            model = source
        elif isinstance(source, (bytes, bytearray, memoryview)):
            model = onnx.load_model_from_string(bytes(source))
        elif isinstance(source, (str, os.PathLike)):
            origin = repr(os.fspath(source))
            model = onnx.load_model(Path(source), format="protobuf")
        else:
            raise ModelError(
                f"expected the path, bytes or ModelProto of a model, got {type(source).__name__}"
            )
    except DecodeError as error:
        raise ModelError(f"{origin} is not an ONNX file, or is truncated") from error
    except _FAULTS as error:
        raise ModelError(f"cannot read {origin}: {error}") from error
    if not model.graph.output:
        raise ModelError(f"{origin} is not an ONNX model, or has no outputs")
    return model


def read_tensor(tensor: onnx.TensorProto) -> Array:
    if onnx.external_data_helper.uses_external_data(tensor):
        raise ModelError(f"{tensor.name!r} is in an external file; load the model by its path")
    if tensor.data_type == onnx.TensorProto.STRING:
        raise UnsupportedError(f"{tensor.name!r} holds strings, which are not supported")
    try:
        if min(tensor.dims, default=0) < 0:
            raise ValueError("a size is negative")
        return onnx.numpy_helper.to_array(tensor)
    except _FAULTS as error:
        raise ModelError(f"the tensor {tensor.name!r} is damaged: {error}") from error


def element_type(code: int) -> DType:
    try:
        dtype: DType = onnx.helper.tensor_dtype_to_np_dtype(code)
    except KeyError as error:
        raise UnsupportedError(f"unknown element type {code}") from error
    return dtype
