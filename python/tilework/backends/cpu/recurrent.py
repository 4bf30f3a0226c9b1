"""LSTM, GRU and RNN layers, each as one operator."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

from tilework import _native
from tilework.backends.cpu.cost import gemm_cycles
from tilework.backends.cpu.machine import Machine
from tilework.backends.cpu.matrix import cheapest, choice_of, microkernels
from tilework.backends.cpu.packer import CpuPacker, Matrices
from tilework.backends.cpu.primitive import CpuPrimitive, Table, native_activation
from tilework.backends.interface import Locate
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Layout, Step
from tilework.graph.dims import Sizes


class Recurrent(CpuPrimitive[nodes.Recurrent]):
    @classmethod
    def choose(cls, step: Step, machine: Machine, nominal: Sizes) -> Choice:
        """A step's product with the state decides. A batch of unknown size counts as one."""
        (_, batch, features), (_, sums, units) = step.inputs[0].shape, step.inputs[2].shape
        rows, depth = batch if isinstance(batch, int) else 1, nominal[units]
        kernels = microkernels(step, machine, math.gcd(depth, nominal[features]))
        costs = [gemm_cycles(kernel, rows, depth, nominal[sums]) for kernel in kernels]
        return cheapest(step, machine, list(map(partial(choice_of, step.op.kind), kernels, costs)))

    def __init__(self, step: Step, machine: Machine) -> None:
        super().__init__(step, machine)
        self._kernel, matrices = machine.chosen_for(step), partial(_by_gate, self.op.gates)
        self._weights = [
            CpuPacker(step, p, self.cpu, self._kernel.format, matrices) for p in (1, 2)
        ]
        self.packers = self._weights

    def layout(self) -> Layout:
        """Time and batch lie as in the input, and the directions side by side, as a next layer
        reads them."""
        x, _, _, *optional = self.step.inputs
        outer = (0, 2) if x.order.index(0) < x.order.index(1) else (2, 0)
        dense = [tuple(range(len(value.shape))) for value in optional]
        return Layout((*outer, 1, 3), [None, None, None, *dense], can_be_standard=True)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        op, step = self.op, self.step
        given = {name: locate(x) for name, x in zip(op.given, step.inputs[3:], strict=True)}
        y, *last = (locate(result) for result in step.outputs)
        directions = [
            _native.RecurrentDirection(
                reverse, list(map(native_activation, functions)), op.clip, op.couples_gates
            )
            for reverse, functions in zip(op.reversals, op.activations, strict=True)
        ]
        layer = _native.RecurrentLayer(
            _native.CellKind[op.cell],
            directions,
            self._weights[0].weights(locate),
            self._weights[1].weights(locate),
            given.get("bias"),
            given.get("peepholes"),
            step.label,
        )
        initial = [given.get(name) for name in ("initial_h", "initial_c")[: len(last)]]
        x = locate(step.inputs[0])
        tensors = _native.RecurrentTensors(x, given.get("lengths"), initial, y, last)
        return [_native.recurrent(self.cpu, self._kernel, layer, tensors)]


def _by_gate(gates: int, weights: Region) -> Matrices:
    (directions, sums, depth), (direction, row, column) = weights.shape, weights.strides
    units = sums // gates
    shape, strides = (directions, gates, depth, units), (direction, units * row, column, row)
    return Matrices(weights.with_axes(shape, strides))


PRIMITIVES: Table = {nodes.Recurrent: Recurrent}
