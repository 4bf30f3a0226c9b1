"""Converters of the Fourier transforms, and of the mel filter bank."""

from __future__ import annotations

from tilework.errors import ModelError
from tilework.graph import arguments, nodes
from tilework.graph.checks import Checks
from tilework.graph.dims import Dim
from tilework.graph.dtypes import FLOAT64
from tilework.graph.layers.operands import arange, as_type
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call, Table
from tilework.onnx.sequences import size_vector
from tilework.onnx.tensors import element_type


def _dft(call: Call) -> Tensor:
    x, given = _signals(call), call.attributes
    stated = call.constant(2, "axis").item() if call.has(2) else given.get("axis", -2)
    axis = arguments.axis(stated, x.ndim)
    if axis == x.ndim - 1:
        raise ModelError("the last axis holds the parts of a number, and cannot be transformed")
    inverse, onesided = bool(given["inverse"]), bool(given["onesided"])
    whole = 2 * (x.shape[axis] - 1) if inverse and onesided else x.shape[axis]
    length = _size(call, "dft_length", 1) if call.has(1) else whole
    return call.core.add_op(nodes.Fourier(axis, length, inverse, onesided), [x])


def _stft(call: Call) -> Tensor:
    x = call.tensor()
    # PyTorch's exporter leaves out the last axis of a real signal.
    x = call.graph.reshape(x, (*x.shape, 1)) if x.ndim == 2 else _signals(call)
    Checks().rank(x.shape, 3, "a signal (batch, samples, parts)")
    window = [call.tensor(2)] if call.has(2) else []
    whole = window[0].shape[0] if window else x.shape[1]
    length = _size(call, "frame_length", 3) if call.has(3) else whole
    onesided, hop = bool(call.attributes["onesided"]), _size(call, "frame_step", 1)
    return call.core.add_op(nodes.Fourier(1, length, False, onesided, hop), [x, *window])


def _mel_weight_matrix(call: Call) -> Tensor:
    """With the edges that ONNX's reference gives its triangles."""
    graph, bands, length = call.graph, _size(call, "num_mel_bins", 0), _size(call, "dft_length", 1)
    points, rate, *hertz = (
        graph.reshape(as_type(call.core, call.tensor(port), FLOAT64), ()) for port in range(1, 5)
    )
    low, high = (graph.apply("log1p", edge / 700) for edge in hertz)
    step = (high - low) / graph.cast(size_vector(graph, [bands + 2]), FLOAT64)

    def edges(offset: int) -> Tensor:
        frequencies = graph.apply("expm1", (_counting(call, bands) + offset) * step + low) * 700
        return graph.apply("floor", frequencies * (points + 1) / rate)

    left, peak, right = map(edges, range(3))
    beyond = graph.reshape(_counting(call, length // 2 + 1), (length // 2 + 1, 1)) - peak
    width = graph.where(graph.apply("less", beyond, 0), peak - left, right - peak)
    weights = 1 - graph.apply("abs", beyond) / graph.maximum(width, 1)
    dtype = element_type(call.attributes["output_datatype"])
    return as_type(call.core, graph.maximum(weights, 0), dtype)


def _signals(call: Call) -> Tensor:
    """With a fixed number of parts."""
    x = call.tensor()
    if x.ndim < 2:
        raise ModelError(f"expected a signal (..., samples, parts), got shape {x.shape}")
    if isinstance(x.shape[-1], int):
        return x
    return call.graph.reshape(x, (*x.shape[:-1], call.assume.value(x.shape[-1], guess=1)))


def _size(call: Call, what: str, port: int) -> Dim:
    sizes = call.sizes(what, port)
    if len(sizes) != 1:
        raise ModelError(f"expected one number for {what}, got {len(sizes)}")
    return sizes[0]


def _counting(call: Call, length: Dim) -> Tensor:
    return call.graph.cast(arange(call.core, length), FLOAT64)


CONVERTERS: Table = {
    "DFT": _dft,
    "MelWeightMatrix": _mel_weight_matrix,
    "STFT": _stft,
}
