"""ONNX Runtime's exception classes, as kinds of Tilework's."""

# ruff: noqa: N818
from __future__ import annotations

import functools
import sys
from typing import TypeVar

from google.protobuf.message import DecodeError

from tilework.errors import DeviceError, InputError, ModelError, TileworkError, UnsupportedError

NATIVE_MODULE = "onnxruntime.capi.onnxruntime_pybind11_state"


class Fail(TileworkError):
    """A run was terminated, or failed for a reason that has no class of its own."""


class InvalidArgument(InputError):
    """A name, type, shape or value of a call is wrong."""


class NoSuchFile(ModelError):
    """There is no file at the model's path."""


class InvalidProtobuf(ModelError):
    """The file is not ONNX."""


class InvalidGraph(ModelError):
    """The model is faulty."""


class NotImplemented(UnsupportedError):
    """Tilework lacks an operator, a type or an option."""


class RuntimeException(DeviceError):
    """Memory ran out, or a setting in the environment is wrong."""


class MissingInput(InputError, ValueError):
    """ONNX Runtime raises a plain `ValueError` for this."""


# Nothing raises these, but programs name them.
class NoModel(ModelError): ...


class ModelLoaded(ModelError): ...


class EngineError(DeviceError): ...


class EPFail(DeviceError): ...


_E = TypeVar("_E", bound=TileworkError)
_COUNTERPARTS: dict[type[BaseException], type[TileworkError]] = {
    FileNotFoundError: NoSuchFile,
    DecodeError: InvalidProtobuf,
    InputError: InvalidArgument,
    ModelError: InvalidGraph,
    UnsupportedError: NotImplemented,
    DeviceError: RuntimeException,
}


def error_of(kind: type[_E], message: object) -> _E:
    """It is also of ONNX Runtime's own class. Whoever catches that has imported it by now."""
    ours: type = kind
    theirs: type = getattr(sys.modules.get(NATIVE_MODULE), kind.__name__, ours)
    error: _E = (ours if theirs is ours else _joined(ours, theirs))(message)
    return error


def translated(error: TileworkError) -> TileworkError:
    """By its cause, if that tells more."""
    kinds = (type(error.__cause__), *type(error).__mro__)
    return error_of(next((_COUNTERPARTS[k] for k in kinds if k in _COUNTERPARTS), Fail), error)


def lacking(feature: str, advice: str) -> NotImplemented:
    return error_of(NotImplemented, f"Tilework lacks ONNX Runtime's {feature}; {advice}")


@functools.cache
def _joined(ours: type, theirs: type) -> type:
    def reduce(error: Exception) -> tuple[object, ...]:
        return error_of, (ours, str(error))

    return type(ours.__name__, (ours, theirs), {"__module__": __name__, "__reduce__": reduce})
