"""If: settled at import where it can be, and otherwise a node with two bodies."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
import onnx

from tilework.errors import ModelError, UnsupportedError
from tilework.graph import nodes
from tilework.graph.dims import Dim, Shape
from tilework.graph.dtypes import BOOL, INT64
from tilework.graph.layers.operands import as_type, read_sizes
from tilework.graph.tensor import Tensor
from tilework.onnx import sequences
from tilework.onnx.bodies import BodyBuilder
from tilework.onnx.call import Call, NotConstantError, Table
from tilework.onnx.known import Known
from tilework.onnx.scope import Failure
from tilework.onnx.sequences import AnyValue, Listed, Stacked

_BRANCHES = ("then_branch", "else_branch")
_Pair: TypeAlias = tuple[Tensor, Tensor]  # What each branch makes for one result of the node.
_Assemble: TypeAlias = Callable[[Iterator[Tensor]], AnyValue]


def _inlined(call: Call, holds: bool) -> Sequence[AnyValue]:
    branch = call.attributes.get(_BRANCHES[not holds])
    if not isinstance(branch, onnx.GraphProto):
        raise ModelError("expected two branches")
    return call.inline(branch)


def _settled(call: Call) -> Sequence[AnyValue] | None:
    """A test of sizes is assumed to keep its answer, which leaves one graph to fuse."""
    condition = call.operand()
    if not isinstance(condition, Known) or any(map(call.varies, condition.values.flat)):
        return None
    if condition.size != 1:
        raise ModelError(f"expected one condition, got shape {condition.shape}")
    return _inlined(call, bool(call.constant(0, "the condition").all()))


def _if(call: Call) -> Sequence[AnyValue]:
    condition = call.graph.reshape(as_type(call.core, call.tensor(), BOOL), ())
    builders, made, faults = [call.new_body(), call.new_body()], [], {}
    for builder, branch in zip(builders, _BRANCHES, strict=True):
        try:
            made.append(builder.add(call.attributes.get(branch)))
        except ModelError as error:  # It may be meant for other shapes.
            faults[branch] = Failure.of(error)
        except NotConstantError as error:
            if error.sizes or call.scope.is_apart:
                raise
    if len(faults) == len(_BRANCHES):
        raise faults[_BRANCHES[0]].error()
    if len(made) == len(_BRANCHES):
        if len(made[0]) != len(made[1]):
            raise ModelError("expected as many outputs from one branch as from the other")
        pairs: list[_Pair] = []
        results = [_paired(builders, values, pairs) for values in zip(*made, strict=True)]
        if all(a.ndim == b.ndim for a, b in pairs):
            outputs = iter(_add_node(call, condition, builders, pairs))
            return [assemble(outputs) for assemble in results]

    # No one graph holds both, so the condition becomes a size, and each answer gets a variant.
    guess = int(_BRANCHES[0] not in faults)
    for builder in builders:
        builder.core.release()
    if isinstance(known := call.operand(), Known):
        [answer] = np.ravel(known.values)
    else:
        call.require_repeatable(condition, "the choice between branches that no one graph holds")
        [answer] = read_sizes(call.core, as_type(call.core, condition, INT64), call.name)
    return _inlined(call, bool(call.assume.value(answer, guess)))


def _paired(
    builders: Sequence[BodyBuilder], values: Sequence[AnyValue], pairs: list[_Pair]
) -> _Assemble:
    """Adds the tensors that hold one result to `pairs`, and tells how to make it from them."""
    a, b = values
    if a.dtype != b.dtype:
        raise ModelError(f"expected one type from both branches, got {a.dtype} and {b.dtype}")
    if isinstance(a, (Tensor, Known)) and isinstance(b, (Tensor, Known)):
        pairs.append((builders[0].as_tensor(a), builders[1].as_tensor(b)))
        return next
    if isinstance(a, (Tensor, Known)) or isinstance(b, (Tensor, Known)):
        raise UnsupportedError("one branch gives a sequence, and the other a tensor")
    if isinstance(a, Listed) and isinstance(b, Listed) and a.length == b.length:
        pairs += zip(a.items, b.items, strict=True)
        count, dtype = len(a.items), a.dtype
        return lambda outputs: Listed(tuple(next(outputs) for _ in range(count)), dtype)

    sides = [(builder.graph, x) for builder, x in zip(builders, (a, b), strict=True)]
    stacks = [
        None if isinstance(x, Listed) and not x.items else sequences.stacked(g, x) for g, x in sides
    ]
    like = next(stack.rows for stack in stacks if stack)
    item = [size if all(each.is_outer(size) for each in builders) else 0 for size in like.shape[1:]]
    first, second = (
        stack or sequences.without_items(graph, item, like.dtype)
        for stack, (graph, _) in zip(stacks, sides, strict=True)
    )
    shapes = sequences.shapes_of(sides[0][0], first), sequences.shapes_of(sides[1][0], second)
    pairs += (first.rows, second.rows), shapes
    return lambda outputs: Stacked(next(outputs), next(outputs), first.ragged | second.ragged)


def _add_node(
    call: Call, condition: Tensor, builders: Sequence[BodyBuilder], pairs: Sequence[_Pair]
) -> Sequence[Tensor]:
    found: list[Dim] = []

    def common(a: Dim, b: Dim) -> Dim:
        if a == b and builders[0].is_outer(a):
            return a
        found.append(call.core.new_size(call.name, False))
        return found[-1]

    if not pairs:
        return ()
    results: list[Shape] = [tuple(map(common, a.shape, b.shape)) for a, b in pairs]
    captured = list(builders[0].captured | builders[1].captured)
    bodies = [
        builder.finish(list(map(builder.capture, captured)), outputs)
        for builder, outputs in zip(builders, zip(*pairs, strict=True), strict=True)
    ]
    bindings = builders[0].bindings(bodies[0]) | builders[1].bindings(bodies[1])
    types = tuple(a.dtype for a, _ in pairs)
    op = nodes.If(tuple(results), types, tuple(found), tuple(bindings.items()))
    return call.core.add_node(op, [condition, *captured], bodies=bodies).outputs


SETTLED: Table = {"If": _settled}
CONVERTERS: Table = {"If": _if}
