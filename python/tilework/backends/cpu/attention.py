"""Attention, as one tiled operator."""

from __future__ import annotations

from collections.abc import Sequence

from tilework import _native
from tilework.backends import layouts
from tilework.backends.cpu.function import CpuFunction
from tilework.backends.cpu.machine import Machine
from tilework.backends.interface import Locate
from tilework.graph import nodes
from tilework.graph.dataflow import Layout, Step
from tilework.graph.dims import Sizes


class Attention(CpuFunction[nodes.Attention]):
    name = "attention"

    def __init__(self, step: Step, machine: Machine, nominal: Sizes) -> None:
        super().__init__(step, machine, nominal)
        kernel = machine.microkernels[
            "bf16" if step.hints.fast_math and machine.multiplies_bfloat16 else "fp32"
        ]
        self._microkernel = kernel.native
        self.kernel, self.precision = f"attention {kernel}", kernel.weight_type

    def layout(self) -> Layout:
        return layouts.attention(self.step)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        q, k, v, *masks = map(locate, self.step.inputs)
        out, op, packing = locate(self.step.output), self.op, self._microkernel.packing
        rows, offset = out.shape[:-1], op.causal_offset
        return [
            _native.attention(
                self.cpu,
                self._microkernel,
                _native.AttentionRules(
                    op.scale,
                    None if offset is None else sizes[offset],
                    _native.AttentionGuard[op.guard],
                ),
                q.broadcast((*rows, q.shape[-1])).native(),
                _native.Weights(self.cpu, packing, k.with_last_axes_swapped().native(), 1),
                _native.Weights(self.cpu, packing, v.native(), 1),
                (1,) * (len(out.shape) - len(k.shape)) + k.shape[:-2],
                masks[0].broadcast((*rows, k.shape[-2])).native() if masks else None,
                out.native(),
            )
        ]
