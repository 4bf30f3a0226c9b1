"""Converters of the operators that normalise by statistics."""

from __future__ import annotations

import numpy as np

from tilework.errors import UnsupportedError
from tilework.graph.dtypes import FLOAT32, FLOATS
from tilework.graph.layers.normalization import affine, normalized
from tilework.graph.layers.operands import as_type
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call, Table


def _batch_norm(call: Call) -> list[Tensor]:
    """Training mode needs opset 14."""
    graph, given = call.graph, call.attributes
    is_training = given.get("training_mode")
    if (any(call.outputs[1:]) and not is_training) or not given.get("spatial", 1):
        raise UnsupportedError("statistics must be for each channel, and training needs opset 14")
    x, scale, bias, *known = call.tensors()
    moments, running = known, []
    if is_training:
        wide, axes = as_type(call.core, x, FLOAT32) if x.dtype in FLOATS else x, range(2, x.ndim)
        centre = graph.mean(wide, [0, *axes], keepdims=True)
        deviation = wide - centre
        variance = graph.mean(deviation * deviation, [0, *axes])
        moments = [as_type(call.core, m, x.dtype) for m in (graph.reshape(centre, (-1,)), variance)]
        running = [
            old * given["momentum"] + as_type(call.core, new, old.dtype) * (1 - given["momentum"])
            for old, new in zip(known, moments, strict=True)
        ]
    mean, var = moments
    y = graph.batch_norm(x, mean=mean, var=var, scale=scale, bias=bias, eps=given["epsilon"])
    return [y, *running]


def _layer_norm(call: Call) -> list[Tensor]:
    """Its statistics are float32."""
    # ONNX's function takes the variance as a difference of squares, which a large mean ruins.
    graph, x, axis, eps = call.graph, call.tensor(), call.axis(), call.attributes["epsilon"]
    y = normalized(
        call.core, x if x.dtype in FLOATS else graph.cast(x, FLOAT32), axis, eps, centre=True
    )
    y = affine(as_type(call.core, y, x.dtype), call.tensor(1), call.optional(2))
    return [y, *statistics(call, x, axis, centre=True)] if any(call.outputs[1:]) else [y]


def statistics(call: Call, x: Tensor, axis: int, centre: bool) -> list[Tensor]:
    """What a norm subtracts, and what it then multiplies by."""
    graph, wide, axes = call.graph, as_type(call.core, x, FLOAT32), range(axis, x.ndim)
    mean = graph.mean(wide, axes, keepdims=True)
    if not centre:
        mean = graph.expand(graph.constant(0), mean.shape)
    variance = graph.mean(graph.activation(wide - mean, "square"), axes, keepdims=True)
    return [mean, 1 / graph.apply("sqrt", variance + call.attributes["epsilon"])]


def _rms_norm(call: Call) -> Tensor | None:
    if call.operand(0).dtype != call.operand(1).dtype or call.operand().dtype not in FLOATS:
        return None
    return call.graph.rms_norm(
        call.tensor(0), call.tensor(1), call.axis(), call.attributes["epsilon"]
    )


def _group_norm(call: Call) -> Tensor | None:
    if call.operand().dtype not in FLOATS:
        return None
    graph, groups = call.graph, call.attributes["num_groups"]
    x, scale, bias = call.tensors()
    if call.version < 21:  # It had one of each for a whole group.
        shape = groups, x.shape[1] // groups
        scale, bias = (graph.expand(graph.reshape(t, (groups, 1)), shape) for t in (scale, bias))
    return call.graph.group_norm(
        x, call.attributes["num_groups"], scale, bias, call.attributes["epsilon"]
    )


def _instance_norm(call: Call) -> Tensor:
    # PyTorch writes a group norm as one that is scaled by ones and shifted by zeros.
    def term(port: int, neutral: float) -> Tensor | None:
        is_neutral = call.is_constant(port) and np.all(call.constant(port, "a term") == neutral)
        return None if is_neutral else call.tensor(port)

    eps = call.attributes["epsilon"]
    return call.graph.instance_norm(call.tensor(), term(1, 1), term(2, 0), eps)


def _local_response_norm(call: Call) -> Tensor:
    size, alpha, beta, bias = (call.attributes[key] for key in ("size", "alpha", "beta", "bias"))
    return call.graph.local_response_norm(call.tensor(), size, alpha, beta, bias)


CONVERTERS: Table = {
    "BatchNormalization": _batch_norm,
    "GroupNormalization": _group_norm,
    "InstanceNormalization": _instance_norm,
    "LayerNormalization": _layer_norm,
    "LRN": _local_response_norm,
    "RMSNormalization": _rms_norm,
}
