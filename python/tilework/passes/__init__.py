"""Rewrites of the lowered graph, in the order that they run."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tilework.graph.dataflow import Dataflow
from tilework.notices import now_at
from tilework.passes.channel_moments import channel_moments
from tilework.passes.choose import choose_kernels
from tilework.passes.concat_in_place import concat_in_place
from tilework.passes.fold import fold
from tilework.passes.fuse_elementwise import fuse_elementwise
from tilework.passes.fuse_epilogues import fuse_epilogues
from tilework.passes.fuse_gates import fuse_gates
from tilework.passes.fuse_padding import fuse_padding
from tilework.passes.fuse_producers import fuse_producers
from tilework.passes.fuse_ramps import fuse_ramps
from tilework.passes.fuse_shortcuts import fuse_shortcuts
from tilework.passes.integer_products import integer_products
from tilework.passes.join_transposes import join_transposes
from tilework.passes.layout import choose_layouts
from tilework.passes.lift_epilogues import lift_epilogues
from tilework.passes.lift_interleaved import lift_interleaved
from tilework.passes.lower import lower
from tilework.passes.lower_append import lower_append
from tilework.passes.lower_quantization import lower_quantization
from tilework.passes.lower_rotary import lower_rotary
from tilework.passes.match_signedness import match_signedness
from tilework.passes.merge_branches import merge_branches
from tilework.passes.merge_equal import merge_equal
from tilework.passes.merge_products import merge_products
from tilework.passes.narrow_weights import absorb_transposes, keep_integers
from tilework.passes.place import place
from tilework.passes.postpone_expand import postpone_expand
from tilework.passes.precision import choose_storage
from tilework.passes.quantize_weights import quantize_weights
from tilework.passes.recognize import recognize, simplify
from tilework.passes.select_early import select_early
from tilework.passes.services import Services
from tilework.passes.signals_as_images import signals_as_images
from tilework.passes.split_batches import split_batches
from tilework.passes.split_groups import split_groups
from tilework.passes.split_rows import split_rows
from tilework.passes.store_quantized import store_quantized
from tilework.passes.tabulate_bytes import tabulate_bytes
from tilework.passes.transfer import transfer
from tilework.passes.view_slices import view_slices
from tilework.passes.widen_halves import widen_constant_halves, widen_halves

Pass = Callable[[Dataflow, Services], Dataflow]

# These bring what builders and exporters write into one form, in which state can be found.
CANONICAL: list[Pass] = [
    simplify,
    lower,
    split_batches,
    split_rows,
    postpone_expand,
    absorb_transposes,
    widen_constant_halves,
    fold,
    match_signedness,
    integer_products,
    keep_integers,
    lower_quantization,
    fold,  # Weights that stay quantised are left alone until here.
    recognize,
    merge_equal,  # After it, since a pattern's steps must have no other use.
]
# What these leave suits any CPU, and is what a pickled model holds.
PORTABLE: list[Pass] = [
    lower_append,
    lower_rotary,
    quantize_weights,
    channel_moments,
    fuse_padding,
    merge_branches,
    signals_as_images,
    lift_interleaved,
    lift_epilogues,
    join_transposes,
    fuse_epilogues,
    select_early,
    split_groups,
    widen_halves,
    fold,  # Fusing multiplies scales and biases together.
    place,  # A target may take in an epilogue what it lacks as a step.
    merge_products,
    fuse_gates,
    tabulate_bytes,
    store_quantized,
    fuse_shortcuts,
    fuse_ramps,
]
FOR_THIS_MACHINE: list[Pass] = [
    choose_storage,
    choose_kernels,
    choose_layouts,
    transfer,
    fuse_elementwise,
    concat_in_place,
    view_slices,
    fuse_producers,
]


def run_passes(passes: Sequence[Pass], flow: Dataflow, services: Services) -> Dataflow:
    """On the bodies within it too. A driven flow has nothing else."""
    for step in flow.steps:
        step.bodies = [[run_passes(passes, f, services) for f in body] for body in step.bodies]
    for rewrite in () if flow.is_driven else passes:
        now_at(rewrite.__name__.replace("_", " "))
        flow = rewrite(flow, services)
    return flow


__all__ = ["CANONICAL", "FOR_THIS_MACHINE", "PORTABLE", "Pass", "Services", "run_passes"]
