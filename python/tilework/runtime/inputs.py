"""Checks a call's arrays against what the model declares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType

import numpy as np

from tilework.errors import InputError, concerning
from tilework.graph.checks import Condition
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import Array, converted, is_float, real_array
from tilework.graph.tensor import TensorInfo

_FIXED_BATCH = (
    "; the model's batch size is fixed. Run one such batch at a time, or export it again with a "
    "dynamic one: torch.onnx.export(..., dynamic_shapes=({0: 'batch'},))"
)


class AssumptionError(InputError):
    """The call breaks something that another variant of an imported graph might do without."""

    sizes: Mapping[str, int] = MappingProxyType({})  # As far as the run has found them.

    @classmethod
    def at(cls, sizes: Mapping[str, int], message: str) -> AssumptionError:
        error = cls(message)
        error.sizes = dict(sizes)
        return error


def as_plain_array(value: object, declared: TensorInfo) -> Array:
    """Any layout converts, and so do floats among themselves and integers that fit. Raw pixels or
    token numbers in a float input would run, and give nonsense."""
    if type(value) is np.ndarray and _is_plain(value, declared):
        return value
    with concerning(f"input {declared.name!r}"):
        array = real_array(value, InputError)
        if is_float(array.dtype) and not is_float(declared.dtype) and array.size:
            raise InputError(f"expected dtype {declared.dtype}, got {array.dtype}")
        if is_float(declared.dtype) and not (is_float(array.dtype) or _holds_literals(value)):
            raise InputError(
                f"expected dtype {declared.dtype}, got {array.dtype}; if the values are scaled "
                f"as the model needs, convert them with astype({declared.dtype.name!r})"
            )
        return array if _is_plain(array, declared) else converted(array, declared.dtype, InputError)


def _is_plain(array: Array, declared: TensorInfo) -> bool:
    return bool(array.dtype == declared.dtype and array.flags.c_contiguous and array.flags.aligned)


def _holds_literals(value: object) -> bool:
    """Python's own numbers, as opposed to a list of images."""
    if isinstance(value, (list, tuple)):
        return not value or _holds_literals(value[0])
    return isinstance(value, int)


def sizes_in(declared: Sequence[TensorInfo], shapes: Sequence[tuple[int, ...]]) -> dict[str, int]:
    """Reads the dynamic sizes off the inputs' shapes."""
    values: dict[str, int] = {}
    first_inputs: dict[str, str] = {}  # Where each named size first occurs.
    for info, shape in zip(declared, shapes, strict=True):
        if len(shape) != len(info.shape):
            axes = f"which has {len(shape)} axes and not {len(info.shape)}"
            raise InputError(f"{_mismatch(info, shape)}, {axes}")
        for dim, size in zip(info.shape, shape, strict=True):
            if isinstance(dim, int):
                if dim != size:
                    only_batch = all(
                        n == m or not isinstance(n, int)
                        for n, m in zip(info.shape[1:], shape[1:], strict=True)
                    )
                    advice = _FIXED_BATCH * (only_batch and len(shape) > 1)
                    raise InputError(_mismatch(info, shape) + advice)
                continue
            first = first_inputs.setdefault(str(dim), info.name)
            if (known := values.setdefault(str(dim), size)) != size:
                conflict = f"{dim!r} is {known} in input {first!r}"
                raise AssumptionError(f"{_mismatch(info, shape)}, but {conflict}")
    return values


def _mismatch(declared: TensorInfo, shape: tuple[int, ...]) -> str:
    return f"input {declared.name!r}: expected shape {declared.shape}, got {shape}"


def checked_sizes(values: Mapping[str, int], conditions: Mapping[Condition, str]) -> Sizes:
    sizes = Sizes(values)
    for condition, label in conditions.items():
        left, right = sizes[condition.left], sizes[condition.right]
        if not condition.holds(left, right):
            given = ", ".join(f"{name}={size}" for name, size in values.items())
            message = f"{label}: {condition.message.format(left, right)}, with {given}"
            if not condition.assumed:
                raise InputError(message)
            raise AssumptionError.at(values, message)
    return sizes
