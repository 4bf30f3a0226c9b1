"""What ONNX's operators do to shapes, for tensors and known values alike."""

from __future__ import annotations

from tilework.errors import ModelError
from tilework.graph import arguments, nodes
from tilework.graph.checks import Checks
from tilework.graph.dims import Dim, Shape, choose, greatest, never_negative, product
from tilework.graph.tensor import Tensor
from tilework.onnx.call import Call


def reshaped(call: Call, shape: Shape) -> list[Dim]:
    """0 stands for the input's size and -1 for the rest, even if only a run tells which it is."""
    sizes = call.sizes("shape", 1, signed=True)
    unsure = {
        s for s in sizes if not (isinstance(s, int) or never_negative(s) or s in call.nonnegative)
    }

    def copied(axis: int, size: Dim) -> Dim:
        if call.attributes.get("allowzero"):
            return size
        if size in unsure and axis < len(shape):
            return choose(size - 1, shape[axis], size)
        return shape[axis] if size == 0 else size

    result = [copied(axis, size) for axis, size in enumerate(sizes)]
    if not unsure or -1 in sizes:
        return result
    pairs = list(zip(sizes, result, strict=True))
    rest = product(shape) // product(choose(s, 1, r) if s in unsure else r for s, r in pairs)
    return [choose(s, rest, r) if s in unsure else r for s, r in pairs]


def squeezed(call: Call, shape: Shape) -> list[Dim]:
    axes = call.distinct_axes()
    if not axes:
        return [size for size in shape if not call.assume.is_one(size)]
    if any(isinstance(shape[axis], int) and shape[axis] != 1 for axis in axes):
        raise ModelError(f"expected axes {list(axes)} of {shape} to have one element")
    return [size for axis, size in enumerate(shape) if axis not in axes]


def unsqueezed(call: Call, shape: Shape) -> list[Dim]:
    listed = call.listed("axes", 1) or []
    sizes = list(shape)
    for axis in sorted(arguments.axes(listed, len(shape) + len(listed))):
        sizes.insert(axis, 1)
    return sizes


def flattened(call: Call, shape: Shape) -> list[Dim]:
    axis = len(shape) if call.attributes["axis"] == len(shape) else call.axis()
    return [product(shape[:axis]), product(shape[axis:])]


def split_sizes(call: Call) -> list[Dim]:
    length, parts = call.operand().shape[call.axis()], len(call.outputs)
    if "split" not in call.attributes and (not call.has(1) or call.operand(1).shape == (0,)):
        most = (length + parts - 1) // parts
        return [most] * (parts - 1) + [length - most * (parts - 1)]
    sizes = call.sizes("split", 1)
    if len(sizes) != parts:
        raise ModelError(f"expected a size for each of {parts} outputs, got {len(sizes)}")
    return sizes


def range_length(call: Call, start: Dim, limit: Dim, step: Dim) -> Dim:
    if step == 0:
        raise ModelError("expected a step that is not 0")
    length = -((start - limit) // step)
    return length if length in call.nonnegative else greatest(length, 0)


def shaped(call: Call, x: Tensor, what: str, *shape: Dim | None) -> Tensor:
    """x, which must have these sizes and is not broadcast to them. None stands for any."""
    check = Checks()
    check.rank(x.shape, len(shape), what)
    sizes = tuple(
        size if wanted is None else wanted for size, wanted in zip(x.shape, shape, strict=True)
    )
    for axis, (size, wanted) in enumerate(zip(x.shape, sizes, strict=True)):
        check.equal(size, wanted, f"elements along axis {axis} of {what}")
    if not check.deferred:
        return x
    node = call.core.add_node(nodes.Reshape(sizes), [x])
    node.conditions = (*check.deferred, *node.conditions)
    return node.outputs[0]
