"""Turns a decoder's state into caches that attention appends to, with plans that outlast a step.

Whatever cannot be proved right is left: a state as an array that is fed back, and a flow with a
plan for each length of the past.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from tilework.errors import UnsupportedError
from tilework.graph.dataflow import Dataflow, Step, Value, needed_for
from tilework.graph.dims import Dim, symbol
from tilework.graph.dtypes import UINT8
from tilework.graph.state import CROSS, PADDED, PAST, Phase, State
from tilework.passes.merge_equal import merge_equal
from tilework.passes.services import Services
from tilework.passes.state.caches import CacheFinder, Site
from tilework.passes.state.obstacle import ObstacleError
from tilework.passes.state.sizes import KnownSizes, varies
from tilework.passes.state.steady import steadied

_NOMINAL_LENGTH = 256


def hold_state(
    phases: Sequence[list[Dataflow]],
    state: State,
    returned: Collection[str],
    cached: Collection[str] | None,
    services: Services,
) -> list[Phase]:
    """Rewrites the stages of each phase. A variant is told which states its model has `cached`."""
    pasts = [pair.past.name for pair in state.pairs]
    if any(len(flows) > 1 for flows in phases):
        sites: list[list[Site]] = [[] for _ in phases]
        obstacles = dict.fromkeys(pasts, "a size in the model depends on a value")
    else:
        sites, obstacles = _common_sites([flow for [flow] in phases], state, returned, services)
        obstacles = dict.fromkeys(pasts, "it is not the keys or values of an attention") | obstacles
    sites = [[x for x in found if cached is None or x.pasts[0] in cached] for found in sites]
    names = {name for site in sites[0] for name in site.pasts}
    for name in set(cached or ()) - names:
        raise UnsupportedError(f"these inputs need state {name!r} as an array: {obstacles[name]}")
    notes = {name: obstacles[name] for name in pasts if name not in names}
    results = []
    for number, (flows, found) in enumerate(zip(phases, sites, strict=True)):
        phase = Phase(notes=notes)
        if found:
            flows[0], phase = _with_caches(
                flows[0], state, found, number + 1 < len(phases), services
            )
        results.append(replace(phase, notes=notes))
    return results


def _common_sites(
    flows: Sequence[Dataflow], state: State, returned: Collection[str], services: Services
) -> tuple[list[list[Site]], dict[str, str]]:
    """A state is a cache only if it is the same one in each phase."""
    found, forms, obstacles = [], [], dict[str, str]()
    for flow in flows:
        finder = CacheFinder(flow, state, returned, flow is not flows[-1])
        found.append(sites := list(finder.find(services)))
        lengths = {site.cross_length(finder.sizes) for site in sites} - {None}
        alike = [site for site in sites if len(lengths) < 2 or not site.keys.pair.is_cross]
        forms.append({(site.pasts, site.form(finder.sizes)) for site in alike})
        obstacles |= {name: "it differs among its uses" for site in sites for name in site.pasts}
        obstacles |= finder.obstacles
    common = {pasts for pasts, _ in set.intersection(*forms)}
    return [[site for site in sites if site.pasts in common] for sites in found], obstacles


def _with_caches(
    flow: Dataflow, state: State, sites: Sequence[Site], is_first: bool, services: Services
) -> tuple[Dataflow, Phase]:
    pairs = [rows.pair for site in sites for rows in (site.keys, site.values)]
    sizes = KnownSizes(flow, state, pairs, is_first)
    cross_lengths = [n for site in sites if (n := site.cross_length(sizes)) is not None]
    flow = sizes.apply()
    inputs, steps, caches = dict(flow.inputs), list[Step](), []
    pasts: dict[Value, Value | Dim] = {}
    by_step = {site.step: site for site in sites}
    for step in flow.steps:
        if site := by_step.get(step):
            caches.append(cache := site.rewrite(sizes.past, inputs, steps))
            if not cache.is_cross and step.inputs[0].shape[-2] == sizes.count:
                pasts[inputs[cache.name]] = site.keys.starts or sizes.past
        else:
            steps.append(step)
    presents = {pair.present for pair in pairs}
    outputs = {name: y for name, y in flow.outputs.items() if name not in presents}
    flow = replace(flow, inputs=inputs, outputs=outputs, steps=needed_for(outputs.values(), steps))
    flow = merge_equal(flow, services)

    phase = Phase(tuple(caches), next(iter(cross_lengths), None))
    mask = inputs.get(state.mask.name) if state.mask else None
    try:
        flow, numbers = steadied(flow, mask, sizes.past + (sizes.count or 0), pasts, services)
    except ObstacleError as obstacle:
        phase, told = replace(phase, replanned=str(obstacle)), [PAST, CROSS]
    else:
        checked = {c: label for c, label in flow.conditions.items() if varies(c.left, c.right)}
        flow.conditions = {c: label for c, label in flow.conditions.items() if c not in checked}
        pads = mask is not None and varies(*mask.shape)
        phase, told = (
            replace(phase, numbers=numbers, checked=checked, pads_mask=pads),
            [CROSS, PADDED],
        )
    flow.inputs |= {name: Value((symbol(name), 0), UINT8) for name in told}
    names = (str(size) for x in flow.inputs.values() for size in x.shape)
    flow.nominal = {**dict.fromkeys(names, _NOMINAL_LENGTH), PADDED: 1, **flow.nominal}
    return merge_equal(flow, services), phase
