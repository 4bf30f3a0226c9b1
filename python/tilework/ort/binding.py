"""ONNX Runtime's tensors, and its way of naming a run's memory beforehand. All are on the host."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx

from tilework.graph.dtypes import Array, DType
from tilework.onnx.tensors import element_type as dtype_of_code
from tilework.ort.description import type_name
from tilework.ort.errors import InvalidArgument, error_of, lacking


class OrtValue:
    """It shares the array's memory."""

    def __init__(self, array: Array) -> None:
        self._array = array

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Array, /, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        _require_host(device_type)
        return cls(np.asarray(numpy_obj, order="C"))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls, shape: Sequence[int], element_type: Any, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        return cls.ortvalue_from_numpy(np.zeros(shape, _dtype(element_type)), device_type)

    def numpy(self) -> Array:
        return self._array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype) if copy else np.asarray(self._array, dtype)

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def data_type(self) -> str:
        return type_name(self._array.dtype)

    def element_type(self) -> int:
        return onnx.helper.np_dtype_to_tensor_dtype(self._array.dtype)

    def data_ptr(self) -> int:
        return int(self._array.ctypes.data)

    def device_name(self) -> str:
        return "cpu"

    def is_tensor(self) -> bool:
        return True

    def update_inplace(self, data: Array | OrtValue) -> None:
        array = np.asarray(data)
        if (array.dtype, array.shape) != (self._array.dtype, self._array.shape):
            raise error_of(
                InvalidArgument,
                f"the memory is for {self._array.dtype} {self._array.shape}, "
                f"and the values are {array.dtype} {array.shape}",
            )
        self._array[...] = array


class IOBinding:
    def __init__(self, session: object) -> None:
        self._inputs: dict[str, Array | OrtValue] = {}
        self._outputs: dict[str, OrtValue | None] = {}  # None for one that each run makes.
        self._results: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        _require_host(device_type)
        self._inputs[name] = _value_at(buffer_ptr, element_type, shape)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._outputs[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _require_host(device_type)
        if buffer_ptr is None:
            self._outputs[name] = None
        elif element_type is None or shape is None:
            raise error_of(InvalidArgument, "expected element_type and shape with buffer_ptr")
        else:
            self._outputs[name] = _value_at(buffer_ptr, element_type, shape)

    def get_outputs(self) -> list[OrtValue]:
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[Array]:
        return [value.numpy().copy() for value in self._results]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._results.clear()

    def synchronize_inputs(self) -> None:
        """The host's memory is always up to date."""

    synchronize_outputs = synchronize_inputs

    def _receive(self, arrays: Sequence[Array]) -> None:
        self._results = []
        for bound, array in zip(self._outputs.values(), arrays, strict=True):
            if bound is not None:
                bound.update_inplace(array)
            self._results.append(OrtValue(array) if bound is None else bound)


def _require_host(device_type: str) -> None:
    if device_type != "cpu":
        raise lacking(f"memory on {device_type!r}", "use 'cpu'")


def _dtype(element_type: Any) -> DType:
    return dtype_of_code(element_type) if isinstance(element_type, int) else np.dtype(element_type)


def _value_at(address: int, element_type: Any, shape: Sequence[int]) -> OrtValue:
    dtype, count = _dtype(element_type), math.prod(shape)
    if count and not address:
        raise error_of(InvalidArgument, "expected an address for buffer_ptr, got 0")
    memory = (ctypes.c_byte * (count * dtype.itemsize)).from_address(address)
    return OrtValue(np.ndarray(tuple(shape), dtype, memoryview(memory) if count else None))
