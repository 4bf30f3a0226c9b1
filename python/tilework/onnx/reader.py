"""Reads model files and the tensors in them."""

from __future__ import annotations

import io
import math
import os
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from tilework.errors import ModelError, UnsupportedError
from tilework.graph.dtypes import Array, DType
from tilework.onnx.wire import lift_weights

_FAULTS = (ValueError, TypeError, KeyError, OSError, RuntimeError, onnx.checker.ValidationError)
_LFS_POINTER = b"version https://git-lfs"


def read_model(source: object) -> tuple[onnx.ModelProto, dict[int, Array]]:
    """As `lift_weights`."""
    origin = "the model"
    lifted: dict[int, Array] = {}
    try:
        if isinstance(source, onnx.ModelProto):
            model = source
        elif isinstance(source, (bytes, bytearray, memoryview)):
            model, lifted = _parse(io.BufferedReader(io.BytesIO(bytes(source))), origin)
        elif isinstance(source, (str, os.PathLike)):
            origin, path = repr(os.fspath(source)), Path(source)
            with path.open("rb") as file:
                model, lifted = _parse(file, origin)
            onnx.load_external_data_for_model(model, str(path.absolute().parent))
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
    return model, lifted


def _parse(file: io.BufferedReader[Any], origin: str) -> tuple[onnx.ModelProto, dict[int, Array]]:
    if file.peek().startswith(_LFS_POINTER):
        raise ModelError(f"{origin} is a Git LFS pointer; `git lfs pull` fetches the real file")
    return lift_weights(file)


def read_tensor(tensor: onnx.TensorProto, lifted: Array | None = None) -> Array:
    if onnx.external_data_helper.uses_external_data(tensor):
        raise ModelError(f"{tensor.name!r} is in an external file; load the model by its path")
    if tensor.data_type == onnx.TensorProto.STRING:
        raise UnsupportedError(f"{tensor.name!r} holds strings, which are not supported")
    try:
        if min(tensor.dims, default=0) < 0:
            raise ValueError("a size is negative")
        if lifted is not None:
            dtype = element_type(tensor.data_type)
            if lifted.size == math.prod(tensor.dims) * dtype.itemsize:
                return lifted.view(dtype).reshape(tuple(tensor.dims))
            tensor.raw_data = lifted.tobytes()  # Several elements to a byte, or a fault.
        return onnx.numpy_helper.to_array(tensor)
    except _FAULTS as error:
        raise ModelError(f"the tensor {tensor.name!r} is damaged: {error}") from error


def element_type(code: int) -> DType:
    try:
        dtype: DType = onnx.helper.tensor_dtype_to_np_dtype(code)
    except KeyError as error:
        raise UnsupportedError(f"unknown element type {code}") from error
    return dtype
