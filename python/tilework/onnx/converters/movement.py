"""Converters of the operators that rearrange elements, or make tensors from sizes."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

import numpy as np

from tilework.errors import ModelError
from tilework.graph import arguments, nodes
from tilework.graph.dims import Dim, choose, greatest, product
from tilework.graph.dtypes import FLOAT32, FLOAT64, INT64, tensor_dtype
from tilework.graph.layers.operands import arange, as_type, read_sizes
from tilework.graph.nodes.movement import PAD_MODES
from tilework.graph.tensor import Tensor
from tilework.onnx import shape_rules
from tilework.onnx.call import Call, Table
from tilework.onnx.known import Known
from tilework.onnx.tensors import element_type


def _reshape(call: Call) -> Tensor:
    x = call.tensor()
    sizes = shape_rules.reshaped(call, x.shape)
    # Dynamic sizes stay simple if none is 0, which would stand for the input's.
    copying = {
        axis: size
        for axis, (size, old) in enumerate(zip(sizes, x.shape, strict=False))
        if not isinstance(size, int)
        and size != old
        and (size.never_negative or size in call.nonnegative)
    }
    allows_zero = call.attributes.get("allowzero")
    conditions = [] if allows_zero else call.assume.none_empty(copying.values())
    if conditions is None:
        sizes = _with_zeros_copied(call, sizes, copying)
    node = call.core.add_node(nodes.Reshape(call.core.shape(sizes)), [x])
    node.conditions = (*(conditions or ()), *node.conditions)
    return node.outputs[0]


def _with_zeros_copied(call: Call, sizes: list[Dim], axes: Collection[int]) -> list[Dim]:
    """Where that does not fit the input, the model can only have meant an empty axis."""
    old = call.operand().shape

    def holds_zero(size: Dim) -> bool:
        return bool(call.assume.value(choose(size - 1, 1, 0)))

    copied = [old[i] if i in axes and holds_zero(n) else n for i, n in enumerate(sizes)]
    given = product(size for size in copied if size != -1)
    left = product(old) - (product(old) // given * given if -1 in sizes else given)
    return copied if holds_zero(left * left) else sizes


def _bit_cast(call: Call) -> Tensor:
    to = tensor_dtype(element_type(call.attributes["to"]))
    return call.core.add_op(nodes.BitCast(to), [call.tensor()])


def _squeeze(call: Call) -> Tensor:
    return call.graph.reshape(call.tensor(), shape_rules.squeezed(call, call.operand().shape))


def _unsqueeze(call: Call) -> Tensor:
    return call.graph.reshape(call.tensor(), shape_rules.unsqueezed(call, call.operand().shape))


def _split(call: Call) -> Sequence[Tensor]:
    return call.graph.split(call.tensor(), shape_rules.split_sizes(call), call.axis())


def _slice(call: Call) -> Tensor:
    axes, steps = call.listed("axes", 3), call.listed("steps", 4)
    starts, ends = call.sizes("starts", 1, signed=True), call.sizes("ends", 2, signed=True)
    return call.graph.slice(call.tensor(), starts, ends, axes or None, steps or None)


def _pad(call: Call) -> Tensor:
    """Reflecting and wrapping go round an axis at most once."""
    graph, x, listed = call.graph, call.tensor(), call.listed("axes", 3)
    axes = range(x.ndim) if listed is None else arguments.axes(listed, x.ndim)
    pads = call.sizes("pads", 1, signed=True)
    if len(pads) != 2 * len(axes):
        raise ModelError(f"expected {2 * len(axes)} pads, got {len(pads)}")
    added = [
        pad if pad in call.nonnegative and not isinstance(pad, int) else greatest(pad, 0)
        for pad in pads
    ]
    widths: list[tuple[Dim, Dim]] = [(0, 0)] * x.ndim
    cuts: dict[int, tuple[Dim, Dim]] = {}  # Negative pads.
    for i, axis in enumerate(axes):
        j = len(axes) + i
        widths[axis], cuts[axis] = (added[i], added[j]), (added[i] - pads[i], added[j] - pads[j])

    def cropped(y: Tensor) -> Tensor:
        for axis, (before, after) in cuts.items():
            if (before, after) != (0, 0):
                y = graph.split(y, [before, y.shape[axis] - before - after, after], axis)[1]
        return y

    value = graph.reshape(call.tensor(2), ()) if call.has(2) else call.attributes.get("value", 0)
    op = nodes.Pad(tuple(widths), arguments.choice(call.attributes["mode"], "mode", PAD_MODES))
    if op.mode == "constant":
        return cropped(call.core.add_op(op, [x, value]))
    return call.core.add_op(op, [cropped(x), value])


def _tile(call: Call) -> Tensor:
    graph, x = call.graph, call.tensor()
    pairs = list(zip(call.sizes("repeats", 1), x.shape, strict=True))
    spread = graph.reshape(x, [n for _, size in pairs for n in (1, size)])
    tiled = graph.expand(spread, [n for pair in pairs for n in pair])
    return graph.reshape(tiled, [repeats * size for repeats, size in pairs])


def _constant_of_shape(call: Call) -> Tensor:
    value = call.attributes.get("value", np.zeros(1, FLOAT32)).reshape(())
    return call.graph.expand(call.graph.constant(value, dtype=value.dtype), call.sizes("shape", 0))


def _range(call: Call) -> Tensor:
    graph, dtype = call.graph, call.operand().dtype
    if dtype.kind == "i" or all(
        isinstance(x, Known) and x.sizes() is not None for x in call.inputs
    ):
        [start], [limit], [step] = (
            call.sizes(role, i, signed=True) for i, role in enumerate(("start", "limit", "delta"))
        )
        return as_type(
            call.core,
            arange(call.core, shape_rules.range_length(call, start, limit, step), start, step),
            dtype,
        )
    first, last, delta = (as_type(call.core, x, FLOAT64) for x in call.tensors())
    if all(map(call.is_constant, range(3))):
        a, b, c = (call.constant(port, "a bound").item() for port in range(3))
        length: Dim = max(math.ceil((b - a) / c), 0)
    else:
        count = graph.maximum(graph.apply("ceil", (last - first) / delta), 0)
        [length] = read_sizes(call.core, graph.cast(count, INT64), "length")
    return as_type(call.core, graph.cast(arange(call.core, length), FLOAT64) * delta + first, dtype)


def _depth_to_space(call: Call) -> Tensor:
    given = call.attributes
    return call.graph.depth_to_space(call.tensor(), given["blocksize"], given.get("mode", "DCR"))


def _space_to_depth(call: Call) -> Tensor:
    graph, x, b = call.graph, call.tensor(), call.attributes["blocksize"]
    n, c, h, w = x.shape
    mode = arguments.choice(call.attributes.get("mode", "DCR"), "mode", ("DCR", "CRD"))
    blocks = graph.reshape(x, (n, c, h // b, b, w // b, b))
    moved = graph.transpose(blocks, (0, 3, 5, 1, 2, 4) if mode == "DCR" else (0, 1, 3, 5, 2, 4))
    return graph.reshape(moved, (n, c * b * b, h // b, w // b))


CONVERTERS: Table = {
    "BitCast": _bit_cast,
    "Concat": lambda call: call.graph.concat(call.tensors(), call.axis()),
    "ConstantOfShape": _constant_of_shape,
    "DepthToSpace": _depth_to_space,
    "Expand": lambda call: call.graph.expand(call.tensor(), call.sizes("shape", 1)),
    "Flatten": lambda call: call.graph.flatten(call.tensor(), call.attributes["axis"]),
    "Identity": lambda call: call.tensor(),
    "Pad": _pad,
    "Range": _range,
    "Reshape": _reshape,
    "Slice": _slice,
    "SpaceToDepth": _space_to_depth,
    "Split": _split,
    "Squeeze": _squeeze,
    "Tile": _tile,
    "Transpose": lambda call: call.graph.transpose(call.tensor(), call.attributes.get("perm")),
    "Unsqueeze": _unsqueeze,
}
