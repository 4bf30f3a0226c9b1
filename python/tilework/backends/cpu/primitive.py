"""What the CPU's primitives share: the machine, and native forms of epilogues and windows."""

from __future__ import annotations

import math
from typing import Generic, TypeAlias, TypeVar, cast

from tilework import _native
from tilework.backends.cpu.machine import Machine
from tilework.backends.interface import Locate, Maker, Primitive
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Order, Step
from tilework.graph.dims import Sizes

_Op = TypeVar("_Op", bound=nodes.Op)
Table: TypeAlias = dict[type[nodes.Op], Maker[Machine]]  # What runs each operation of a family.


class CpuPrimitive(Primitive, Generic[_Op]):
    name: str  # Of the vector kernel that it runs.
    takes_bytes = False  # Whether all its floats may be held as quantised bytes.

    @classmethod
    def choose(cls, step: Step, machine: Machine, nominal: Sizes) -> Choice:
        return Choice(f"{cls.name} {machine.isa}")

    def __init__(self, step: Step, machine: Machine) -> None:
        super().__init__(step)
        self.op = cast(_Op, step.op)
        self.cpu = machine.cpu

    def output(
        self, locate: Locate, perm: Order | None = None, out: Region | None = None
    ) -> _native.Output:
        """The step's output and epilogue, with the axes that the kernel has."""
        epilogue = self.step.epilogue
        out = out or locate(self.step.output)

        def view(region: Region) -> _native.View:
            return (region.transposed(perm) if perm else region).native()

        return _native.Output(
            view(out),
            epilogue.alpha,
            locate(epilogue.scale).native() if epilogue.scale else None,
            locate(epilogue.bias).native() if epilogue.bias else None,
            epilogue.beta,
            view(locate(epilogue.residual).broadcast(out.shape)) if epilogue.residual else None,
            native_activation(self.activation()),
            locate(epilogue.zero_point).native() if epilogue.zero_point else None,
            locate(epilogue.numbers).native() if epilogue.numbers else None,
        )

    def activation(self) -> nodes.Activation:
        return self.step.epilogue.activation or nodes.Activation("identity")


def native_activation(op: nodes.Activation) -> _native.Activation:
    bounds = {
        "identity": (math.inf, -math.inf),
        "relu": (math.inf, 0.0),
        "bounded_relu": (op.a, 0.0),
        "lu_bounded_relu": (op.a, op.b),
    }
    if op.function in bounds:
        return _native.Activation(_native.ActivationKind.clamp, *bounds[op.function])
    return _native.Activation(_native.ActivationKind[op.function], op.a, op.b)


def native_window(window: nodes.Window, image: Region) -> _native.Window:
    before, after = zip(*window.margins_for(image.shape[2:]), strict=True)
    return _native.Window(window.kernel, window.stride, window.dilation, before, after)
