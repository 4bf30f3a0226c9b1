"""What a call of any layer does round the layer's own function."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

from tilework.errors import ModelError, concerning
from tilework.graph.core import Core
from tilework.graph.layers.real_values import (
    dequantized,
    quantized_among,
    requantized,
    shared_quantization,
    with_real_bias,
)
from tilework.graph.tensor import Tensor

Size2d: TypeAlias = int | Sequence[int]
Margins2d: TypeAlias = int | Sequence[int] | Sequence[Sequence[int]]
Padding2d: TypeAlias = Margins2d | str
Size3d: TypeAlias = Size2d
Margins3d: TypeAlias = Margins2d
Padding3d: TypeAlias = Padding2d
FusedActivation: TypeAlias = str | tuple[str, float] | tuple[str, float, float] | None

_P = ParamSpec("_P")
_R = TypeVar("_R")
Layer: TypeAlias = Callable[Concatenate[Core, _P], _R]


def layer(
    *,
    composite: bool = False,
    activates: bool = False,
    keeps_range: bool = False,
    int32_bias: bool = False,
    takes_quantized: bool = False,
) -> Callable[[Layer[_P, _R]], Layer[_P, _R]]:
    """Makes a function's errors name the node, and lets it take quantised tensors.

    `composite`: it may add several nodes, which become one group with the call's `options`.
    `activates`: it is composite where it is given an `activation`.
    `keeps_range`: its results lie within the range of its operands, and so are quantised alike.
    `int32_bias`: it takes `(x, weights, bias)`, and an int32 bias counts in the unit of its sums.
    `takes_quantized`: it gets quantised tensors as they are.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        kind = function.__name__
        parameters = [name for name in function.__annotations__ if name != "options"]

        def on_real_values(core: Core, args: Any, keywords: Any, wanted: object) -> Any:
            """Between dequantising and quantising, which compiling fuses with the layer."""
            operands = quantized_among([*args, *keywords.values()])
            if not operands:
                raise ModelError(
                    "expected a quantised operand beside `quantization`; use `quantize`"
                )
            if wanted is None and keeps_range:
                wanted = shared_quantization(operands)
            if int32_bias:
                args, keywords = with_real_bias(core, *args, **keywords)
            args = [dequantized(core, value) for value in args]
            keywords = {key: dequantized(core, value) for key, value in keywords.items()}
            result = function(core, *args, **keywords)
            if isinstance(result, Tensor):
                return requantized(core, result, wanted, operands[0].dtype)
            return tuple(requantized(core, y, wanted, operands[0].dtype) for y in result)

        def as_group(core: Core, args: Any, options: Any, converts: bool) -> Any:
            # In the function's order, which decides the first operand. What is left are options.
            keywords = {key: options.pop(key) for key in parameters if key in options}
            with core.group(kind, options) as name:
                if converts:
                    result = on_real_values(core, args, keywords, options.get("quantization"))
                else:
                    result = function(core, *args, **keywords)
            if not core.in_group and isinstance(result, Tensor):
                core.rename(result, core.free_name(name, core.tensors))
            return result

        @functools.wraps(function)
        def call(core: Core, /, *args: Any, **kwargs: Any) -> Any:
            name = kwargs.get("name")
            operands = [] if takes_quantized else quantized_among([*args, *kwargs.values()])
            converts = bool(operands or kwargs.get("quantization"))
            with concerning(kind if name is None else f"{kind} {name!r}"):
                if composite or converts or (activates and kwargs.get("activation") is not None):
                    return as_group(core, args, kwargs, converts)
                return function(core, *args, **kwargs)

        return call

    return decorate
