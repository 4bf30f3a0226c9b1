"""The shapes that ONNX's reshaping operators give, for tensors and known values alike."""

from __future__ import annotations

from tilework.errors import ModelError, UnsupportedError
from tilework.graph import arguments
from tilework.graph.dims import Dim, Shape
from tilework.onnx.call import Call


def reshaped(call: Call, shape: Shape) -> list[Dim]:
    sizes = call.listed("shape", 1) or []
    if call.attributes.get("allowzero"):
        return sizes
    return [shape[axis] if size == 0 else size for axis, size in enumerate(sizes)]


def squeezed(call: Call, shape: Shape) -> list[Dim]:
    listed = call.listed("axes", 1)
    if listed is None:
        if not all(isinstance(size, int) for size in shape):
            raise UnsupportedError(f"without axes it needs a fixed shape, got {shape}")
        return [size for size in shape if size != 1]
    axes = arguments.axes(listed, len(shape))
    if any(isinstance(shape[axis], int) and shape[axis] != 1 for axis in axes):
        raise ModelError(f"expected axes {listed} of {shape} to have one element")
    return [size for axis, size in enumerate(shape) if axis not in axes]


def unsqueezed(call: Call, shape: Shape) -> list[Dim]:
    listed = call.listed("axes", 1) or []
    sizes = list(shape)
    for axis in sorted(arguments.axes(listed, len(shape) + len(listed))):
        sizes.insert(axis, 1)
    return sizes
