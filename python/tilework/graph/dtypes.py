"""Element types, and how users' arrays become arrays of them."""

from __future__ import annotations

import numbers
import sys
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from tilework.errors import InputError, ModelError, TileworkError, UnsupportedError
from tilework.graph.dims import Undecided

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

FLOAT32: DType = np.dtype(np.float32)
FLOAT16: DType = np.dtype(np.float16)
BFLOAT16: DType = np.dtype(ml_dtypes.bfloat16)  # For storage only: no tensor of a graph has it.
FLOAT64: DType = np.dtype(np.float64)
INT64: DType = np.dtype(np.int64)
INT8: DType = np.dtype(np.int8)
UINT8: DType = np.dtype(np.uint8)
INT32: DType = np.dtype(np.int32)
BOOL: DType = np.dtype(np.bool_)

FLOATS = (FLOAT32, FLOAT16)  # What the tuned kernels take.
INTEGERS: tuple[DType, ...] = tuple(
    np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)
)
BYTES = (UINT8, INT8)
NUMBERS = (*FLOATS, FLOAT64, *INTEGERS)
ALL_TYPES = (*NUMBERS, BOOL)


def tensor_dtype(value: Any) -> DType:
    try:
        dtype: DType = np.dtype(value).newbyteorder("=")
    except (TypeError, ValueError, SyntaxError) as error:
        raise ModelError(f"expected a dtype such as 'float32', got {value!r}") from error
    if dtype not in ALL_TYPES:
        raise UnsupportedError(
            f"expected a float, integer or bool dtype of NumPy's own, got {dtype}"
        )
    return dtype


def is_float(dtype: DType) -> bool:
    return dtype.kind == "f" or dtype == BFLOAT16


def looks_numeric(value: object) -> bool:
    """Whether it is meant as a number or an array, be it a sound one or not."""
    if isinstance(value, str):
        return False
    protocols = hasattr(value, "__array__") or hasattr(value, "__dlpack__")
    return protocols or isinstance(value, (numbers.Number, list, tuple, range))


def real_array(value: object, error_type: type[TileworkError]) -> Array:
    """The value as an array of real numbers, without a copy if it is one."""
    if "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray):  # It is slow to import.
        raise error_type("expected a plain array, got a masked one; fill it first")
    if type(value).__module__.startswith("pyopencl"):
        raise error_type("expected an array on the host; only `ops.gemm` takes pyopencl arrays")
    if isinstance(value, Undecided):
        raise error_type("expected an array, got a comparison of a dynamic size, not yet known")
    try:
        array = _as_array(value)
    except (TypeError, ValueError, RuntimeError, BufferError, ModelError) as error:
        raise error_type(f"expected an array, got {type(value).__name__}: {error}") from error
    if not is_float(array.dtype) and array.dtype.kind not in "iub":
        got = f"dtype {array.dtype}" if isinstance(value, np.ndarray) else type(value).__name__
        raise error_type(f"expected an array of real numbers, got {got}")
    return array


def _as_array(value: Any) -> Array:
    torch = sys.modules.get("torch")  # Whoever holds its tensors has imported it.
    if torch is not None:
        if isinstance(value, (list, tuple)) and value and isinstance(value[0], torch.Tensor):
            value = [_as_array(item) for item in value]
        elif isinstance(value, torch.Tensor):
            # NumPy has neither BF16 nor FP8, and FP32 holds both exactly.
            narrow = value.is_floating_point() and value.element_size() < 4
            value = value.float() if narrow and value.dtype != torch.float16 else value
            value = value.resolve_neg()
    shares = hasattr(value, "__dlpack__") and not hasattr(value, "__array__")
    return np.from_dlpack(value) if shares else np.asarray(value)


def converted(array: Array, dtype: DType, error_type: type[TileworkError]) -> Array:
    """A contiguous copy. A value that the type cannot hold is an error, not an infinity."""
    try:
        with np.errstate(all="ignore", over="raise"):
            # A cast straight from BF16 does not report overflow.
            copy = np.array(
                array.astype(FLOAT32) if array.dtype == BFLOAT16 else array, dtype, order="C"
            )
    except FloatingPointError as error:
        raise error_type(f"a value of the {array.dtype} array is too large for {dtype}") from error
    if not is_float(dtype) and not np.array_equal(copy, array):
        place = tuple(np.argwhere(copy != array)[0].tolist())
        what = (
            f"the element at {place}" if error_type is InputError else f"the value {array[place]}"
        )
        raise error_type(f"{dtype} cannot hold {what}")
    return copy
