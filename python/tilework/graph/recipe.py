"""How to make an imported graph again, for a call that it does not serve as it stands.

A graph is built on assumptions that nearly always hold: that sizes of one name are equal, that no
input with a default is fed, and whatever an operator had to know of a dynamic size. They keep it
simple enough to fuse. A call that breaks one gets a variant, which is imported for its facts.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from tilework.errors import ModelError, concerning
from tilework.graph.core import Core, Origin
from tilework.graph.dims import names_in
from tilework.graph.facts import Facts
from tilework.graph.hints import Hints
from tilework.graph.node import Body
from tilework.graph.nodes import Op
from tilework.graph.tensor import Tensor, TensorInfo, data_of, set_quantization


class _AddedNode(NamedTuple):
    name: str
    op: Op
    inputs: list[str]
    outputs: list[str]
    explicit: Hints
    inherited: Hints
    bodies: tuple[Body, ...]


class Recipe:
    """A graph's source, and all that its user has changed since the import."""

    def __init__(self, core: Core, origin: Origin) -> None:
        nodes = list(core.nodes.values())
        imported, added = nodes[: origin.nodes], nodes[origin.nodes :]
        own = {x.name: x for x in islice(core.tensors.values(), origin.tensors, None)}
        self._import_for = origin.import_for
        self._hints = {n.name: n.explicit for n in imported if n.explicit != Hints()}
        self._inputs = [TensorInfo.of(x, name) for name, x in core.inputs.items() if name in own]
        self._constants = {n: data for n, x in own.items() if (data := data_of(x))}
        self._quantizations = {n: x.quantization for n, x in own.items() if x.quantization}
        self._added = [
            _AddedNode(
                n.name, n.op, _names(n.inputs), _names(n.outputs), n.explicit, n.inherited, n.bodies
            )
            for n in added
        ]
        self._outputs = {name: x.name for name, x in core.outputs.items()}
        self._read = {
            x.name: TensorInfo.of(x, x.name) for n in added for x in n.inputs if x.name not in own
        }
        # The builder's names bind.
        self._bound = frozenset().union(
            *(node.op.size_names() for node in self._added),
            *(names_in(size) for info in self._inputs for size in info.shape),
        )

    def build(self, facts: Facts) -> Core:
        core = self._import_for(replace(facts, bound=self._bound))
        for name in self._hints.keys() & core.nodes.keys():
            core.nodes[name].explicit = self._hints[name]
        tensors = dict(core.tensors)
        for name, expected in self._read.items():
            _require_alike(tensors.get(name), expected)
        for info in self._inputs:
            tensors[info.name] = core.add_input(info.name, info.shape, info.dtype)
        for name, data in self._constants.items():
            tensors[name] = core.register(core.operand(data), name)
        for name, op, inputs, outputs, explicit, inherited, bodies in self._added:
            with concerning(f"{op.kind} {name!r}"):
                for size in op.new_sizes:
                    core.declare_size(size)
                label, operands = core.free_name(name, core.nodes), [tensors[x] for x in inputs]
                node = core.append(label, op, operands, explicit, inherited, outputs, bodies)
            tensors.update(zip(outputs, node.outputs, strict=True))
        for name, quantization in self._quantizations.items():
            set_quantization(tensors[name], quantization)
        for name, tensor in self._outputs.items():
            if name not in core.outputs:
                core.outputs[name] = tensors[tensor]
        return core


def _names(tensors: tuple[Tensor, ...]) -> list[str]:
    return [tensor.name for tensor in tensors]


def _require_alike(tensor: Tensor | None, expected: TensorInfo) -> None:
    """A layer that the user added was told its axes and sizes by the shape that it met."""
    shape = () if tensor is None else tensor.shape
    pairs = zip(expected.shape, shape, strict=False)
    if (
        tensor is None
        or len(shape) != len(expected.shape)
        or any(isinstance(old, int) and isinstance(new, int) and old != new for old, new in pairs)
    ):
        raise ModelError(
            f"layers were added to {expected.name!r} for the shape {expected.shape}, "
            f"but it is now {shape}"
        )
