"""Takes the past's length out of a flow's shapes, so that one plan serves many steps."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

from tilework.graph import nodes
from tilework.graph.checks import Checks
from tilework.graph.dataflow import Dataflow, Step, Value, needed_for
from tilework.graph.dims import Dim, symbol
from tilework.graph.dtypes import BOOL, FLOAT32
from tilework.graph.state import PADDED, PAST
from tilework.passes.emitter import Emitter
from tilework.passes.services import Services
from tilework.passes.state.masks import Rule, RuleFinder
from tilework.passes.state.obstacle import ObstacleError
from tilework.passes.state.sampling import Grid, Sampler
from tilework.passes.state.sizes import varies
from tilework.passes.state.terms import Terms

_ABSORBING = -(2.0**120)  # Adding a score to this changes nothing.


def steadied(
    flow: Dataflow,
    mask: Value | None,
    total: Dim,
    pasts: Mapping[Value, Value | Dim],
    services: Services,
) -> tuple[Dataflow, dict[str, Dim]]:
    """Also gives the new inputs that hold a size as a number. `pasts` has, for each cache of self
    attention, the length of its past or each sequence's."""
    terms, padded = Terms(flow), dict[Value, Value]()
    sampler = Sampler(terms, total, padded)
    if mask:
        padded[mask] = Value(sampler.room_for(mask.shape), mask.dtype)
    inputs = {name: padded.get(x, x) for name, x in flow.inputs.items()}
    for name, x in (inputs | flow.outputs).items():
        if varies(*x.shape):
            raise ObstacleError(f"the shape of {name!r} depends on the past's length")

    starts = dict.fromkeys((x for x in pasts.values() if isinstance(x, Value)), symbol("start"))
    finder = RuleFinder(Terms(flow, starts), mask, services)
    steps: list[Step] = []
    rules: dict[object, Rule | None] = {}  # Layers share their masks.
    for step in flow.steps:
        emit = Emitter(step, steps)
        if isinstance(step.op, nodes.CachedAttention) and step.inputs[5:]:
            past = pasts.get(step.inputs[3])
            key = past, step.op, step.inputs[0].shape, *step.inputs[5:]
            if past is not None and key not in rules:
                rules[key] = finder.rule(step, starts[past] if isinstance(past, Value) else past)
            step = _with_steady_masks(step, rules.get(key), sampler, emit)
        if varies(*(size for y in step.outputs for size in y.shape)):
            continue  # Whoever reads it computes what it needs of it.
        if PAST in step.op.size_names() or varies(*(n for x in step.operands() for n in x.shape)):
            grid = Grid(sampler, emit, step.outputs[0].shape)
            emit(nodes.Expand(grid.room), grid(terms.of_step(step, grid.index)))
            steps[-1].outputs = step.outputs
        else:
            steps.append(step)

    steps = needed_for(flow.outputs.values(), steps)
    read = {x for step in steps for x in step.operands()}
    numbers = {f"number {i}": n for i, (n, x) in enumerate(sampler.numbers.items()) if x in read}
    inputs |= {name: sampler.numbers[size] for name, size in numbers.items()}
    return replace(flow, inputs=inputs, steps=steps), numbers


def _with_steady_masks(step: Step, rule: Rule | None, sampler: Sampler, emit: Emitter) -> Step:
    """A mask that a rule can stand for is planned with no columns until the caller pads."""
    op, operands, masks = step.op, step.inputs[:5], step.inputs[5:]
    assert isinstance(op, nodes.CachedAttention)
    if rule and rule.reads_padding and op.causal:
        rule = None  # It has that rule already, and needs it beside the mask.
    if rule and rule.reads_padding and rule.hiding is not None and rule.hiding <= _ABSORBING:
        # A query that sees only padding weighs all the keys alike, if one number hides them all.
        is_even = rule.hiding > -math.inf
        op = replace(
            op, causal=rule.causal, window=rule.window, fills=False, even_if_hidden=is_even
        )
        return replace(step, op=op, inputs=[*operands, _mask_of_keys(rule.hiding, sampler, emit)])
    if rule:
        op = replace(op, causal=rule.causal, window=rule.window, mask_overrides=rule.reads_padding)
        if not rule.reads_padding:
            return replace(step, op=replace(op, fills=False), inputs=operands)
    elif not varies(*(size for x in masks for size in x.shape)):
        return step
    [shape] = nodes.Map("where").shapes([x.shape for x in masks], Checks())
    *rows, columns = sampler.room_for(shape)
    grid = Grid(sampler, emit, shape, (*rows, columns * symbol(PADDED) if rule else columns))
    for mask in masks:
        x = grid.in_rank(grid(sampler.terms.broadcast(mask, shape, grid.index)))
        operands.append(grid.stretched(x, (*x.shape[:-1], grid.room[-1])))
    return replace(step, op=op, inputs=operands)


def _mask_of_keys(hiding: float, sampler: Sampler, emit: Emitter) -> Value:
    """The caller's, as one row for all the queries."""
    [flags] = sampler.padded.values()
    batch, columns = flags.shape[0], flags.shape[1] * symbol(PADDED)
    flags = emit(nodes.Cast(BOOL), emit.slice(flags, {1: nodes.Span(0, columns)}), dtype=BOOL)
    row = emit(nodes.Map("where"), flags, emit.scalar(0), emit.scalar(hiding), dtype=FLOAT32)
    return emit.reshape(row, (batch, 1, 1, columns))
