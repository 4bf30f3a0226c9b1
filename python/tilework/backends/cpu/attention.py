"""Attention, as one tiled operator."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tilework import _native
from tilework.backends import layouts
from tilework.backends.cpu.machine import Machine
from tilework.backends.cpu.matrix import choice_of
from tilework.backends.cpu.primitive import CpuPrimitive, Table
from tilework.backends.interface import Locate
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Layout, Step
from tilework.graph.dims import Sizes


class Attention(CpuPrimitive[nodes.Attention]):
    @classmethod
    def choose(cls, step: Step, machine: Machine, nominal: Sizes) -> Choice:
        narrows = step.hints.fast_math and machine.multiplies_bfloat16
        return choice_of("attention", machine.microkernels["bf16" if narrows else "fp32"], 0)

    def __init__(self, step: Step, machine: Machine) -> None:
        super().__init__(step, machine)
        self._microkernel = machine.chosen_for(step)

    def layout(self) -> Layout:
        return layouts.attention(self.step)

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        q, k, v, *masks = map(locate, self.step.inputs)
        out, op, format = locate(self.step.output), self.op, self._microkernel.format
        rows, offset = out.shape[:-1], op.causal_offset
        batches = np.broadcast_shapes(k.shape[:-2], v.shape[:-2], (1,) * (len(rows) - 1))
        k, v = (x.broadcast((*batches, *x.shape[-2:])) for x in (k, v))
        terms = [x.broadcast((*rows, k.shape[-2])).native() for x in masks]
        fill = _native.AttentionFill(terms.pop(-2), terms.pop()) if op.fills else None
        return [
            _native.attention(
                self.cpu,
                self._microkernel,
                _native.AttentionRules(
                    op.scale,
                    None if offset is None else sizes[offset],
                    _native.AttentionGuard[op.guard],
                    fill,
                ),
                q.broadcast((*rows, q.shape[-1])).native(),
                _native.Weights(self.cpu, format, k.with_last_axes_swapped().native(), 1),
                _native.Weights(self.cpu, format, v.native(), 1),
                batches,
                terms[0] if terms else None,
                out.native(),
            )
        ]


PRIMITIVES: Table = {nodes.Attention: Attention}
