"""What the CPU's primitives share: the machine, and native forms of epilogues and windows."""

from __future__ import annotations

import math
from functools import cached_property, lru_cache
from typing import Generic, TypeAlias, TypeVar, cast

from tilework import _native
from tilework.backends.cpu.machine import Machine
from tilework.backends.interface import Locate, Maker, Primitive
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Order, Step
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BFLOAT16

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
        self.cpu, self._threads = machine.cpu, machine.threads

    def cache_for_images(self) -> int:
        """A core's share of L3 is about twice its L2."""
        return 2 * self.cpu.l2_bytes * self._threads

    def output(
        self, locate: Locate, perm: Order | None = None, out: Region | None = None
    ) -> _native.Output:
        """The step's output and epilogue, with the axes that the kernel has."""
        terms, out = self.step.epilogue, out or locate(self.step.outputs[0])
        residual = locate(terms.residual).broadcast(out.shape) if terms.residual else None
        if perm:
            out, residual = out.transposed(perm), residual and residual.transposed(perm)
        return _native.Output(
            out,
            terms.alpha,
            locate(terms.scale) if terms.scale else None,
            locate(terms.bias) if terms.bias else None,
            terms.beta,
            residual,
            self._native_activation,
            locate(terms.zero_point) if terms.zero_point else None,
            locate(terms.numbers) if terms.numbers else None,
            terms.rounding and Region(0, 0, terms.rounding[0], (), (), terms.rounding[1]),
            locate(terms.ramp) if terms.ramp else None,
        )

    @cached_property
    def _native_activation(self) -> _native.Activation:
        y = self.step.outputs[0]
        is_rounded = y.storage == BFLOAT16 != y.dtype  # By fast math.
        return native_activation(self.activation(), coarse=is_rounded)

    def activation(self) -> nodes.Activation:
        return self.step.epilogue.activation or nodes.Activation("identity")


def native_activation(op: nodes.Activation, coarse: bool = False) -> _native.Activation:
    bounds = {
        "identity": (math.inf, -math.inf),
        "relu": (math.inf, 0.0),
        "bounded_relu": (op.a, 0.0),
        "lu_bounded_relu": (op.a, op.b),
    }
    if op.function in bounds:
        return _native.Activation(_native.ActivationKind.clamp, *bounds[op.function])
    kinds = _native.ActivationKind.__members__
    kind = kinds.get(f"coarse_{op.function}") if coarse else None
    return _native.Activation(kind or kinds[op.function], op.a, op.b)


def native_window(window: nodes.Window, image: Region) -> _native.Window:
    return window_over(window, image.shape[2:])


@lru_cache(maxsize=64)  # A network's layers share a few windows at each resolution.
def window_over(window: nodes.Window, sides: tuple[int, ...]) -> _native.Window:
    before, after = zip(*window.margins_for(sides), strict=True)
    return _native.Window(window.kernel, window.stride, window.dilation, before, after)
