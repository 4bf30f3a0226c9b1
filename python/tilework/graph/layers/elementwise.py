"""Layers that treat each element alone."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from tilework.errors import ModelError
from tilework.graph import arguments, nodes
from tilework.graph.core import Core
from tilework.graph.dtypes import (
    BOOL,
    FLOAT16,
    FLOATS,
    INT8,
    DType,
    is_float,
    real_array,
    tensor_dtype,
)
from tilework.graph.hints import NodeOptions
from tilework.graph.layers.calls import layer
from tilework.graph.layers.operands import along
from tilework.graph.nodes.elementwise import ACTIVATIONS, ARITHMETIC, FUNCTIONS
from tilework.graph.tensor import Operand, Tensor
from tilework.graph.weights import Lazy

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MIRRORED = {"greater": "less", "greater_equal": "less_equal"}


def _rounded_like(x: Operand, other: Operand) -> Operand:
    """As in NumPy, a float16 tensor that was given 0.1 equals 0.1."""
    halves = isinstance(other, Tensor) and other.dtype == FLOAT16
    if halves and isinstance(x, (int, float)) and abs(x) <= float(np.finfo(FLOAT16).max):
        return np.array(x, FLOAT16)
    return x


def _wrapping(*operands: Operand) -> tuple[Operand, ...]:
    """Whoever writes `pixels - 128.0` expects floats, as from NumPy, and not bytes that wrap."""
    tensors = [x for x in operands if isinstance(x, (Tensor, Lazy))]
    for x in (x for x in tensors if x.dtype.kind == "u" or x.dtype in (INT8, np.int16)):
        given = (real_array(y, ModelError) for y in operands if not isinstance(y, (Tensor, Lazy)))
        if any(is_float(y.dtype) and y.size for y in given):
            raise ModelError(
                f"expected integers beside a {x.dtype} tensor, whose arithmetic wraps, got floats; "
                "`cast` it to a float type first"
            )
    return operands


@layer()
def activation(
    core: Core,
    x: Operand,
    function: str,
    a: float | None = None,
    b: float | None = None,
    **options: Unpack[NodeOptions],
) -> Tensor:
    """Applies a function by name, such as "relu" or "gelu". Some have parameters a and b."""
    return core.add_op(nodes.Activation.read(function, a, b), [x], options)


@layer(keeps_range=True)
def relu(core: Core, x: Operand, **options: Unpack[NodeOptions]) -> Tensor:
    return core.add_op(nodes.Activation("relu"), [x], options)


@layer(composite=True)
def prelu(core: Core, x: Operand, slope: Operand, **options: Unpack[NodeOptions]) -> Tensor:
    """x, or `slope * x` below 0. A vector of slopes runs along axis 1; others broadcast."""
    x, slope = core.operand(x), core.operand(slope)
    if slope.ndim == 1 and x.ndim > 2:
        slope = along(core, slope, 1, x.ndim)
    return minimum(core, x, 0) * slope + maximum(core, x, 0)


@layer()
def add(core: Core, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
    return core.add_op(nodes.Binary("add"), _wrapping(a, b), options)


@layer()
def sub(core: Core, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
    return core.add_op(nodes.Binary("subtract"), _wrapping(a, b), options)


@layer()
def mul(core: Core, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
    return core.add_op(nodes.Binary("multiply"), _wrapping(a, b), options)


@layer()
def div(core: Core, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
    """Integers round towards zero."""
    return core.add_op(nodes.Binary("divide"), [a, b], options)


@layer(composite=True)
def floor_div(core: Core, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
    """`a // b`, which rounds down."""
    quotient = div(core, a, b)
    if quotient.dtype.kind == "u":
        return quotient
    left_over = apply(core, "fmod", a, b)
    went_up = (left_over != 0) & ((left_over < 0) ^ (core.operand(b, quotient.dtype) < 0))
    if is_float(quotient.dtype):  # The rounded quotient may reach a whole number that it lacks.
        whole = apply(core, "round", div(core, sub(core, a, left_over), b))
        quotient = where(core, apply(core, "equal", left_over, left_over), whole, quotient)
    return quotient - cast(core, went_up, quotient.dtype)


@layer()
def maximum(core: Core, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
    return core.add_op(nodes.Binary("maximum"), [a, b], options)


@layer()
def minimum(core: Core, a: Operand, b: Operand, **options: Unpack[NodeOptions]) -> Tensor:
    return core.add_op(nodes.Binary("minimum"), [a, b], options)


@layer()
def apply(core: Core, function: str, *operands: Operand, **options: Unpack[NodeOptions]) -> Tensor:
    """An element-wise function by its NumPy name, such as "floor", "power" or "less"."""
    name = arguments.choice(function, "function", [*FUNCTIONS, *_MIRRORED])
    if name in _MIRRORED:
        name, operands = _MIRRORED[name], operands[::-1]
    if len(operands) != FUNCTIONS[name][0]:
        raise ModelError(f"expected {FUNCTIONS[name][0]} operands, got {len(operands)}")
    if name == "where":
        operands = _condition(core, operands[0]), *operands[1:]
    if name in ("equal", "not_equal", "less", "less_equal"):
        operands = _rounded_like(*operands), _rounded_like(*operands[::-1])
    if name in ("add", "subtract", "multiply", "power"):
        operands = _wrapping(*operands)
    if name == "power" and not isinstance(operands[0], (Tensor, Lazy)):
        operands = core.operand(operands[0], _type_beside(*operands)), operands[1]
    op: nodes.Op = nodes.Binary(name) if name in ARITHMETIC else nodes.Map(name)
    if name in ACTIVATIONS and core.operand(operands[0]).dtype in FLOATS:
        op = nodes.Activation.read(name)
    return core.add_op(op, operands, options)


@layer()
def where(
    core: Core, condition: Operand, a: Operand, b: Operand, **options: Unpack[NodeOptions]
) -> Tensor:
    """a where the boolean condition holds, and b elsewhere."""
    return core.add_op(nodes.Map("where"), [_condition(core, condition), a, b], options)


@layer()
def cast(core: Core, x: Operand, dtype: DTypeLike, **options: Unpack[NodeOptions]) -> Tensor:
    return core.add_op(nodes.Cast(tensor_dtype(dtype)), [x], options)


def _type_beside(base: Operand, exponent: Operand) -> DType | None:
    """A base decides the type of a power, so a plain one takes that of the exponent if it can."""
    if not isinstance(exponent, (Tensor, Lazy)):
        return None
    fits = is_float(exponent.dtype) or not is_float(real_array(base, ModelError).dtype)
    return exponent.dtype if fits else None


def _condition(core: Core, x: Operand) -> Tensor:
    x = core.operand(x, BOOL)
    if x.dtype != BOOL:
        raise ModelError(f"expected a boolean condition, got {x.dtype}")
    return x
