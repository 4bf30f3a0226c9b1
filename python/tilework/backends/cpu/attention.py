"""Attention, with or without a cache, as one tiled operator."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tilework import _native
from tilework.backends import layouts
from tilework.backends.cpu.machine import Machine
from tilework.backends.cpu.matrix import choice_of
from tilework.backends.cpu.primitive import CpuPrimitive, Table
from tilework.backends.interface import Locate
from tilework.backends.region import Region
from tilework.graph import nodes
from tilework.graph.dataflow import Choice, Layout, Step
from tilework.graph.dims import Sizes
from tilework.graph.dtypes import BFLOAT16, FLOAT16, FLOAT32

# They all multiply in FP32, and widen the cache as they load it.
_CACHE_KERNELS = {FLOAT32: "fp32", FLOAT16: "fp16 paired", BFLOAT16: "bf16 weights"}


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
        q, k, v, *terms = map(locate, self.step.inputs)
        out, op = locate(self.step.output), self.op
        if not k.shape[:-2] == v.shape[:-2] == out.shape[:-2]:
            heads = np.broadcast_shapes(k.shape[:-2], v.shape[:-2], (1,) * (len(out.shape) - 2))
            k, v = (x.broadcast((*heads, *x.shape[-2:])) for x in (k, v))
        offset = None if op.causal_offset is None else sizes[op.causal_offset]
        rules = _native.AttentionRules(op.scale, offset, None, _native.AttentionGuard[op.guard])
        tensors = _tensors(q, k, v, terms, op.fills, out)
        return [_native.attention(self.cpu, self._microkernel, rules, tensors, None)]


class CachedAttention(CpuPrimitive[nodes.CachedAttention]):
    @classmethod
    def choose(cls, step: Step, machine: Machine, nominal: Sizes) -> Choice:
        assert isinstance(step.op, nodes.CachedAttention)
        return choice_of("attention", machine.microkernels[_CACHE_KERNELS[step.op.storage]], 0)

    def __init__(self, step: Step, machine: Machine) -> None:
        super().__init__(step, machine)
        self._microkernel = machine.chosen_for(step)

    def layout(self) -> Layout:
        """The heads of the result lie side by side, as the product that follows wants them."""
        terms = [layouts.with_innermost(x.order, len(x.shape) - 1) for x in self.step.inputs[5:]]
        return Layout((0, 2, 1, 3), [None, None, None, (0, 1, 2, 3), None, *terms])

    def launch(self, locate: Locate, sizes: Sizes) -> Sequence[_native.Operator]:
        q, k, v, pages, past, *terms = map(locate, self.step.inputs)
        op = self.op
        if terms and terms[0].shape[-1:] == (0,):
            op, terms = replace(op, fills=False), []
        elif op.mask_overrides:
            op = replace(op, causal=False, window=None)
        offset = k.shape[2] - q.shape[2] if op.causal else None
        guard = _native.AttentionGuard[op.guard]
        rules = _native.AttentionRules(op.scale, offset, op.window, guard, op.even_if_hidden)
        tensors = _tensors(q, k, v, terms, op.fills, locate(self.step.output))
        pasts = past.with_axes(k.shape[:2], (sum(past.strides), 0))
        cache = _native.KvCache(pages, pasts, self.step.label)
        return [_native.attention(self.cpu, self._microkernel, rules, tensors, cache)]


def _tensors(
    q: Region, k: Region, v: Region, terms: Sequence[Region], fills: bool, out: Region
) -> _native.AttentionTensors:
    """The last axis of heads becomes two: the keys' heads, and the group that shares each."""
    rows = out.shape[:-1] if len(out.shape) > 2 else (1, *out.shape[:-1])
    if not len(k.shape) == len(v.shape) == len(rows) + 1:
        k, v = (x.broadcast((1, *x.shape)[-len(rows) - 1 :]) for x in (k, v))
    group = rows[-2] // k.shape[-3]
    heads = (*rows[:-2], k.shape[-3], group, rows[-1])

    def grouped(x: Region) -> Region:
        columns = x.shape[-1:] or (1,)
        strides = (0,) * (len(heads) - len(x.shape)) + x.strides
        return x.with_axes(heads + columns, (*strides[:-3], strides[-3] * group, *strides[-3:]))

    masks = [grouped(x) for x in terms]
    fill = _native.AttentionFill(masks.pop(-2), masks.pop()) if fills else None
    mask = masks[0] if masks else None
    return _native.AttentionTensors(grouped(q), k, v, mask, fill, grouped(out))


PRIMITIVES: Table = {nodes.Attention: Attention, nodes.CachedAttention: CachedAttention}
