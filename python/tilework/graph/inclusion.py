"""Copies one graph into another."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from tilework.errors import ModelError, UnsupportedError, concerning, expected_one_of
from tilework.graph.checks import Checks
from tilework.graph.core import Core
from tilework.graph.dims import Dim, Shape, Substitution, names_in, never_negative
from tilework.graph.facts import Facts
from tilework.graph.nodes import CheckShape
from tilework.graph.recipe import Recipe
from tilework.graph.tensor import Tensor, data_of, set_quantization


def include(core: Core, other: Core, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """An imported graph is imported again, for the shapes that it meets here."""
    with core.all_or_nothing():
        if other.origin is None:
            return _outputs(other, _copy_in(core, other, inputs))
        shapes = {name: core.operand(x).shape for name, x in inputs.items()}
        variant = Recipe(other, other.origin).build(Facts(shapes))
        if variant.origin and variant.origin.awaits:
            raise UnsupportedError(f"only a call tells {variant.origin.awaits}")
        outputs = _outputs(variant, _copy_in(core, variant, inputs))
        variant.release()
        return outputs


def shapes_with_sizes(
    graph: Core, sizes: Mapping[str, int], shapes: Mapping[str, Shape]
) -> dict[str, Shape]:
    """Those of the inputs, unless `shapes` has others, with the named sizes fixed."""
    unranked = graph.origin.unranked if graph.origin else ()
    ranked = {name: x for name, x in graph.inputs.items() if name not in unranked}
    declared = {name: graph.declared_shapes.get(name, x.shape) for name, x in ranked.items()}
    names = dict.fromkeys(str(n) for shape in declared.values() for n in shape if names_in(n))
    for name in sizes.keys() - names.keys():
        raise ModelError(expected_one_of("dynamic size", name, names))
    return {
        name: tuple(
            sizes.get(str(shown), size) if names_in(shown) else size
            for shown, size in zip(declared[name], shapes.get(name, x.shape), strict=True)
        )
        for name, x in ranked.items()
    }


def copy_with_sizes(empty: Core, other: Core, sizes: Mapping[str, int]) -> dict[Tensor, Tensor]:
    """Makes it the other graph under the same names, with those sizes fixed. Maps the tensors."""
    shapes = shapes_with_sizes(other, sizes, {})
    inputs = {
        name: empty.add_input(name, shapes.get(name, x.shape), x.dtype, x.quantization)
        for name, x in other.inputs.items()
    }
    copies = _copy_in(empty, other, inputs)
    empty.outputs.update(_outputs(other, copies))
    empty.metadata, empty.origin = other.metadata, other.origin
    empty.declared_shapes = other.declared_shapes | shapes_with_sizes(
        other, sizes, other.declared_shapes
    )
    return copies


def _outputs(graph: Core, copies: Mapping[Tensor, Tensor]) -> dict[str, Tensor]:
    return {name: copies[tensor] for name, tensor in graph.outputs.items()}


def _copy_in(core: Core, other: Core, inputs: Mapping[str, Tensor]) -> dict[Tensor, Tensor]:
    nodes, tensors = list(other.nodes.values()), list(other.tensors.values())
    copies, sizes = _connect(core, other, inputs)
    for tensor in tensors:
        if (data := data_of(tensor)) is not None and tensor not in copies:
            copies[tensor] = core.register(core.operand(data), tensor.name)
    for node in nodes:
        with concerning(f"{node.op.kind} {node.name!r}"):
            for size in node.op.new_sizes:
                sizes.named[str(size)] = core.new_size(str(size), not never_negative(size))
            operands = [copies[tensor] for tensor in node.inputs]
            copies |= core.append_copy(node, node.op.with_sizes(sizes), operands)
    for tensor, copy in copies.items():
        set_quantization(copy, tensor.quantization)
    for condition in other.assumptions:
        if not isinstance(size := sizes[condition.left], int):
            core.assumptions[replace(condition, left=size)] = None
        elif not condition.holds(size, cast(int, condition.right)):
            raise ModelError(condition.message.format(size, condition.right))
    return copies


def _connect(
    core: Core, other: Core, inputs: Mapping[str, Tensor]
) -> tuple[dict[Tensor, Tensor], Substitution[Dim]]:
    """What stands for the other graph's inputs, and for its named sizes."""
    for name in inputs:
        if name not in other.inputs:
            raise ModelError(expected_one_of("input", name, other.inputs))
    copies: dict[Tensor, Tensor] = {}
    sizes = Substitution[Dim]({})
    for name, declared in other.inputs.items():
        with concerning(f"input {name!r}"):
            if name not in inputs:
                raise ModelError("expected a tensor for it, got none")
            given = core.operand(inputs[name])
            if given.dtype != declared.dtype:
                raise ModelError(f"expected dtype {declared.dtype}, got {given.dtype}")
            if given.quantization != declared.quantization and declared.quantization:
                raise ModelError(f"expected {declared.quantization}, got {given.quantization}")
            Checks().rank(given.shape, declared.ndim, "a tensor")
            shape = tuple(
                wanted if isinstance(wanted, int) else sizes.named.setdefault(str(wanted), size)
                for size, wanted in zip(given.shape, declared.shape, strict=True)
            )
            if shape != given.shape:
                label = core.free_name(name, core.nodes)
                given = core.add_op(CheckShape(shape), [given], {"name": label})
        copies[declared] = given
    return copies, sizes
