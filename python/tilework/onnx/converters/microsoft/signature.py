"""Stands in for the schemas that the `onnx` package lacks."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias, TypeVar

from tilework.errors import ModelError, UnsupportedError
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call, Converter
from tilework.onnx.shape_rules import shaped

ByName: TypeAlias = dict[str, Converter]

_Results = TypeVar("_Results")


class Required(NamedTuple):
    type: type


class Only(NamedTuple):
    """An attribute of which only the default is supported."""

    default: object


def signature(
    inputs: str, **attributes: object
) -> Callable[[Callable[[Call], _Results]], Callable[[Call], _Results]]:
    """Checks a node before its converter sees it, and fills in the defaults.

    `inputs` names them in order. One with "?" is optional, one with "!" is not supported, and
    "..." stands for any more. An attribute is given by its default, or by its type if it has none.
    """

    def decorate(convert: Callable[[Call], _Results]) -> Callable[[Call], _Results]:
        @functools.wraps(convert)
        def checked(call: Call) -> _Results:
            _check_inputs(call, inputs.split())
            return convert(replace(call, attributes=_completed(call.attributes, attributes)))

        return checked

    return decorate


def _check_inputs(call: Call, names: list[str]) -> None:
    if call.sequences:
        raise ModelError(f"expected a tensor for input {min(call.sequences)}, got a sequence")
    for port, name in enumerate(names):
        if name.endswith("!") and call.has(port):
            raise UnsupportedError(f"the input {name[:-1]} is not supported")
        if name.isidentifier() and not call.has(port):
            raise ModelError(f"the input {name} is missing")
    if names[-1] != "..." and any(map(call.has, range(len(names), len(call.inputs)))):
        raise UnsupportedError(f"expected at most {len(names)} inputs, got {len(call.inputs)}")


def _completed(given: Mapping[str, Any], declared: Mapping[str, object]) -> dict[str, Any]:
    for name in sorted(given.keys() - declared.keys()):
        raise UnsupportedError(f"the attribute {name!r} is not supported")
    values = {}
    for name, spec in declared.items():
        if isinstance(spec, Only):
            if given.get(name, spec.default) != spec.default:
                raise UnsupportedError(f"expected {spec.default!r} for {name}, got {given[name]!r}")
        elif name in given:
            kind = spec.type if isinstance(spec, Required) else spec
            kind = kind if isinstance(kind, type) else type(kind)
            if not isinstance(given[name], kind):
                raise ModelError(f"expected {kind.__name__} for {name}, got {given[name]!r}")
            if given[name] != []:  # As if left out.
                values[name] = given[name]
        elif isinstance(spec, Required):
            raise ModelError(f"the attribute {name} is missing")
        elif not isinstance(spec, type):
            values[name] = spec
    return values


def with_bias(call: Call, x: Tensor, port: int) -> Tensor:
    """Plus the vector at that port, if there is one."""
    if not call.has(port):
        return x
    return x + shaped(call, call.tensor(port), "the bias", *x.shape[-1:])


def wants(call: Call, output: int) -> bool:
    return any(call.outputs[output : output + 1])
