"""Several element-wise steps in one trip through memory."""

from __future__ import annotations

from collections.abc import Sequence

from tilework import _native
from tilework.backends.cpu.machine import Machine
from tilework.backends.cpu.primitive import CpuPrimitive, Table, native_activation
from tilework.backends.interface import Locate
from tilework.graph import nodes
from tilework.graph.dataflow import Layout, Step, Value
from tilework.graph.dims import Sizes


class Formula(CpuPrimitive[nodes.Formula]):
    name = "formula"

    def __init__(self, step: Step, machine: Machine) -> None:
        super().__init__(step, machine)
        self._terms = in_registers(self.op.terms, len(step.inputs))

    def keeps_images_apart(self) -> bool:
        return True

    def layout(self) -> Layout:
        return Layout(self.step.output.order)

    def may_overwrite(self) -> Sequence[Value]:
        return self.step.inputs

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        out = locate(self.step.output)
        operands = [locate(x).broadcast(out.shape) for x in self.step.inputs]
        return [_native.formula(self.cpu, self._terms, operands, out)]


def in_registers(terms: Sequence[nodes.Term], inputs: int) -> list[_native.Term]:
    """A result takes the register of one that is no longer needed, so that few fill the cache."""
    last_reader = {x: term for term in terms for x in term.operands}
    registers, native = list(range(inputs)), []
    free = list(range(inputs, inputs + len(terms)))
    for term in terms:
        free += {registers[x] for x in term.operands if x >= inputs and last_reader[x] is term}
        registers.append(min(free))
        free.remove(registers[-1])
        a, b = (registers[term.operands[i]] for i in (0, -1))
        native.append(_native.Term(*_function(term.op), a, b, registers[-1]))
    return native


def _function(op: nodes.Op) -> tuple[_native.TermKind, _native.BinaryKind, _native.Activation]:
    binary, activation = _native.BinaryKind.add, native_activation(nodes.Activation("identity"))
    if isinstance(op, nodes.Binary):
        return _native.TermKind.binary, _native.BinaryKind[op.function], activation
    if isinstance(op, nodes.Activation):
        return _native.TermKind.activation, binary, native_activation(op)
    return _native.TermKind[op.kind], binary, activation


PRIMITIVES: Table = {nodes.Formula: Formula}
