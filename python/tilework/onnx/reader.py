"""Reads model files and the tensors in them."""

from __future__ import annotations

import io
import math
import os
from contextlib import ExitStack
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from tilework.errors import ModelError, UnsupportedError
from tilework.graph.dtypes import ALL_TYPES, Array, DType
from tilework.graph.weights import Lazy
from tilework.onnx.wire import lift_weights

_FAULTS = (ValueError, TypeError, KeyError, OSError, RuntimeError, onnx.checker.ValidationError)
_LFS_POINTER = b"version https://git-lfs"


def read_model(source: object, files: ExitStack) -> tuple[onnx.ModelProto, dict[int, Lazy]]:
    """As `lift_weights`. The file stays open until `files` closes."""
    origin = "the model"
    lifted: dict[int, Lazy] = {}
    try:
        if isinstance(source, onnx.ModelProto):
            model = source
        elif isinstance(source, (bytes, bytearray, memoryview)):
            model, lifted = _parse(io.BytesIO(bytes(source)), origin)
        elif isinstance(source, (str, os.PathLike)):
            origin, path = repr(os.fspath(source)), Path(source)
            file = files.enter_context(path.open("rb"))
            model, lifted = _parse(file if file.seekable() else io.BytesIO(file.read()), origin)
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


def _parse(file: io.BufferedIOBase, origin: str) -> tuple[onnx.ModelProto, dict[int, Lazy]]:
    if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
        raise ModelError(f"{origin} is a Git LFS pointer; `git lfs pull` fetches the real file")
    length = file.seek(0, os.SEEK_END)
    file.seek(0)
    return lift_weights(file, length)


def read_initializer(tensor: onnx.TensorProto, lifted: Lazy | None) -> Lazy | Array:
    if lifted is None:
        return read_tensor(tensor)
    dtype, shape = element_type(tensor.data_type), tuple(tensor.dims)
    if (
        dtype in ALL_TYPES
        and min(shape, default=0) >= 0
        and lifted.shape == (math.prod(shape) * dtype.itemsize,)
    ):
        return Lazy(shape, dtype, lambda: lifted._read().view(dtype).reshape(shape))
    tensor.raw_data = lifted._read().tobytes()  # A type that only the importer knows, or a fault.
    return read_tensor(tensor)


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
