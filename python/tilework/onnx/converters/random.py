"""Converters of the operators that draw random numbers. All start from uniform ones."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from tilework.errors import ModelError
from tilework.graph import nodes
from tilework.graph.checks import Checks
from tilework.graph.dims import Shape
from tilework.graph.dtypes import FLOAT32, FLOAT64, DType
from tilework.graph.layers.operands import as_type
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call, Converter, Table
from tilework.onnx.tensors import element_type


def _draw(call: Call, shape: Shape, dtype: DType) -> Tensor:
    """Numbers in [0, 1), of at least float32's precision."""
    seed = call.attributes.get("seed")
    if isinstance(seed, float):
        seed = np.float64(seed).view(np.uint64).item()
    key = None if seed is None else seed % 2**64
    return call.core.add_op(nodes.RandomUniform(shape, np.promote_types(dtype, FLOAT32), key), [])


def _uniform(call: Call, shape: Shape, dtype: DType) -> Tensor:
    low, high = call.attributes["low"], call.attributes["high"]
    shares = _draw(call, shape, dtype)
    y = as_type(call.core, shares * high + (1 - shares) * low, dtype)
    if not low < high:
        return y
    # Rounding must not reach the open end, nor pass the other.
    below_high = np.nextafter(dtype.type(high), dtype.type(low))
    return call.graph.maximum(call.graph.minimum(y, below_high), dtype.type(low))


def _normal(call: Call, shape: Shape, dtype: DType) -> Tensor:
    # By Box and Muller's transform.
    graph = call.graph
    radius = graph.apply("sqrt", graph.apply("log", 1 - _draw(call, shape, dtype)) * -2)
    y = radius * graph.apply("cos", _draw(call, shape, dtype) * (2 * math.pi))
    return as_type(call.core, y * call.attributes["scale"] + call.attributes["mean"], dtype)


def _filling(distribution: Callable[[Call, Shape, DType], Tensor]) -> Converter:
    def convert(call: Call) -> Tensor:
        shape = call.operand().shape if call.inputs else tuple(call.attributes["shape"])
        dtype = _result_type(call)
        if dtype.kind != "f":
            raise ModelError(f"expected a type of floats to draw, got {dtype}")
        return distribution(call, shape, dtype)

    return convert


def _bernoulli(call: Call) -> Tensor:
    shares = _draw(call, call.operand().shape, call.operand().dtype)
    ones = call.graph.apply("less", shares, as_type(call.core, call.tensor(), shares.dtype))
    return as_type(call.core, ones, _result_type(call))


def _multinomial(call: Call) -> Tensor:
    graph, logits = call.graph, as_type(call.core, call.tensor(), FLOAT64)
    Checks().rank(logits.shape, 2, "an input (batch, classes)")
    weights = graph.apply("exp", logits - graph.reduce(logits, "maximum", 1, keepdims=True))
    shares = _draw(call, (logits.shape[0], call.attributes["sample_size"]), FLOAT64)
    classes = call.core.add_op(nodes.PickClasses(), [graph.cumsum(weights, 1), shares])
    return as_type(call.core, classes, _result_type(call))


def _dropout(call: Call) -> list[Tensor]:
    graph, x = call.graph, call.tensor()
    if not (call.has(2) and call.constant(2, "training_mode").item()):
        if not any(call.outputs[1:]):
            return [x]
        kept = graph.constant(1, dtype=bool if call.version >= 10 else x.dtype)
        return [x, graph.expand(kept, x.shape)]
    if call.has(1) and call.is_constant(1) and not 0 <= (r := call.constant(1, "ratio").item()) < 1:
        raise ModelError(f"expected a ratio in [0, 1), got {r}")
    shares = _draw(call, x.shape, x.dtype)
    ratio = graph.reshape(as_type(call.core, call.tensor_or(1, 0.5), shares.dtype), ())
    kept = graph.apply("greater_equal", shares, ratio)
    y = as_type(call.core, x, shares.dtype) * graph.cast(kept, shares.dtype) / (1 - ratio)
    return [as_type(call.core, y, x.dtype), kept]


def _result_type(call: Call) -> DType:
    code = call.attributes.get("dtype")
    return call.operand().dtype if code is None else element_type(code)


CONVERTERS: Table = {
    "Bernoulli": _bernoulli,
    "Dropout": _dropout,
    "Multinomial": _multinomial,
    "RandomNormal": _filling(_normal),
    "RandomNormalLike": _filling(_normal),
    "RandomUniform": _filling(_uniform),
    "RandomUniformLike": _filling(_uniform),
}
